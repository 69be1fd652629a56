/* SPDX-License-Identifier: MIT */
/*
 * The registers that a send, or another instruction with a token, may still be reading or writing.
 * One that holds no live value can be among them.
 */
#pragma once

#include "decoder/cfg.h"
#include "decoder/regs.h"

#define XP_TOKEN_COUNT 32

struct xp_inflight {
	struct xp_regs reading[XP_TOKEN_COUNT];
	struct xp_regs writing[XP_TOKEN_COUNT];
};

/* The state at the start of each block, as an array that the caller frees. NULL without memory. */
struct xp_inflight *xp_inflight_compute(const struct xp_cfg *cfg);

/* From the state before an instruction to the state after it. */
void xp_inflight_step(struct xp_inflight *state, const struct xp_platform *platform,
		      const struct xp_inst *inst);

/* Those of all tokens together. */
struct xp_regs xp_inflight_registers(const struct xp_inflight *state);
