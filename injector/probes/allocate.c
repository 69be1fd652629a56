/* SPDX-License-Identifier: MIT */
/*
 * Renames a probe's registers and flags onto those of the kernel. Best are dead ones that no send
 * is using; live ones are saved. A probe that addresses registers by number keeps its own, and what
 * it reads of the kernel's moves out of its way.
 */
#include <string.h>

#include "injector/probes/frame.h"
#include "injector/rewrite/scratch.h"

#define COST_BUSY 1
#define COST_LIVE 8
#define COST_IMPOSSIBLE 100000

static uint32_t pc_of(const struct xp_frame *frame)
{
	return frame->run->inst ? frame->run->inst->pc
				: frame->run->weaver->sites->kernel->entry_pc;
}

/* `own` is the first of the probe's registers that they are for, or 0. Returns the first, or 0. */
static unsigned int take(struct xp_frame *frame, unsigned int count, unsigned int own)
{
	const struct xp_regs *written = &frame->run->body->written;
	unsigned int best = 0, best_cost = COST_IMPOSSIBLE;

	for (unsigned int first = xp_platform_first_grf(frame->run->weaver->platform);
	     best_cost && first + count <= frame->run->weaver->grf_count; first++) {
		unsigned int cost = 0;

		for (unsigned int i = 0; i < count && cost < best_cost; i++)
			cost += xp_regs_has(&frame->taken, first + i) * COST_IMPOSSIBLE +
				xp_regs_has(&frame->busy, first + i) * COST_BUSY +
				(xp_regs_has(&frame->live, first + i) &&
				 (!own || xp_regs_has(written, own + i))) *
					COST_LIVE;
		if (cost < best_cost) {
			best_cost = cost;
			best = first;
		}
	}
	frame->is_short |= !best;
	for (unsigned int i = 0; best && i < count; i++) {
		xp_regs_add(&frame->taken, best + i);
		if (!own || xp_regs_has(written, own + i))
			xp_regs_add(&frame->overwritten, best + i);
	}
	return best;
}

static unsigned int take_keeper(struct xp_frame *frame)
{
	unsigned int reg = take(frame, 1, 0);

	xp_regs_add(&frame->keepers, reg);
	return reg;
}

static unsigned int length_from(const struct xp_regs *regs, unsigned int first)
{
	unsigned int end = first + 1;

	while (end < XP_GRF_MAX_COUNT && xp_regs_has(regs, end))
		end++;
	return end - first;
}

/* The longest stretches first, while there is room for them. */
static void rename_registers(struct xp_frame *frame)
{
	const struct xp_body *body = frame->run->body;

	for (unsigned int length = XP_GRF_MAX_COUNT, next; length; length = next) {
		next = 0;
		xp_for_each_register(own, &body->named)
		{
			unsigned int count =
				xp_regs_has(&body->tied, own) ? 0 : length_from(&body->tied, own);
			unsigned int first = count == length ? take(frame, count, own) : 0;

			for (unsigned int i = 0; first && i < count; i++)
				frame->run->renamed[own + i] = first + i;
			if (count < length)
				next = MAX(next, count);
		}
	}
}

static void keep_registers(struct xp_frame *frame)
{
	struct xp_probe_run *run = frame->run;
	unsigned int first_grf = xp_platform_first_grf(run->weaver->platform);

	xp_for_each_register(own, &run->body->named)
	{
		frame->is_short |= own >= run->weaver->grf_count;
		run->renamed[own] = own;
		xp_regs_add(&frame->taken, own);
		if (own >= first_grf)
			xp_regs_add(&frame->overwritten, own);
	}
	/* The compiler has only arguments there, which no index reaches. */
	for (unsigned int own = 1; own < first_grf; own++)
		if (xp_regs_has(&run->body->named, own))
			run->renamed[own] = take(frame, 1, own);
	for (unsigned int reg = 1, count; reg < XP_GRF_MAX_COUNT; reg += count) {
		bool is_in_way = false;

		count = xp_regs_has(&run->needs.pinned, reg) ? length_from(&run->needs.pinned, reg)
							     : 1;
		for (unsigned int i = 0; i < count; i++)
			is_in_way |= xp_regs_has(&run->needs.pinned, reg) && reg + i >= first_grf &&
				     xp_regs_has(&run->body->named, reg + i);
		for (unsigned int first = is_in_way ? take(frame, count, 0) : 0, i = 0;
		     first && i < count; i++) {
			run->where[reg + i] = first + i;
			xp_regs_add(&frame->moved, reg + i);
		}
	}
}

static unsigned int take_flag(struct xp_frame *frame, uint32_t *taken)
{
	unsigned int count = frame->run->weaver->platform->flag_count, best = count;

	for (unsigned int flag = count; flag--;)
		if (!(*taken >> flag & 1) &&
		    (best == count || !xp_regs_has(&frame->live, XP_LIVE_FLAG + flag)))
			best = flag;
	*taken |= 1u << best;
	return best;
}

/* The guard is done with its flag before the probe starts. */
static void rename_flags(struct xp_frame *frame)
{
	struct xp_probe_run *run = frame->run;
	unsigned int count = run->weaver->platform->flag_count;
	uint32_t taken = 0;

	for (unsigned int flag = 0; flag < count; flag++)
		run->flags[flag] = run->body->flags >> flag & 1 ? take_flag(frame, &taken) : 0;
	if (run->needs.drag_flag) {
		run->borrows_drag_flag = taken == (1u << count) - 1;
		run->needs.work |= run->borrows_drag_flag;
		run->drag_flag = run->borrows_drag_flag ? 0 : take_flag(frame, &taken);
	}
	if (run->needs.guard_flag)
		run->guard_flag =
			taken ? (unsigned int)__builtin_ctz(taken) : take_flag(frame, &taken);
	for (unsigned int flag = 0; flag < count; flag++)
		if (frame->saves_all ||
		    (taken >> flag & 1 && xp_regs_has(&frame->live, XP_LIVE_FLAG + flag)))
			frame->saved_flags |= 1u << flag;
}

/* The first instruction of the run's block, and the one that follows the run. */
static const struct xp_inst *first_of_block(const struct xp_frame *frame,
					    const struct xp_inst **next)
{
	const struct xp_weaver *weaver = frame->run->weaver;
	const struct xp_run_plan *plan = frame->run->plan;

	*next = &weaver->code->insts[plan->inst + plan->is_after];
	return xp_block_first(weaver->cfg, frame->run->block);
}

static const struct xp_inst *last_writer(const struct xp_frame *frame, unsigned int reg)
{
	const struct xp_inst *inst, *first = first_of_block(frame, &inst);

	while (inst-- > first) {
		struct xp_footprint footprint;
		struct xp_regs written = { 0 };

		xp_inst_footprint(frame->run->weaver->platform, inst, &footprint);
		xp_regs_add_accesses(&written, frame->run->weaver->platform, &footprint.writes);
		if (xp_regs_has(&written, reg))
			return inst;
	}
	return NULL;
}

static int replay(struct xp_frame *frame, const struct xp_inst *writer)
{
	const struct xp_platform *platform = frame->run->weaver->platform;
	struct xp_regs live = { 0 }, kept = frame->live;
	struct xp_footprint needed, later;
	struct xp_inst plain = *writer;
	bool is_lost;
	const struct xp_inst *next;

	for (unsigned int i = 0; i < frame->replayed_count; i++)
		if (frame->replayed[i] == writer)
			return 0;
	first_of_block(frame, &next);
	xp_regs_add(&kept, 0);
	plain.predicate = XP_PREDICATE_NONE;
	xp_inst_footprint(platform, &plain, &needed);
	xp_regs_add_accesses(&live, platform, &needed.reads);
	is_lost = xp_regs_merge(&kept, &live);
	for (const struct xp_inst *inst = writer; inst < next; inst++) {
		xp_inst_footprint(platform, inst, &later);
		is_lost |= xp_accesses_overlap(&later.writes, &needed.reads);
	}
	if (is_lost)
		return xp_fail(frame->run->weaver->error, ENOTSUP,
			       "the accumulator cannot be restored at 0x%x, where a probe needs it",
			       pc_of(frame));
	frame->replayed[frame->replayed_count++] = writer;
	return 0;
}

/* The product of two dwords has bits in the accumulator that no move reaches. */
static int plan_accumulators(struct xp_frame *frame)
{
	const struct xp_regs *written = &frame->run->body->written;
	int err = 0;

	for (unsigned int acc = 0; !err && acc < XP_ACCUMULATORS; acc++) {
		unsigned int reg = XP_REGS_ACC + acc;
		const struct xp_inst *writer;

		/* An integer in acc0 takes acc1 too. */
		if (!xp_regs_has(&frame->live, reg) ||
		    !(xp_regs_has(written, reg) ||
		      (acc < 2 && xp_regs_has(written, XP_REGS_ACC + !acc))))
			continue;
		writer = last_writer(frame, reg);
		if (acc >= XP_FIRST_MME)
			err = xp_fail(frame->run->weaver->error, ENOTSUP,
				      "a probe that divides exactly cannot run inside the division "
				      "at 0x%x",
				      pc_of(frame));
		else if (writer && writer->op == XP_OP_MUL && !xp_type_is_float(writer->dst.type))
			err = replay(frame, writer);
		else
			frame->accumulator_types[acc] = writer	  ? writer->dst.type
							: acc < 2 ? XP_TYPE_UD
								  : XP_TYPE_F;
	}
	return err;
}

/* s0 lists the registers of the send that follows it. Only immediates are put there. */
static int plan_scalar(struct xp_frame *frame)
{
	const struct xp_inst *next, *inst = first_of_block(frame, &next), *from = inst;
	int err = 0;

	for (; inst < next; inst++)
		if (inst->dst.file == XP_FILE_SCALAR && !inst->dst.offset_bytes)
			from = inst;
	for (; !err && from < next && frame->replayed_count < XP_COUNT_OF(frame->replayed); from++)
		err = from->dst.file == XP_FILE_SCALAR ? replay(frame, from) : 0;
	return err;
}

static void take_copies(struct xp_frame *frame)
{
	struct xp_probe_run *run = frame->run;

	for (unsigned int reg = 0, count; reg < XP_COUNT_OF(run->copies); reg += MAX(count, 1)) {
		for (count = 0; reg + count < XP_COUNT_OF(run->copies) &&
				run->needs.uses[reg + count] == XP_READ_AND_WRITTEN;)
			count++;
		for (unsigned int first = count ? take(frame, count, 0) : 0, i = 0; i < count; i++)
			run->copies[reg + i] = first + i;
	}
}

static void take_temporaries(struct xp_frame *frame)
{
	struct xp_probe_run *run = frame->run;
	const struct xp_platform *platform = run->weaver->platform;

	for (unsigned int state = 0; state < XP_STATES; state++)
		if (xp_regs_has(&run->needs.states_read, state) ||
		    xp_regs_has(&run->needs.states_written, state))
			run->where[XP_OF_STATE(state)] = take(frame, 1, 0);
	if (run->needs.skip_lanes)
		run->skip_lanes = take(frame,
				       howmany(run->weaver->sites->kernel->simd * sizeof(uint16_t),
					       platform->grf_bytes),
				       0);
	if (frame->saved_flags || run->body->writes_control)
		frame->keeper = take_keeper(frame);
	if (run->body->writes_address && xp_regs_has(&frame->live, XP_LIVE_ADDRESS))
		frame->address_keeper = take_keeper(frame);
	for (unsigned int acc = 0; acc < XP_ACCUMULATORS; acc++)
		if (frame->accumulator_types[acc])
			frame->accumulator_keepers[acc] = take_keeper(frame);
}

static void find_saved(struct xp_frame *frame)
{
	const struct xp_weaver *weaver = frame->run->weaver;

	for (unsigned int reg = xp_platform_first_grf(weaver->platform); reg < weaver->grf_count;
	     reg++)
		if ((frame->saves_all && weaver->is_naive) ||
		    (xp_regs_has(&frame->live, reg) &&
		     (frame->saves_all || xp_regs_has(&frame->overwritten, reg))))
			xp_regs_add(&frame->saved, reg);
}

static bool uses_scratch(const struct xp_frame *frame)
{
	const struct xp_run_needs *needs = &frame->run->needs;

	return frame->saves_all || xp_regs_overlap(&frame->live, &frame->overwritten) ||
	       !xp_regs_is_empty(&needs->states_read) || !xp_regs_is_empty(&needs->states_written);
}

static void take_all(struct xp_frame *frame, bool with_work)
{
	struct xp_probe_run *run = frame->run;

	for (unsigned int reg = 0; reg < XP_GRF_MAX_COUNT; reg++)
		run->where[reg] = reg;
	frame->taken = run->needs.pinned;
	if (run->body->is_fixed || frame->saves_all)
		keep_registers(frame);
	if (with_work)
		run->work = take(frame, 1, 0);
	if (!run->body->is_fixed && !frame->saves_all)
		rename_registers(frame);
	take_temporaries(frame);
	take_copies(frame);
}

int xp_frame_allocate(struct xp_frame *frame)
{
	struct xp_probe_run *run = frame->run;
	int err = plan_accumulators(frame) ?: run->body->writes_scalar ? plan_scalar(frame) : 0;
	struct xp_frame before;

	if (err)
		return err;
	rename_flags(frame);
	before = *frame;
	take_all(frame, run->needs.work);
	if (!run->needs.work && uses_scratch(frame) &&
	    xp_scratch_needs_address(run->weaver->platform)) {
		*frame = before;
		take_all(frame, true);
	}
	find_saved(frame);
	if (!frame->is_short)
		return 0;
	xp_error_set(run->weaver->error,
		     "at 0x%x it needs more than the kernel's %u registers; split it, or have it "
		     "keep fewer values at once",
		     pc_of(frame), run->weaver->grf_count);
	if (run->plan->site)
		xp_library_blame(run->weaver->sites->library, run->plan->site->probe,
				 run->weaver->error);
	return -ENOTSUP;
}
