/* SPDX-License-Identifier: MIT */
/* The steps of xp_patch_apply(), in their order. */
#pragma once

#include "injector/rewrite/patch.h"

/* Settles where the snippet goes, and replaces its temporaries with registers. */
int xp_lend_registers(struct xp_patch *patch, struct xp_snippet *snippet, struct xp_error *error);

/* The instruction of its block that would follow a snippet at `inst`, if it waits for the snippet.
 */
const struct xp_inst *xp_waiting_successor(const struct xp_patch *patch, uint32_t block,
					   uint32_t inst);

/* Adds the dependencies. `insts` are the snippet's lines, decoded. */
void xp_add_waits(const struct xp_patch *patch, struct xp_snippet *snippet,
		  const struct xp_inst *insts);

/* Lays the kernel out around `inserted`, the machine code of all snippets in order. */
int xp_splice(const struct xp_patch *patch, const char *inserted, struct xp_twin *twin,
	      struct xp_error *error);
