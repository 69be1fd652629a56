/* SPDX-License-Identifier: MIT */
/* The code that `count` inserts. count.c decides where. */
#pragma once

#include "common/worker.h"
#include "injector/rewrite/patch.h"

#define XP_COUNT_MAX_REGISTERS 16

/*
 * A slot is a dword of the kept registers, taken end to end, and the 64-bit counter in memory that
 * it is added to. Slots past the registers exist only in memory. A block's lanes follow its
 * threads.
 */
enum xp_count_slot {
	XP_SLOT_STEP,		/* two: what a block adds now, 1 and the number of active lanes */
	XP_SLOT_DISPATCHED = 2, /* the lanes that the thread started with */
	XP_SLOT_OVERFLOW,
	XP_SLOT_FIRST_COUNTER,
};

struct xp_counters {
	const struct xp_patch *patch;
	struct xp_counter_layout layout;
	unsigned int registers[XP_COUNT_MAX_REGISTERS];
	unsigned int register_count;
	unsigned int slots_per_register;
};

/* Clears the kept registers and sets the step for all dispatched lanes. */
void xp_count_emit_start(const struct xp_counters *counters, struct xp_snippet *snippet);

/* Sets the step for the lanes that are active now. */
void xp_count_emit_step(const struct xp_counters *counters, struct xp_snippet *snippet,
			bool may_be_empty);

/* Adds the step, or only its first slot, to a counter in a register. */
void xp_count_emit_add(const struct xp_counters *counters, struct xp_snippet *snippet,
		       uint32_t slot, bool lanes);

/* The same for a counter in memory. It needs no kept register. */
void xp_count_emit_atomic(const struct xp_counters *counters, struct xp_snippet *snippet,
			  uint32_t slot, bool lanes, bool may_be_empty);

/* Leaves XP_SLOT_OVERFLOW at 1 if one of the slots has reached 2^31. */
void xp_count_emit_overflow_check(const struct xp_counters *counters, struct xp_snippet *snippet,
				  const uint32_t *slots, size_t count);

/* Adds the kept registers to memory, one message each. */
void xp_count_emit_write_out(const struct xp_counters *counters, struct xp_snippet *snippet,
			     bool acknowledged);
