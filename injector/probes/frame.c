/* SPDX-License-Identifier: MIT */
/*
 * The code around a run's core. General registers are saved in scratch space, and flags, a0, cr0
 * and accumulators in general registers. A probe that may write to any register could hit those
 * too, so then they follow the others.
 */
#include "injector/probes/frame.h"

#include <stdio.h>
#include <string.h>

#include "injector/rewrite/scratch.h"

#define ADDRESS_WORDS 16
#define NAME_BYTES 16

/* A stretch of messages to scratch space. */
struct episode {
	struct xp_frame *frame;
	struct xp_snippet_lines lines;
	char address[NAME_BYTES];
	unsigned int header;
	bool keeps_a0;
};

static uint32_t slot_offset(const struct xp_frame *frame, unsigned int slot)
{
	const struct xp_weaver *weaver = frame->run->weaver;

	return roundup(weaver->scratch_bytes, XP_GRF_MAX_BYTES) +
	       slot * weaver->platform->grf_bytes;
}

static void transfer(struct episode *e, bool stores, unsigned int reg, unsigned int count,
		     uint32_t offset_bytes)
{
	char data[NAME_BYTES];
	struct xp_scratch_move move = { .data = data,
					.address = e->address,
					.registers = count,
					.offset_bytes = offset_bytes };

	snprintf(data, sizeof(data), "r%u", reg);
	xp_scratch_transfer(&e->lines, e->frame->run->weaver->platform, &move, stores, e->header);
	xp_run_take(e->frame->run, &e->lines);
}

/* Each register of `all` has a slot, from `*slot` on. Those in `left_out` are not moved. */
static void transfer_all(struct episode *e, bool stores, const struct xp_regs *all,
			 const struct xp_regs *left_out, unsigned int *slot)
{
	for (unsigned int reg = 1, count; reg < XP_GRF_MAX_COUNT; reg += MAX(count, 1)) {
		for (count = 0; reg + count < XP_GRF_MAX_COUNT && xp_regs_has(all, reg + count) &&
				!xp_regs_has(left_out, reg + count);)
			count++;
		if (count) {
			count = xp_scratch_piece(e->frame->run->weaver->platform, count);
			transfer(e, stores, reg, count, slot_offset(e->frame, *slot));
		}
		*slot += count ?: xp_regs_has(all, reg);
	}
}

static void transfer_states(struct episode *e, bool stores)
{
	const struct xp_probe_run *run = e->frame->run;

	for (unsigned int state = 0; state < XP_STATES; state++)
		if (xp_regs_has(stores ? &run->needs.states_written : &run->needs.states_read,
				state))
			transfer(e, stores, run->where[XP_OF_STATE(state)], 1,
				 run->weaver->homes[state].offset_bytes);
}

static void emit_dword(struct xp_probe_run *run, const char *to, const char *from)
{
	xp_run_emit(run, "(W) mov (1|M0) %s<1>:ud %s<0;1,0>:ud", to, from);
}

static void open_episode(struct episode *e, struct xp_frame *frame, unsigned int address,
			 const char *a0_place)
{
	const struct xp_platform *platform = frame->run->weaver->platform;

	*e = (struct episode){ .frame = frame,
			       .keeps_a0 = a0_place && xp_scratch_needs_address(platform) &&
					   xp_regs_has(&frame->live, XP_LIVE_ADDRESS) };
	e->header = frame->run->header;
	snprintf(e->address, sizeof(e->address), "r%u", address);
	if (e->keeps_a0)
		emit_dword(frame->run, a0_place, "a0.2");
	xp_scratch_open(&e->lines, platform);
}

static void close_episode(struct episode *e, const char *a0_place)
{
	xp_run_take(e->frame->run, &e->lines);
	if (e->keeps_a0)
		emit_dword(e->frame->run, "a0.2", a0_place);
}

/* Dwords that hold nothing: of dead flags, of a dead accumulator, or of a0. */
static bool find_spare_dwords(const struct xp_frame *frame, char places[2][NAME_BYTES])
{
	unsigned int found = 0;

	for (unsigned int flag = 0; flag < frame->run->weaver->platform->flag_count && found < 2;
	     flag++)
		if (!xp_regs_has(&frame->live, XP_LIVE_FLAG + flag))
			snprintf(places[found++], NAME_BYTES, "f%u.0", flag);
	for (; found < 2 && !xp_regs_has(&frame->live, XP_REGS_ACC) &&
	       !xp_regs_has(&frame->live, XP_REGS_ACC + 1);
	     found++)
		snprintf(places[found], NAME_BYTES, "acc0.%u", found);
	if (!found && !xp_regs_has(&frame->live, XP_LIVE_ADDRESS))
		snprintf(places[found++], NAME_BYTES, "a0.0");
	return found > xp_regs_has(&frame->live, XP_LIVE_ADDRESS);
}

/* The work register holds the address for all others. Its own is lent by a dword of a neighbour. */
static int transfer_work(struct xp_frame *frame, bool stores)
{
	struct xp_probe_run *run = frame->run;
	unsigned int lender = run->work == xp_platform_first_grf(run->weaver->platform)
				      ? run->work + 1
				      : run->work - 1;
	char places[2][NAME_BYTES] = { "" }, lent[NAME_BYTES];
	struct episode e;

	if (!find_spare_dwords(frame, places))
		return xp_fail(run->weaver->error, ENOTSUP,
			       "no register, flag or accumulator is free at 0x%x",
			       run->inst ? run->inst->pc : run->weaver->sites->kernel->entry_pc);
	snprintf(lent, sizeof(lent), "r%u.0", lender);
	emit_dword(run, places[0], lent);
	open_episode(&e, frame, lender, places[1]);
	transfer(&e, stores, run->work, 1, slot_offset(frame, 0));
	close_episode(&e, places[1]);
	emit_dword(run, lent, places[0]);
	return 0;
}

/* Saves the registers and fetches the thread's state, or the other way round. */
static int transfer_saved(struct xp_frame *frame, bool at_start)
{
	struct xp_probe_run *run = frame->run;
	struct xp_regs left_out = at_start ? (struct xp_regs){ 0 } : run->needs.changed;
	bool has_address = xp_scratch_needs_address(run->weaver->platform);
	bool moves_work = has_address && xp_regs_has(&frame->saved, run->work) &&
			  xp_regs_has(&frame->live, run->work);
	char a0_place[NAME_BYTES];
	unsigned int slot = 1;
	struct episode e;
	int err;

	if (xp_regs_is_empty(&frame->saved) &&
	    xp_regs_is_empty(at_start ? &run->needs.states_read : &run->needs.states_written))
		return 0;
	err = moves_work && at_start ? transfer_work(frame, true) : 0;
	if (has_address)
		xp_regs_add(&left_out, run->work);
	xp_regs_add(&left_out, run->header);
	snprintf(a0_place, sizeof(a0_place), "r%u.%d", run->work, XP_WORK_TEMP);
	open_episode(&e, frame, run->work, a0_place);
	if (!at_start)
		transfer_states(&e, true);
	transfer_all(&e, at_start, &frame->saved, &left_out, &slot);
	if (at_start)
		transfer_states(&e, false);
	close_episode(&e, a0_place);
	frame->slots = MAX(frame->slots, slot);
	return moves_work && !at_start ? transfer_work(frame, false) : err;
}

static void transfer_keepers(struct xp_frame *frame, bool stores, unsigned int slot)
{
	char a0_place[NAME_BYTES];
	struct episode e;

	if (!frame->saves_all)
		return;
	snprintf(a0_place, sizeof(a0_place), "r%u.%d", frame->run->work, XP_WORK_TEMP);
	open_episode(&e, frame, frame->run->work, a0_place);
	if (!stores)
		e.header = frame->run->where[e.header];
	transfer_all(&e, stores, &frame->keepers, &(struct xp_regs){ 0 }, &slot);
	close_episode(&e, a0_place);
	frame->slots = MAX(frame->slots, slot);
}

static void emit_move(struct xp_probe_run *run, bool saves, unsigned int channels, const char *own,
		      unsigned int keeper, unsigned int element, const char *type)
{
	char kept[NAME_BYTES];

	snprintf(kept, sizeof(kept), "r%u.%u", keeper, element);
	xp_run_emit(run, "(W) mov (%u|M0) %s<1>:%s %s<%d;1,0>:%s", channels, saves ? kept : own,
		    type, saves ? own : kept, channels > 1, type);
}

static void move_kept(const struct xp_frame *frame, bool saves)
{
	struct xp_probe_run *run = frame->run;
	char name[NAME_BYTES];

	if (run->body->writes_control)
		emit_move(run, saves, 1, "cr0.0", frame->keeper, XP_KEEPER_CONTROL, "ud");
	for (unsigned int flag = 0; frame->saved_flags >> flag; flag++) {
		snprintf(name, sizeof(name), "f%u.0", flag);
		if (frame->saved_flags >> flag & 1)
			emit_move(run, saves, 1, name, frame->keeper, flag, "ud");
	}
	if (frame->address_keeper)
		emit_move(run, saves, ADDRESS_WORDS, "a0.0", frame->address_keeper, 0, "uw");
	for (unsigned int acc = 0; acc < XP_ACCUMULATORS; acc++) {
		enum xp_type type = frame->accumulator_types[acc];

		snprintf(name, sizeof(name), "acc%u.0", acc);
		if (type)
			emit_move(run, saves,
				  run->weaver->platform->grf_bytes / xp_type_bytes(type), name,
				  frame->accumulator_keepers[acc], 0, xp_type_name(type));
	}
}

static void move_pinned(const struct xp_frame *frame, bool away)
{
	struct xp_probe_run *run = frame->run;
	char name[NAME_BYTES];

	xp_for_each_register(reg, &frame->moved)
	{
		snprintf(name, sizeof(name), "r%u.0", reg);
		if (away || reg == run->header || xp_regs_has(&run->needs.changed, reg))
			emit_move(run, away, run->weaver->platform->grf_bytes / 4, name,
				  run->where[reg], 0, "ud");
	}
}

static void collect_skips(struct xp_probe_run *run)
{
	unsigned int flag = run->plan->skip_flag;

	if (run->needs.skip_lanes)
		xp_run_emit(run, "(~f%u.0) cmp (%u|M0) (ne)f%u.0 null<1>:uw r%u.0<1;1,0>:uw 0x0:uw",
			    flag, run->weaver->sites->kernel->simd, flag, run->skip_lanes);
}

/* Without its predicate, whose flag may be gone. The other channels of a product are not used. */
static void emit_replays(const struct xp_frame *frame)
{
	for (unsigned int i = 0; i < frame->replayed_count; i++) {
		const struct xp_inst *inst = frame->replayed[i];
		const char *operation =
			inst->text[0] == '(' ? strchr(inst->text, ' ') + 1 : inst->text;

		xp_run_emit(frame->run, "%s%.*s", inst->no_mask ? "(W) " : "",
			    (int)(inst->text + xp_operation_length(inst) - operation), operation)
			->options = inst->options;
	}
}

int xp_run_write_all(struct xp_probe_run *run, const struct xp_regs *live,
		     const struct xp_inflight *inflight)
{
	struct xp_frame frame = {
		.run = run,
		.live = *live,
		.busy = xp_inflight_registers(inflight),
		.saves_all = run->plan->kind == XP_RUN_PROBE &&
			     (run->weaver->is_naive || run->body->writes_any),
	};
	unsigned int keepers_slot;
	int err = xp_frame_allocate(&frame);

	run->is_survey = false;
	err = err ?: transfer_saved(&frame, true);
	if (err)
		return err;
	keepers_slot = frame.slots;
	move_kept(&frame, true);
	transfer_keepers(&frame, true, keepers_slot);
	move_pinned(&frame, true);
	xp_run_core(run);
	transfer_keepers(&frame, false, keepers_slot);
	move_kept(&frame, false);
	collect_skips(run);
	move_pinned(&frame, false);
	err = transfer_saved(&frame, false);
	emit_replays(&frame);
	run->weaver->most_saved = MAX(run->weaver->most_saved, frame.slots);
	return run->failed ? xp_fail_memory(run->weaver->error) : err;
}
