/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* One step of a stack walk on x86-64, the same in the eBPF programs and in the collector. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum xp_unwind_base {
	XP_UNWIND_NONE,
	XP_UNWIND_SP,
	XP_UNWIND_BP,
	XP_UNWIND_CFA,
};

struct xp_unwind_place {
	__u32 base; /* enum xp_unwind_base */
	__s32 offset;
};

/* What a file's call frame information says about one address. A zeroed rule cuts the stack. */
struct xp_unwind_rule {
	struct xp_unwind_place cfa; /* the caller's stack pointer */
	struct xp_unwind_place pc;  /* where it is saved; none in the outermost frame */
	struct xp_unwind_place bp;  /* where it is saved; none if it is unchanged */
	__u32 cfa_is_saved;	    /* `cfa` is where it is saved, not its value */
	__u32 is_signal;	    /* the next frame was interrupted, and made no call */
};

struct xp_unwind_frame {
	__u64 address; /* within the instruction that the frame is executing */
	__u64 sp, bp;
};

enum xp_unwind_result {
	XP_UNWIND_GO_ON,
	XP_UNWIND_WHOLE,
	XP_UNWIND_CUT,
};

static inline __attribute__((always_inline)) __u64
xp_unwind_locate(const struct xp_unwind_frame *frame, __u64 cfa,
		 const struct xp_unwind_place *place)
{
	__u64 base = place->base == XP_UNWIND_SP ? frame->sp : frame->bp;

	return (place->base == XP_UNWIND_CFA ? cfa : base) + place->offset;
}

/* Turns `frame` into its caller's. `read` gives the word at an address, or 0 if it cannot. */
static inline __attribute__((always_inline)) enum xp_unwind_result
xp_unwind_step(struct xp_unwind_frame *frame, const struct xp_unwind_rule *rule,
	       __u64 (*read)(const void *context, __u64 address), const void *context)
{
	__u64 cfa = xp_unwind_locate(frame, 0, &rule->cfa), pc;

	if (!rule->cfa.base)
		return XP_UNWIND_CUT;
	if (!rule->pc.base)
		return XP_UNWIND_WHOLE;
	if (rule->cfa_is_saved)
		cfa = read(context, cfa);
	pc = read(context, xp_unwind_locate(frame, cfa, &rule->pc));
	if (!pc)
		return XP_UNWIND_CUT;
	if (rule->bp.base)
		frame->bp = read(context, xp_unwind_locate(frame, cfa, &rule->bp));
	frame->address = pc - !rule->is_signal;
	frame->sp = cfa;
	return XP_UNWIND_GO_ON;
}
