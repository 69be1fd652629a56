/* SPDX-License-Identifier: MIT */
/*
 * The code of each kind of run.
 *
 * The clock is one dword. While inserted code runs it holds the program's cycles, and otherwise
 * their distance from tm0. The same subtraction turns either into the other.
 */
#include <stdio.h>
#include <string.h>

#include "decoder/errata.h"
#include "injector/probes/run.h"
#include "injector/rewrite/messages.h"

/* What an instruction is taken to cost where it cannot be timed. */
#define INSTRUCTION_CYCLES 2
#define CONTROL_MODES 0x4f0 /* of cr0.0: rounding and denormals */

void xp_run_open(struct xp_probe_run *run, struct xp_weaver *weaver, const struct xp_run_plan *plan)
{
	static const struct xp_body no_body;
	const struct xp_site *site = plan->site;
	unsigned int width = xp_probe_width(weaver->sites->kernel->simd);

	*run = (struct xp_probe_run){
		.weaver = weaver, .plan = plan, .body = &no_body, .is_survey = true
	};
	run->header = plan->is_after ? weaver->headers[plan->inst].after
				     : weaver->headers[plan->inst].before;
	if (!site)
		return;
	run->inst = &weaver->sites->cfg->code->insts[site->inst];
	xp_access_describe(weaver->platform, run->inst, &run->facts);
	if (plan->kind != XP_RUN_PROBE)
		return;
	run->body = &site->probe->bodies[width];
	if (site->probe->narrowed[width].steps.count && !xp_site_is_limited(run))
		run->body = &site->probe->narrowed[width];
}

/* A thread that its fused partner drags along runs what has no mask, though no lane is active. */
static bool may_be_dragged(const struct xp_probe_run *run, const struct xp_step *step)
{
	return xp_platform_has(run->weaver->platform, XP_CAP_EMPTY_BLOCKS) &&
	       xp_inst_is_send(&step->inst) && step->inst.no_mask && !step->inst.predicate &&
	       (run->plan->site->block || !run->body->is_narrow);
}

static void emit_plain(struct xp_probe_run *run, const struct xp_step *step, const char *prefix,
		       const char *rest)
{
	struct xp_line_of_run *line = xp_run_emit(run, "%s%s", prefix, rest);

	line->options = step->inst.options;
	line->address = step->address;
	line->target_count = step->inst.target_count;
	memcpy(line->targets, step->targets, sizeof(line->targets));
}

static void emit_step(struct xp_probe_run *run, const struct xp_step *step)
{
	char text[XP_LINE_BYTES] = "", prefix[XP_OPERAND_BYTES];
	bool is_guarded = may_be_dragged(run, step);
	int length;

	if (!run->is_survey)
		xp_run_rename(run, step->text, text);
	length = text[0] == '(' ? strchr(text, ' ') + 1 - text : 0;
	snprintf(prefix, sizeof(prefix), "%.*s", length, text);
	if (is_guarded) {
		run->needs.drag_flag = true;
		if (run->borrows_drag_flag)
			xp_run_emit(run, "(W) mov (1|M0) r%u.%d<1>:ud f%u.0<0;1,0>:ud", run->work,
				    XP_WORK_FLAG, run->drag_flag);
		xp_emit_active_lanes(run, run->drag_flag);
		if (step->inst.dst.file != XP_FILE_NULL)
			xp_run_emit(run, XP_DUMMY_SELECT(run->renamed[0]));
		snprintf(prefix, sizeof(prefix), "(W&f%u.0.any%uh) ", run->drag_flag,
			 run->weaver->sites->kernel->simd);
	}
	if (step->kind == XP_STEP_PLAIN)
		emit_plain(run, step, prefix, text + length);
	else if (step->marker >= XP_MARK_LOCAL_ID)
		xp_emit_lane_marker(run, step, prefix);
	else
		xp_emit_input(run, step, prefix);
	if (is_guarded && run->borrows_drag_flag)
		xp_run_emit(run, "(W) mov (1|M0) f%u.0<1>:ud r%u.%d<0;1,0>:ud", run->drag_flag,
			    run->work, XP_WORK_FLAG);
}

static void emit_probe(struct xp_probe_run *run)
{
	const struct xp_body *body = run->body;

	run->needs.skip_lanes =
		xp_body_has(body, XP_MARK_SKIP) && run->plan->skip_flag != XP_UNKNOWN;
	if (run->needs.skip_lanes)
		xp_run_emit(run, "(W) mov (%u|M0) r%u.0<1>:uw 0x0:uw",
			    run->weaver->sites->kernel->simd, run->skip_lanes);
	/* The compiler moves a probe's reads past its writes. */
	for (unsigned int reg = 0; reg < XP_COUNT_OF(run->copies); reg++)
		if (run->copies[reg])
			xp_run_emit(run, "(W) mov (%u|M0) r%u.0<1>:ud r%u.0<1;1,0>:ud",
				    run->weaver->platform->grf_bytes / 4, run->copies[reg],
				    run->where[reg]);
	if (body->writes_control)
		xp_run_emit(run, "(W) and (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x%x:ud",
			    ~CONTROL_MODES);
	/* That takes the guard's flag, which may hold the instruction's predicate. */
	xp_guard_open(run);
	xp_prepare_inputs(run);
	xp_array_for_each(step, &body->steps) {
		if (step->is_target)
			xp_run_label(run, step - body->steps.items);
		emit_step(run, step);
	}
	xp_run_label(run, body->steps.count);
	xp_guard_close(run);
}

static void emit_copy(struct xp_probe_run *run, enum xp_state state, unsigned int reg)
{
	if (run->weaver->homes[state].reg != reg)
		xp_run_emit(run, "(W) mov (%u|M0) r%u.0<1>:ud r%u.0<1;1,0>:ud",
			    run->weaver->platform->grf_bytes / 4,
			    xp_run_write(run, XP_OF_STATE(state)), xp_run_read(run, reg));
}

static void emit_keep_payload(struct xp_probe_run *run)
{
	const struct xp_regs *states = &run->weaver->states;

	for (unsigned int reg = 1; reg < XP_GRF_MAX_COUNT; reg++)
		if (xp_regs_has(states, XP_STATE_PAYLOAD + reg)) {
			/* Even where it stays, this run must not borrow it. */
			xp_run_read(run, reg);
			emit_copy(run, XP_STATE_PAYLOAD + reg, reg);
		}
	if (xp_regs_has(states, XP_STATE_VARIABLES))
		xp_run_emit(run, "(W) mov (%d|M0) r%u.0<1>:ud 0x0:ud", XP_MAX_THREAD_VARIABLES,
			    xp_run_write(run, XP_OF_STATE(XP_STATE_VARIABLES)));
}

static void emit_stash(struct xp_probe_run *run)
{
	uint16_t regs[XP_MAX_PAYLOAD_REGISTERS];

	for (unsigned int i = xp_address_registers(run, regs); i--;)
		emit_copy(run, XP_STATE_STASH + i, regs[i]);
}

static void emit_fence(struct xp_probe_run *run)
{
	struct xp_snippet snippet = { 0 };

	xp_emit_fence(&snippet, run->weaver->platform);
	xp_array_for_each(line, &snippet.lines) {
		const char *temp = strstr(line->text, " T0 ");

		xp_run_emit(run, "%.*s r%u%s", (int)(temp - line->text), line->text,
			    xp_run_work(run), temp + strlen(" T0"));
	}
	run->failed |= snippet.lines.failed;
	xp_array_free(&snippet.lines);
}

static void emit_start_clock(struct xp_probe_run *run)
{
	xp_run_emit(run, "(W) mov (1|M0) r%u.%u<1>:ud 0x0:ud", run->weaver->clock_reg,
		    run->weaver->clock_dword);
}

static void emit_turn_clock(struct xp_probe_run *run)
{
	unsigned int reg = run->weaver->clock_reg, dword = run->weaver->clock_dword;

	xp_run_emit(run, "(W) add (1|M0) r%u.%u<1>:d tm0.0<0;1,0>:d -r%u.%u<0;1,0>:d", reg, dword,
		    reg, dword);
	/* The instruction that resumes the clock and the wait after it lie outside. */
	if (run->plan->kind == XP_RUN_STOP_CLOCK)
		xp_run_emit(run, "(W) add (1|M0) r%u.%u<1>:d r%u.%u<0;1,0>:d %d:w", reg, dword, reg,
			    dword,
			    -INSTRUCTION_CYCLES * (2 + !xp_regs_is_empty(&run->plan->awaited)));
}

static void emit_clear_skip(struct xp_probe_run *run)
{
	xp_run_emit(run, "(W) mov (1|M0) f%u.0<1>:ud 0x0:ud", run->plan->skip_flag);
}

/* The instruction's own waits may be skipped with it, so nothing may be left to wait for. */
static void emit_skip(struct xp_probe_run *run)
{
	char predicate[16];

	snprintf(predicate, sizeof(predicate), "f%u.0", run->plan->skip_flag);
	xp_run_emit(run, "(W) sync.allwr null");
	xp_emit_goto(run, predicate, XP_NO_LABEL);
}

static void emit_end_skip(struct xp_probe_run *run)
{
	xp_run_emit(run, "join (%u|M0)", run->weaver->sites->kernel->simd)->target_count = 1;
	xp_run_label(run, 0);
}

void xp_run_core(struct xp_probe_run *run)
{
	static void (*const emitters[])(struct xp_probe_run *) = {
		[XP_RUN_PROBE] = emit_probe,
		[XP_RUN_KEEP_PAYLOAD] = emit_keep_payload,
		[XP_RUN_STASH] = emit_stash,
		[XP_RUN_FENCE] = emit_fence,
		[XP_RUN_START_CLOCK] = emit_start_clock,
		[XP_RUN_STOP_CLOCK] = emit_turn_clock,
		[XP_RUN_RESUME_CLOCK] = emit_turn_clock,
		[XP_RUN_CLEAR_SKIP] = emit_clear_skip,
		[XP_RUN_SKIP] = emit_skip,
		[XP_RUN_END_SKIP] = emit_end_skip,
	};

	run->renamed[0] = xp_run_read(run, run->header % XP_GRF_MAX_COUNT);
	emitters[run->plan->kind](run);
}
