/* SPDX-License-Identifier: MIT */
/* One kernel on its way to an instrumented twin. Tools add snippets; xp_patch_apply() does the
 * rest. */
#pragma once

#include "decoder/header.h"
#include "injector/rewrite/inflight.h"
#include "injector/rewrite/moved.h"
#include "injector/rewrite/snippet.h"

struct xp_patch {
	const struct xp_zebin *zebin;
	const struct xp_zebin_kernel *kernel;
	const struct xp_platform *platform;
	const struct xp_cfg *cfg;
	struct xp_liveness liveness;
	struct xp_inflight *inflight;	 /* at the start of each block */
	struct xp_regs used;		 /* by the kernel, anywhere from its entry on */
	struct xp_regs kept;		 /* by tools, for the whole life of a thread */
	struct xp_header_place *headers; /* NULL unless a barrier hides r0 somewhere */
	uint32_t tokens_used;
	uint32_t grf_count;	/* that the twin may have at no cost */
	uint32_t spill_bytes;	/* of the twin's first scratch space */
	bool keeps_r0;		/* through which the hardware finds that space */
	int32_t parking_offset; /* there, for registers that snippets borrow; -1 until one does */
	XP_ARRAY(struct xp_snippet) snippets;
	bool failed; /* memory ran out */
};

/* A relocation's symbol when it is the counters, which the original module does not have. */
#define XP_SYMBOL_COUNTERS UINT32_MAX

struct xp_twin {
	const struct xp_zebin_kernel *original;
	struct xp_buffer code; /* without padding */
	XP_ARRAY(struct xp_relocation) relocations;
	struct xp_moved *moved; /* for each instruction of the original */
	uint32_t spill_bytes;	/* of its first scratch space, if that is not the original's */
	uint32_t grf_count;	/* likewise */
	struct xp_buffer note;	/* ELF notes about it, for the verifier */
};

/* Fails with -ENOTSUP, and the reason, for a kernel that cannot be patched safely. */
int xp_patch_open(struct xp_patch *patch, const struct xp_zebin *zebin,
		  const struct xp_zebin_kernel *kernel, const struct xp_cfg *cfg,
		  struct xp_error *error);
void xp_patch_close(struct xp_patch *patch);

/* Gives the tool a general register that the kernel never uses. Returns its number, or -1. */
int xp_patch_keep_register(struct xp_patch *patch);
/* The first of that many in a row, or -1. */
int xp_patch_keep_registers(struct xp_patch *patch, unsigned int count);
unsigned int xp_patch_free_registers(const struct xp_patch *patch);

/* Gives the tool room for that many registers in the thread's scratch space. Its offset, or -1. */
int32_t xp_patch_keep_scratch(struct xp_patch *patch, unsigned int registers);

/* Takes over the snippet's lines. Snippets at one place run in the order in which they are added.
 */
void xp_patch_add(struct xp_patch *patch, struct xp_snippet *snippet);

int xp_patch_apply(struct xp_patch *patch, struct xp_twin *out, struct xp_error *error);
void xp_twin_free(struct xp_twin *twin);
