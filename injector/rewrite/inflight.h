/* SPDX-License-Identifier: MIT */
/*
 * The registers that a send, or another instruction with a token, may still be reading or writing.
 * One that holds no live value can be among them.
 */
#pragma once

#include "decoder/cfg.h"
#include "decoder/regs.h"

#define XP_TOKEN_COUNT 32
#define XP_TOKENS_EVERYWHERE 16 /* those that every device and kernel has */

struct xp_inflight {
	struct xp_regs reading[XP_TOKEN_COUNT];
	struct xp_regs writing[XP_TOKEN_COUNT];
};

/* The state at the start of each block, as an array that the caller frees. NULL without memory. */
struct xp_inflight *xp_inflight_compute(const struct xp_cfg *cfg);

/* From the state before an instruction to the state after it. */
void xp_inflight_step(struct xp_inflight *state, const struct xp_platform *platform,
		      const struct xp_inst *inst);

static inline bool xp_inflight_is_idle(const struct xp_inflight *state, unsigned int token)
{
	return xp_regs_is_empty(&state->reading[token]) && xp_regs_is_empty(&state->writing[token]);
}

/* Those of all tokens together. */
struct xp_regs xp_inflight_registers(const struct xp_inflight *state);
