/* SPDX-License-Identifier: MIT */
#include "injector/rewrite/inflight.h"

static void wait_for(struct xp_inflight *state, uint32_t tokens, bool completion)
{
	for (; tokens; tokens &= tokens - 1) {
		unsigned int token = __builtin_ctz(tokens);

		state->reading[token] = (struct xp_regs){ 0 };
		if (completion)
			state->writing[token] = (struct xp_regs){ 0 };
	}
}

/* A mask in a register is not known, so it clears nothing. */
static uint32_t sync_tokens(const struct xp_inst *inst)
{
	const struct xp_operand *mask = &inst->src[0];

	if (mask->kind == XP_OPERAND_IMMEDIATE)
		return mask->immediate;
	return mask->file == XP_FILE_NULL ? UINT32_MAX : 0;
}

void xp_inflight_step(struct xp_inflight *state, const struct xp_platform *platform,
		      const struct xp_inst *inst)
{
	const struct xp_swsb *swsb = &inst->swsb;
	struct xp_footprint footprint;

	/* Taking a token waits for its last holder. */
	if (swsb->token_use)
		wait_for(state, 1u << swsb->token, swsb->token_use != XP_TOKEN_SRC);
	if (inst->op == XP_OP_SYNC && !inst->predicate &&
	    (inst->sync == XP_SYNC_ALLRD || inst->sync == XP_SYNC_ALLWR))
		wait_for(state, sync_tokens(inst), inst->sync == XP_SYNC_ALLWR);
	if (!xp_inst_takes_token(platform, inst))
		return;
	xp_inst_footprint(platform, inst, &footprint);
	/* One of a chain of dpas has no token, and ends with whichever the last of them takes. */
	for (unsigned int token = 0; token < XP_TOKEN_COUNT; token++)
		if (swsb->token_use != XP_TOKEN_SET || token == swsb->token) {
			xp_regs_add_accesses(&state->reading[token], platform, &footprint.reads);
			xp_regs_add_accesses(&state->writing[token], platform, &footprint.writes);
		}
}

static bool merge(struct xp_inflight *state, const struct xp_inflight *more)
{
	bool grew = false;

	for (unsigned int token = 0; token < XP_TOKEN_COUNT; token++) {
		grew |= xp_regs_merge(&state->reading[token], &more->reading[token]);
		grew |= xp_regs_merge(&state->writing[token], &more->writing[token]);
	}
	return grew;
}

/* Returns whether a block at or before this one needs another look. */
static bool pass_on(const struct xp_cfg *cfg, size_t index, struct xp_inflight *states)
{
	const struct xp_block *block = &cfg->blocks.items[index];
	struct xp_inflight state = states[index];
	bool again = false;

	for (uint32_t i = 0; i < block->count; i++)
		xp_inflight_step(&state, cfg->code->platform, &cfg->code->insts[block->first + i]);
	xp_block_for_each_edge(edge, cfg, block)
		if (edge->flags & XP_EDGE_THREAD &&
		    merge(&states[edge->to], edge->flags & XP_EDGE_SKIP ? &states[index] : &state))
			again |= edge->to <= index;
	return again;
}

struct xp_inflight *xp_inflight_compute(const struct xp_cfg *cfg)
{
	struct xp_inflight *states = calloc(cfg->blocks.count, sizeof(*states));

	if (!states)
		return NULL;
	/* The prologue leaves its loads in flight. */
	for (uint32_t i = 0; i < cfg->blocks.items[0].first; i++)
		xp_inflight_step(&states[0], cfg->code->platform, &cfg->code->insts[i]);
	for (bool again = true; again;) {
		again = false;
		for (size_t i = 0; i < cfg->blocks.count; i++)
			again |= pass_on(cfg, i, states);
	}
	return states;
}

struct xp_regs xp_inflight_registers(const struct xp_inflight *state)
{
	struct xp_regs regs = { 0 };

	for (unsigned int token = 0; token < XP_TOKEN_COUNT; token++) {
		xp_regs_merge(&regs, &state->reading[token]);
		xp_regs_merge(&regs, &state->writing[token]);
	}
	return regs;
}
