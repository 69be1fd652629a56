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
 *
 * The first two slots count the entry block: 1, and the lanes that were dispatched. So they are
 * also what any block adds that runs with all of those lanes. Every other slot starts at 1 too,
 * which saves an instruction; the first slot's total takes that out again.
 */
#define XP_SLOT_ENTRY 0
#define XP_NO_SLOT UINT32_MAX

struct xp_counters {
	const struct xp_patch *patch;
	struct xp_counter_layout layout;
	unsigned int registers[XP_COUNT_MAX_REGISTERS];
	unsigned int register_count;
	unsigned int slots_per_register;
	unsigned int register_slots; /* in use */
	bool has_empty_blocks;	     /* a thread may run a block with no lane active */
	/* Each is XP_NO_SLOT if the kernel does without. */
	uint32_t step_slot;	  /* two: 1 and the number of active lanes */
	uint32_t dispatched_slot; /* the mask of the lanes that the thread started with */
	uint32_t overflow_slot;
};

/* What a counter adds besides 1 for the thread. */
enum xp_count_lanes {
	XP_LANES_NONE,
	XP_LANES_DISPATCHED,
	XP_LANES_ACTIVE,
};

/* Sets up the kept registers. */
void xp_count_emit_start(const struct xp_counters *counters, struct xp_snippet *snippet);

/* Sets the step, which XP_LANES_ACTIVE adds, for the lanes that are active now. */
void xp_count_emit_step(const struct xp_counters *counters, struct xp_snippet *snippet);

/* Adds to a counter in a register. */
void xp_count_emit_add(const struct xp_counters *counters, struct xp_snippet *snippet,
		       uint32_t slot, enum xp_count_lanes lanes);

/* Adds to a counter in memory. It needs no kept register. */
void xp_count_emit_atomic(const struct xp_counters *counters, struct xp_snippet *snippet,
			  uint32_t slot, enum xp_count_lanes lanes, bool acknowledged);

/* Sets the overflow slot to whether one of the slots has reached 2^31. */
void xp_count_emit_overflow_check(const struct xp_counters *counters, struct xp_snippet *snippet,
				  const uint32_t *slots, size_t count);

/* Adds the kept registers to memory, one message each. */
void xp_count_emit_write_out(const struct xp_counters *counters, struct xp_snippet *snippet,
			     bool acknowledged);
