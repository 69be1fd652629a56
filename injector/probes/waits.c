/* SPDX-License-Identifier: MIT */
/*
 * Gives a run its scoreboard annotations, in place of the compiler's, which counted on registers
 * and neighbours that have changed.
 *
 * A run first waits for the kernel's sends that use its registers, and for all pipes. From then on
 * an instruction that depends on one that may not have retired waits for all pipes again. Nothing
 * is left under way at a branch or at the end, so a label needs no care.
 */
#include <stdio.h>
#include <string.h>

#include "decoder/syntax.h"
#include "injector/probes/run.h"

/* In these sets a0 and s0 have the bit of XP_LIVE_ADDRESS, and all flags that of XP_LIVE_FLAG. */
struct touched {
	struct xp_regs read, written;
};

static const struct touched everything = {
	.written.words = { [0 ... XP_COUNT_OF(everything.written.words) - 1] = UINT64_MAX },
};

struct annotated {
	const struct xp_line_of_run *line; /* NULL for a wait of its own */
	char waits[24];
};

struct pass {
	struct xp_probe_run *run;
	const struct xp_platform *platform;
	XP_ARRAY(struct annotated) out;
	struct xp_inflight inflight;
	uint32_t own_tokens; /* that the run may take */
	uint32_t taken;
	unsigned int last_token;
	struct touched pending; /* by instructions that may not have retired */
	bool must_wait;		/* for all pipes, whatever comes next */
	bool failed;
};

static void add_accesses(struct xp_regs *regs, const struct xp_platform *platform,
			 const struct xp_accesses *accesses)
{
	xp_regs_add_accesses(regs, platform, accesses);
	for (unsigned int i = 0; i < accesses->count; i++)
		if (accesses->spans[i].start >= XP_SPACE_FLAG)
			xp_regs_add(regs, accesses->spans[i].start >= XP_SPACE_ADDRESS
						  ? XP_LIVE_ADDRESS
						  : XP_LIVE_FLAG);
}

static bool parse(const struct xp_platform *platform, const struct xp_line_of_run *line,
		  struct xp_inst *inst, struct touched *touched)
{
	struct xp_footprint footprint;
	bool is_known;

	*inst = (struct xp_inst){ .text = line->text };
	is_known = xp_syntax_parse(inst);
	inst->options = line->options;
	xp_inst_footprint(platform, inst, &footprint);
	add_accesses(&touched->read, platform, &footprint.reads);
	add_accesses(&touched->written, platform, &footprint.writes);
	return is_known;
}

static bool is_label(const struct annotated *annotated)
{
	return annotated->line && !annotated->line->text[0];
}

/* It goes before the labels: what jumps there has nothing to wait for, and may need a join there.
 */
static void add_sync(struct pass *pass, const char *waits)
{
	size_t at = pass->out.count;

	if (!xp_array_extend(&pass->out, 1)) {
		pass->failed = true;
		return;
	}
	for (; at && is_label(&pass->out.items[at - 1]); at--)
		pass->out.items[at] = pass->out.items[at - 1];
	pass->out.items[at].line = NULL;
	snprintf(pass->out.items[at].waits, sizeof(pass->out.items[at].waits), "%s", waits);
}

static void wait_for_tokens(struct pass *pass, uint32_t tokens, const struct touched *touched)
{
	for (; tokens; tokens &= tokens - 1) {
		struct xp_inst sync = { .op = XP_OP_SYNC, .swsb.token = __builtin_ctz(tokens) };
		const struct xp_regs *writing = &pass->inflight.writing[sync.swsb.token];
		char waits[16];

		if (xp_regs_overlap(writing, &touched->read) ||
		    xp_regs_overlap(writing, &touched->written))
			sync.swsb.token_use = XP_TOKEN_DST;
		else if (xp_regs_overlap(&pass->inflight.reading[sync.swsb.token],
					 &touched->written))
			sync.swsb.token_use = xp_platform_has(pass->platform, XP_CAP_EARLY_SRC_WAIT)
						      ? XP_TOKEN_DST
						      : XP_TOKEN_SRC;
		else
			continue;
		snprintf(waits, sizeof(waits), "$%u.%s", sync.swsb.token,
			 sync.swsb.token_use == XP_TOKEN_DST ? "dst" : "src");
		add_sync(pass, waits);
		xp_inflight_step(&pass->inflight, pass->platform, &sync);
	}
}

static void wait_for_own_tokens(struct pass *pass)
{
	wait_for_tokens(pass, pass->taken, &everything);
	pass->taken = 0;
}

/* Taking a token that the kernel holds is right too, but stalls. */
static void choose_tokens(struct pass *pass)
{
	uint32_t idle = 0;

	for (unsigned int token = 0; token < XP_TOKENS_EVERYWHERE; token++)
		idle |= (uint32_t)xp_inflight_is_idle(&pass->inflight, token) << token;
	pass->own_tokens = (idle & ~pass->run->weaver->tokens_used) ?: idle ?: 1;
}

static unsigned int next_token(struct pass *pass)
{
	do
		pass->last_token =
			(pass->last_token + XP_TOKENS_EVERYWHERE - 1) % XP_TOKENS_EVERYWHERE;
	while (!(pass->own_tokens >> pass->last_token & 1));
	pass->taken |= 1u << pass->last_token;
	return pass->last_token;
}

static const char *all_pipes(const struct pass *pass)
{
	return xp_platform_has(pass->platform, XP_CAP_PIPES) ? "A@1" : "@1";
}

static bool depends_on_pipes(const struct pass *pass, const struct xp_inst *inst,
			     const struct touched *touched)
{
	return pass->must_wait || xp_inst_uses_special(inst) || xp_inst_is_branch(inst) ||
	       xp_regs_overlap(&pass->pending.written, &touched->read) ||
	       xp_regs_overlap(&pass->pending.written, &touched->written) ||
	       xp_regs_overlap(&pass->pending.read, &touched->written);
}

static void add_instruction(struct pass *pass, const struct xp_line_of_run *line)
{
	struct annotated annotated = { .line = line };
	struct touched touched = { 0 };
	struct xp_inst inst;
	bool waits, takes_token, by_sync;
	unsigned int token;

	parse(pass->platform, line, &inst, &touched);
	/* Nothing may come between a dummy and what it is there for. */
	if (xp_inst_is_branch(&inst) || xp_is_dummy(&inst))
		wait_for_own_tokens(pass);
	wait_for_tokens(pass, pass->taken, &touched);
	waits = depends_on_pipes(pass, &inst, &touched);
	takes_token = xp_inst_takes_token(pass->platform, &inst);
	token = takes_token ? next_token(pass) : 0;
	/* Taking a token waits for its last holder, but a dropped instruction takes none. */
	if (takes_token && !inst.no_mask)
		wait_for_tokens(pass, 1u << token, &everything);
	by_sync = takes_token && !xp_inst_is_send(&inst);
	if (waits && by_sync)
		add_sync(pass, all_pipes(pass));
	else if (waits)
		snprintf(annotated.waits, sizeof(annotated.waits), "%s", all_pipes(pass));
	/* An instruction that finds no lane active may be dropped, and its wait with it. */
	if (waits && (by_sync || inst.no_mask || xp_inst_is_branch(&inst))) {
		pass->pending = (struct touched){ 0 };
		pass->must_wait = false;
	}
	pass->must_wait |= xp_inst_uses_special(&inst);
	if (takes_token) {
		inst.swsb = (struct xp_swsb){ .token = token, .token_use = XP_TOKEN_SET };
		snprintf(strchr(annotated.waits, '\0'), 8, "%s$%u", annotated.waits[0] ? "," : "",
			 inst.swsb.token);
		xp_inflight_step(&pass->inflight, pass->platform, &inst);
	} else if (!xp_inst_is_branch(&inst)) {
		xp_regs_merge(&pass->pending.read, &touched.read);
		xp_regs_merge(&pass->pending.written, &touched.written);
	}
	pass->failed |= xp_array_push(&pass->out, annotated) != 0;
}

static int annotate(struct pass *pass)
{
	struct touched all = { .read = pass->run->plan->awaited };
	struct xp_inst inst;

	xp_array_for_each(line, &pass->run->lines)
		if (line->text[0] && !parse(pass->platform, line, &inst, &all))
			return xp_fail(pass->run->weaver->error, EINVAL,
				       "xeprobe wrote '%s', which is no instruction", line->text);
	wait_for_tokens(pass, UINT32_MAX, &all);
	choose_tokens(pass);
	pass->must_wait = true;
	xp_array_for_each(line, &pass->run->lines)
		if (line->text[0])
			add_instruction(pass, line);
		else
			pass->failed |=
				xp_array_push(&pass->out, (struct annotated){ .line = line }) != 0;
	wait_for_own_tokens(pass);
	if (pass->must_wait || !xp_regs_is_empty(&pass->pending.read) ||
	    !xp_regs_is_empty(&pass->pending.written))
		add_sync(pass, all_pipes(pass));
	return pass->failed ? xp_fail_memory(pass->run->weaver->error) : 0;
}

/* In instructions from `from`. */
static int distance_to(const struct pass *pass, const struct annotated *from, uint32_t label)
{
	int here = 0, there = 0, index = 0;

	xp_array_for_each(annotated, &pass->out) {
		if (annotated == from)
			here = index;
		if (is_label(annotated) && annotated->line->label == label)
			there = index;
		index += !is_label(annotated);
	}
	return there - here;
}

static void print(const struct pass *pass, const struct annotated *annotated, struct xp_buffer *out)
{
	const struct xp_line_of_run *line = annotated->line;
	const struct xp_probe_run *run = pass->run;
	uint32_t options = line ? line->options : 0;
	char all[64];

	xp_buffer_printf(out, "%s", line ? line->text : "(W) sync.nop null");
	/* Without brackets, a second offset that is negative would be subtracted from the first. */
	for (unsigned int i = 0; line && i < line->target_count; i++)
		xp_buffer_printf(
			out, i ? " (%d)" : " %d",
			line->targets[i] == XP_NO_LABEL
				? XP_INSERTED_BYTES +
					  run->weaver->code->insts[run->plan->inst].size_bytes
				: XP_INSERTED_BYTES *
					  distance_to(pass, annotated, line->targets[i]));
	snprintf(all, sizeof(all), "%s%s%s%s", options & XP_OPTION_ACC_WRITE ? ",AccWrEn" : "",
		 options & XP_OPTION_EX_BSO ? ",ExBSO" : "", annotated->waits[0] ? "," : "",
		 annotated->waits);
	xp_buffer_printf(out, all[0] ? " {%s}\n" : "\n", all + 1);
}

int xp_run_finish(struct xp_probe_run *run, const struct xp_inflight *inflight,
		  struct xp_woven *out)
{
	struct pass pass = { .run = run, .platform = run->weaver->platform, .inflight = *inflight };
	int err = run->lines.count ? annotate(&pass) : 0;

	xp_array_for_each(annotated, &pass.out) {
		if (err || is_label(annotated))
			continue;
		if (annotated->line && annotated->line->address.half &&
		    xp_array_push(
			    &out->relocations,
			    (struct xp_run_relocation){ out->lines, annotated->line->address }))
			err = xp_fail_memory(run->weaver->error);
		print(&pass, annotated, &out->text);
		out->lines++;
	}
	xp_array_free(&pass.out);
	return err;
}
