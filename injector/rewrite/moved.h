/* SPDX-License-Identifier: MIT */
/* What changes in a kernel's own instructions once code has been put between them. */
#pragma once

#include "decoder/code.h"
#include "decoder/zebin.h"

/* Inserted code is not compacted, so that its immediates can be relocated. */
#define XP_INSERTED_BYTES 16
/* Within such an instruction. */
#define XP_UIP_OFFSET 8
#define XP_IMMEDIATE_OFFSET 12 /* the JIP too */

/* Where an original instruction went. */
struct xp_moved {
	uint32_t label_pc; /* for branches to it: the start of the snippets before it */
	uint32_t new_pc;
};

/* `moved` has one for each instruction of `code`. Sets the offsets of the branches in `new_code`.
 */
int xp_move_branches(const struct xp_code *code, const struct xp_moved *moved, char *new_code,
		     struct xp_error *error);

int xp_move_relocation(const struct xp_code *code, const struct xp_moved *moved,
		       struct xp_relocation *relocation, struct xp_error *error);
