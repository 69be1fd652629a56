/* SPDX-License-Identifier: MIT */
/* Sets of whole registers: the general ones by their numbers, and the accumulators after them. */
#pragma once

#include "decoder/footprint.h"

#define XP_REGS_ACC XP_GRF_MAX_COUNT
#define XP_REGS_COUNT (XP_REGS_ACC + 16)

struct xp_regs {
	uint64_t words[(XP_REGS_COUNT + 63) / 64];
};

static inline void xp_regs_add(struct xp_regs *regs, unsigned int reg)
{
	regs->words[reg / 64] |= 1ull << (reg % 64);
}

static inline void xp_regs_remove(struct xp_regs *regs, unsigned int reg)
{
	regs->words[reg / 64] &= ~(1ull << (reg % 64));
}

static inline bool xp_regs_has(const struct xp_regs *regs, unsigned int reg)
{
	return regs->words[reg / 64] >> (reg % 64) & 1;
}

bool xp_regs_is_empty(const struct xp_regs *regs);

/* Returns whether `regs` grew. */
bool xp_regs_merge(struct xp_regs *regs, const struct xp_regs *more);
bool xp_regs_overlap(const struct xp_regs *a, const struct xp_regs *b);

/* Adds each register of which a byte is accessed. */
void xp_regs_add_accesses(struct xp_regs *regs, const struct xp_platform *platform,
			  const struct xp_accesses *accesses);

/* The register that holds a byte of the space of footprint.h, or -1 if it is in neither file. */
int xp_regs_of_byte(const struct xp_platform *platform, unsigned int byte);
