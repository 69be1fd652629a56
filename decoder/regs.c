/* SPDX-License-Identifier: MIT */
#include "decoder/regs.h"

#include "common/util.h"

bool xp_regs_merge(struct xp_regs *regs, const struct xp_regs *more)
{
	uint64_t added = 0;

	for (size_t i = 0; i < XP_COUNT_OF(regs->words); i++) {
		added |= more->words[i] & ~regs->words[i];
		regs->words[i] |= more->words[i];
	}
	return added;
}

bool xp_regs_overlap(const struct xp_regs *a, const struct xp_regs *b)
{
	uint64_t shared = 0;

	for (size_t i = 0; i < XP_COUNT_OF(a->words); i++)
		shared |= a->words[i] & b->words[i];
	return shared;
}

bool xp_regs_is_empty(const struct xp_regs *regs)
{
	return !xp_regs_overlap(regs, regs);
}

int xp_regs_of_byte(const struct xp_platform *platform, unsigned int byte)
{
	bool is_acc = byte >= XP_SPACE_ACC;
	unsigned int reg = (byte - (is_acc ? XP_SPACE_ACC : XP_SPACE_GRF)) / platform->grf_bytes;

	if (is_acc)
		return XP_REGS_ACC + reg < XP_REGS_COUNT ? (int)(XP_REGS_ACC + reg) : -1;
	return reg < XP_GRF_MAX_COUNT ? (int)reg : -1;
}

void xp_regs_add_accesses(struct xp_regs *regs, const struct xp_platform *platform,
			  const struct xp_accesses *accesses)
{
	if (accesses->any_grf)
		for (size_t i = 0; i < XP_GRF_MAX_COUNT / 64; i++)
			regs->words[i] = UINT64_MAX;
	for (const struct xp_span *span = accesses->spans; span < accesses->spans + accesses->count;
	     span++) {
		unsigned int end = span->start + (span->count - 1) * span->stride + span->size;

		for (unsigned int byte = rounddown(span->start, platform->grf_bytes); byte < end;
		     byte += platform->grf_bytes)
			if (xp_regs_of_byte(platform, byte) >= 0)
				xp_regs_add(regs, xp_regs_of_byte(platform, byte));
	}
}
