/* SPDX-License-Identifier: MIT */
/*
 * Control flow. Lanes that part from the thread wait at an address. They become active when a join
 * or endif there runs, or when a branch that left no lane active sends the thread there.
 */
#include "vgpu/eu/translate.h"

#define WHILE_BYTES 16

/* A step's parameter is its instruction's ip, and src[0] and src[1] hold the two targets. */
#define JIP(step) ((uint32_t)(step)->src[0].constant)
#define UIP(step) ((uint32_t)(step)->src[1].constant)
#define IS_DRAGGED(step) ((step)->src[2].constant)

void xp_eu_wake(struct xp_eu_thread *thread, uint32_t ip)
{
	for (unsigned int i = thread->waiting_count; i--;) {
		struct xp_eu_waiting *waiting = &thread->waiting[i];

		if (waiting->ip != ip)
			continue;
		/* A recursive function's callers may have left lanes at the same place. */
		thread->masks[XP_EU_MASK_ACTIVE] |= waiting->lanes & thread->call_mask;
		waiting->lanes &= ~thread->call_mask;
		if (!waiting->lanes)
			*waiting = thread->waiting[--thread->waiting_count];
		return;
	}
}

static void park(struct xp_eu_thread *thread, uint32_t lanes, uint32_t ip)
{
	unsigned int i = 0;

	if (!lanes)
		return;
	thread->masks[XP_EU_MASK_ACTIVE] &= ~lanes;
	while (i < thread->waiting_count && thread->waiting[i].ip != ip)
		i++;
	if (i == thread->waiting_count)
		thread->waiting[thread->waiting_count++] = (struct xp_eu_waiting){ ip, 0 };
	thread->waiting[i].lanes |= lanes;
}

static uint32_t takers(const struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	uint32_t enabled = xp_eu_enabled(thread, step);

	return thread->masks[XP_EU_MASK_ACTIVE] &
	       (step->lanes == 1 ? -enabled : enabled << step->inst->first_channel);
}

static void jump_if_empty(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	if (thread->masks[XP_EU_MASK_ACTIVE] || IS_DRAGGED(step))
		return;
	thread->ip = JIP(step);
	xp_eu_wake(thread, thread->ip);
}

static void run_leave(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	park(thread, takers(thread, step), UIP(step));
	jump_if_empty(thread, step);
}

static void run_if(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	park(thread, thread->masks[XP_EU_MASK_ACTIVE] & ~takers(thread, step), JIP(step));
	jump_if_empty(thread, step);
}

static void run_else(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	park(thread, thread->masks[XP_EU_MASK_ACTIVE], UIP(step));
	xp_eu_wake(thread, thread->ip);
	jump_if_empty(thread, step);
}

/* Lanes that are done with a loop wait after its last instruction. */
static bool repeat(struct xp_eu_thread *thread, uint32_t lanes, uint32_t target)
{
	if (!lanes) {
		xp_eu_wake(thread, thread->ip);
		return false;
	}
	park(thread, thread->masks[XP_EU_MASK_ACTIVE] & ~lanes, thread->ip);
	thread->ip = target;
	return true;
}

static void run_goto_back(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	if (!repeat(thread, takers(thread, step), UIP(step)))
		jump_if_empty(thread, step);
}

static void run_while(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	repeat(thread, takers(thread, step), JIP(step));
}

static uint32_t target_of(const struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	if (step->src[0].kind == XP_EU_CONSTANT)
		return JIP(step);
	return xp_eu_get32(thread->bytes + step->src[0].at) +
	       (step->inst->op == XP_OP_CALLA ? 0 : step->parameter);
}

static void run_jump(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	if (xp_eu_enabled(thread, step))
		thread->ip = target_of(thread, step);
}

/* Without a mask, a call or a return is for all active lanes or for none. */
static uint32_t callers(const struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	if (step->inst->no_mask)
		return xp_eu_enabled(thread, step) ? thread->masks[XP_EU_MASK_ACTIVE] : 0;
	return takers(thread, step);
}

static void run_call(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	uint32_t lanes = callers(thread, step), target = target_of(thread, step);

	if (!lanes)
		return;
	xp_eu_put32(thread->bytes + step->dst, thread->ip);
	xp_eu_put32(thread->bytes + step->dst + sizeof(uint32_t), thread->call_mask);
	park(thread, thread->masks[XP_EU_MASK_ACTIVE] & ~lanes, thread->ip);
	thread->call_mask = lanes;
	thread->ip = target;
}

static void run_return(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	const uint8_t *saved = thread->bytes + step->src[0].at;
	uint32_t lanes = callers(thread, step);

	park(thread, lanes, xp_eu_get32(saved));
	thread->call_mask &= ~lanes;
	if (thread->call_mask)
		return;
	thread->ip = xp_eu_get32(saved);
	thread->call_mask = xp_eu_get32(saved + sizeof(uint32_t));
	xp_eu_wake(thread, thread->ip);
}

static int place_of_link(const struct xp_eu_builder *b, const struct xp_operand *operand,
			 uint32_t *out)
{
	if (operand->kind != XP_OPERAND_REGISTER || operand->file != XP_FILE_GRF ||
	    operand->reg >= b->kernel->grf_count)
		return xp_eu_refuse(b, "its address is not in a register that the thread has");
	*out = xp_eu_place(b->platform, operand);
	return 0;
}

/*
 * A fused partner can drag a thread with no active lane into the next block. The compiler allows
 * for that only where the two may disagree, so the thread goes there just if the block has its
 * guard: a register compared with itself, which finds out whether any lane is on.
 */
static bool precedes_guard(const struct xp_eu_builder *b)
{
	for (const struct xp_inst *inst = b->inst + 1; inst < b->end && !xp_inst_is_branch(inst);
	     inst++)
		if (inst->op == XP_OP_CMP && inst->condition == XP_CONDITION_EQ && !inst->no_mask &&
		    inst->src[0].type == XP_TYPE_UW && inst->src[1].kind == XP_OPERAND_REGISTER &&
		    xp_eu_place(b->platform, &inst->src[0]) ==
			    xp_eu_place(b->platform, &inst->src[1]))
			return true;
	return false;
}

int xp_eu_translate_branch(struct xp_eu_builder *b)
{
	static xp_eu_step_function *const functions[XP_OP_COUNT] = {
		[XP_OP_JMPI] = run_jump,   [XP_OP_GOTO] = run_leave,  [XP_OP_JOIN] = jump_if_empty,
		[XP_OP_IF] = run_if,	   [XP_OP_ELSE] = run_else,   [XP_OP_ENDIF] = jump_if_empty,
		[XP_OP_WHILE] = run_while, [XP_OP_BREAK] = run_leave, [XP_OP_CALL] = run_call,
		[XP_OP_CALLA] = run_call,  [XP_OP_RET] = run_return,
	};
	const struct xp_inst *inst = b->inst;
	bool is_call = inst->op == XP_OP_CALL || inst->op == XP_OP_CALLA;

	if (!functions[inst->op] ||
	    (inst->op == XP_OP_IF && inst->options & XP_OPTION_BRANCH_CONTROL))
		return xp_eu_refuse(b, "the instruction is not supported");

	struct xp_eu_step *step = xp_eu_add_step(
		b, inst->op == XP_OP_GOTO && inst->uip <= 0 ? run_goto_back : functions[inst->op]);
	int err = is_call ? place_of_link(b, &inst->dst, &step->dst) : 0;

	b->ends_block = true;
	step->parameter = b->ip;
	step->src[0].constant = b->ip + inst->jip;
	/* A break names the loop's while, and its lanes wait after that. */
	step->src[1].constant = b->ip + inst->uip + (inst->op == XP_OP_BREAK ? WHILE_BYTES : 0);
	IS_DRAGGED(step) = xp_platform_has(b->platform, XP_CAP_EMPTY_BLOCKS) && precedes_guard(b);
	if (err || inst->target_count)
		return err;
	if (inst->src[0].kind == XP_OPERAND_IMMEDIATE && inst->op == XP_OP_CALLA) {
		step->src[0].constant = inst->src[0].immediate;
		return 0;
	}
	step->src[0].kind = XP_EU_SCALAR;
	return place_of_link(b, &inst->src[0], &step->src[0].at);
}
