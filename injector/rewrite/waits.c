/* SPDX-License-Identifier: MIT */
/*
 * Gives a snippet its scoreboard annotations.
 *
 * The original instructions keep theirs. A distance that now spans inserted code names a later
 * instruction of the same pipe than it did, and pipes retire in order, so it waits at least as
 * long.
 *
 * A snippet starts by waiting for whatever may still use its registers, and ends only when it has
 * let go of all that it borrowed. Registers that a tool keeps are written by snippets alone, in the
 * integer pipe, so the first instruction's wait on that pipe covers them.
 *
 * The hardware may drop a masked instruction that has no active lane together with its wait, so no
 * other instruction relies on that wait.
 */
#include <stdio.h>
#include <string.h>

#include "decoder/errata.h"
#include "injector/rewrite/passes.h"

#define MAX_DISTANCE 7

struct pass {
	const struct xp_patch *patch;
	struct xp_snippet_lines out;
	char folded[16]; /* a wait for a token that the next instruction can carry itself */
	struct xp_inflight inflight;
	unsigned int token;
	bool sent;
	bool borrows_pending; /* an integer instruction that nothing waited for has a borrowed
				 register */
	/* The snippet's integer instructions that may not have retired, the latest first. */
	struct xp_accesses pending[MAX_DISTANCE];
	unsigned int pending_count;
};

static unsigned int choose_token(const struct pass *pass)
{
	unsigned int idle = 0;

	for (unsigned int token = XP_TOKENS_EVERYWHERE; token--;) {
		if (!(pass->patch->tokens_used >> token & 1))
			return token;
		if (xp_inflight_is_idle(&pass->inflight, token))
			idle = token;
	}
	return idle;
}

static void unfold(struct pass *pass)
{
	if (pass->folded[0])
		xp_snippet_lines_add(&pass->out, "(W) sync.nop null {%s}", pass->folded);
	pass->folded[0] = '\0';
}

static void wait_for_token(struct pass *pass, unsigned int token, enum xp_token_use use)
{
	struct xp_inst sync = { .op = XP_OP_SYNC };

	if (xp_platform_has(pass->patch->platform, XP_CAP_EARLY_SRC_WAIT))
		use = XP_TOKEN_DST;
	sync.swsb = (struct xp_swsb){ .token = token, .token_use = use };
	unfold(pass);
	snprintf(pass->folded, sizeof(pass->folded), "$%u.%s", token,
		 use == XP_TOKEN_DST ? "dst" : "src");
	xp_inflight_step(&pass->inflight, pass->patch->platform, &sync);
}

static void wait_for_sends(struct pass *pass, const struct xp_regs *touched,
			   const struct xp_regs *written)
{
	for (unsigned int token = 0; token < XP_TOKEN_COUNT; token++)
		if (xp_regs_overlap(&pass->inflight.writing[token], touched))
			wait_for_token(pass, token, XP_TOKEN_DST);
		else if (xp_regs_overlap(&pass->inflight.reading[token], written))
			wait_for_token(pass, token, XP_TOKEN_SRC);
}

/* How far back the latest instruction is that writes what this one touches, or 0. */
static unsigned int distance_needed(const struct pass *pass, const struct xp_footprint *footprint)
{
	struct xp_accesses reads = footprint->reads;

	xp_widen_shared_reads(pass->patch->platform, &reads);
	for (unsigned int i = 0; i < pass->pending_count; i++)
		if (xp_accesses_overlap(&pass->pending[i], &reads) ||
		    xp_accesses_overlap(&pass->pending[i], &footprint->writes))
			return i + 1;
	/* Older ones are forgotten, so nothing may go past without waiting for them. */
	return pass->pending_count == MAX_DISTANCE ? MAX_DISTANCE : 0;
}

static const char *pipe_prefix(const struct pass *pass, bool all_pipes)
{
	if (!xp_platform_has(pass->patch->platform, XP_CAP_PIPES))
		return "";
	return all_pipes ? "A" : "I";
}

static bool is_borrowed(const struct xp_patch *patch, const struct xp_regs *regs)
{
	struct xp_regs kept = patch->kept;

	return xp_regs_merge(&kept, regs);
}

static void annotate(struct pass *pass, struct xp_snippet_line *line, const struct xp_inst *inst,
		     unsigned int distance, bool all_pipes)
{
	char *end = strchr(line->text, '\0');
	size_t room = line->text + sizeof(line->text) - end;

	if (distance || !inst->no_mask)
		unfold(pass);
	if (xp_inst_is_send(inst))
		snprintf(end, room, " {%s@%u,$%u}", pipe_prefix(pass, true), distance, pass->token);
	else if (distance)
		snprintf(end, room, " {%s@%u}", pipe_prefix(pass, all_pipes), distance);
	else if (pass->folded[0])
		snprintf(end, room, " {%s}", pass->folded);
	pass->folded[0] = '\0';
	pass->out.failed |= xp_array_push(&pass->out, *line) != 0;
}

static void note_send(struct pass *pass, struct xp_inst send)
{
	send.swsb = (struct xp_swsb){ .token = pass->token, .token_use = XP_TOKEN_SET };
	xp_inflight_step(&pass->inflight, pass->patch->platform, &send);
	pass->sent = true;
	pass->borrows_pending &= !send.no_mask;
}

/* `forced` is the pipe in which it must wait for the instruction before it, or XP_PIPE_NONE. */
static void add_instruction(struct pass *pass, struct xp_snippet_line *line,
			    const struct xp_inst *inst, enum xp_pipe forced)
{
	const struct xp_platform *platform = pass->patch->platform;
	struct xp_regs touched = { 0 }, written = { 0 };
	bool is_send = xp_inst_is_send(inst);
	struct xp_footprint footprint;
	unsigned int distance;

	xp_inst_footprint(platform, inst, &footprint);
	xp_regs_add_accesses(&written, platform, &footprint.writes);
	xp_regs_add_accesses(&touched, platform, &footprint.reads);
	xp_regs_merge(&touched, &written);
	wait_for_sends(pass, &touched, &written);
	/* A send that may be dropped cannot be relied on to wait until its token is free. */
	if (is_send && !inst->no_mask && !xp_inflight_is_idle(&pass->inflight, pass->token) &&
	    !pass->sent)
		wait_for_token(pass, pass->token, XP_TOKEN_DST);
	if (inst->dst.file == XP_FILE_ADDRESS && pass->sent)
		wait_for_token(pass, pass->token, XP_TOKEN_SRC);

	distance = forced || is_send ? 1 : distance_needed(pass, &footprint);
	annotate(pass, line, inst, distance, forced == XP_PIPE_ALL);
	if (distance && inst->no_mask)
		pass->pending_count = MIN(pass->pending_count, distance - 1);
	if (is_send) {
		note_send(pass, *inst);
		return;
	}
	/* What falls off the end is older than a later wait for the last entry. */
	pass->pending_count = MIN(pass->pending_count, MAX_DISTANCE - 1);
	memmove(&pass->pending[1], &pass->pending[0],
		pass->pending_count++ * sizeof(pass->pending[0]));
	pass->pending[0] = footprint.writes;
	pass->borrows_pending |=
		is_borrowed(pass->patch, &touched) || xp_inst_uses_file(inst, XP_FILE_ADDRESS);
}

/* A thread that is about to end needs none of its registers back, only the answers. */
static void release_token(struct pass *pass, bool at_end)
{
	if (pass->sent && !xp_regs_is_empty(&pass->inflight.writing[pass->token]))
		wait_for_token(pass, pass->token, XP_TOKEN_DST);
	else if (pass->sent && !at_end && !xp_regs_is_empty(&pass->inflight.reading[pass->token]))
		wait_for_token(pass, pass->token, XP_TOKEN_SRC);
	unfold(pass);
}

const struct xp_inst *xp_waiting_successor(const struct xp_patch *patch, uint32_t block,
					   uint32_t inst)
{
	const struct xp_inst *next = &patch->cfg->code->insts[inst];
	enum xp_pipe pipe;

	next += xp_inst_rejoins(next);
	if (next > xp_block_last(patch->cfg, &patch->cfg->blocks.items[block]))
		return NULL;
	pipe = xp_inst_wait_pipe(patch->platform, next);
	return next->swsb.distance == 1 && (pipe == XP_PIPE_INT || pipe == XP_PIPE_ALL) ? next
											: NULL;
}

static bool is_last_there(const struct xp_patch *patch, const struct xp_snippet *snippet)
{
	return snippet + 1 == patch->snippets.items + patch->snippets.count ||
	       snippet[1].inst >
		       snippet->inst + xp_inst_rejoins(&patch->cfg->code->insts[snippet->inst]);
}

void xp_add_waits(const struct xp_patch *patch, struct xp_snippet *snippet,
		  const struct xp_inst *insts)
{
	const struct xp_inst *original = patch->cfg->code->insts;
	const struct xp_inst *successor =
		xp_waiting_successor(patch, snippet->block, snippet->inst);
	struct pass pass = { .patch = patch, .inflight = patch->inflight[snippet->block] };
	bool after_special = snippet->inst && xp_inst_uses_special(&original[snippet->inst - 1]);
	bool is_last = is_last_there(patch, snippet), special = false;
	enum xp_pipe forced =
		snippet->temp_count || after_special || !snippet->block ? XP_PIPE_ALL : XP_PIPE_INT;

	for (uint32_t i = patch->cfg->blocks.items[snippet->block].first; i < snippet->inst; i++)
		xp_inflight_step(&pass.inflight, patch->platform, &original[i]);
	pass.token = choose_token(&pass);
	for (size_t i = 0; i < snippet->lines.count; i++) {
		special = xp_inst_uses_special(&insts[i]);
		add_instruction(&pass, &snippet->lines.items[i], &insts[i],
				special ? XP_PIPE_ALL : forced);
		forced = special ? XP_PIPE_ALL : insts[i].no_mask ? XP_PIPE_NONE : forced;
	}
	/* The access itself has emptied the other pipes, so a wait in its own is enough. */
	if ((special && (!successor || !is_last)) ||
	    (pass.borrows_pending && !(successor && successor->no_mask && is_last)))
		xp_snippet_lines_add(&pass.out, "(W) sync.nop null {%s@1}",
				     pipe_prefix(&pass, special));
	release_token(&pass, original[snippet->inst].options & XP_OPTION_EOT && is_last);
	xp_array_free(&snippet->lines);
	snippet->lines = pass.out;
}
