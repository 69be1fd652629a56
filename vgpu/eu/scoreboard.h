/* SPDX-License-Identifier: MIT */
/*
 * What a thread has in flight, if every instruction takes as long as it may. The rules are those
 * that Intel's compiler relies on (its SWSB pass), and depend on the path taken but on no value.
 *
 * Not checked: operands that are reached through a0 or s0, and flags, which the hardware tracks.
 */
#pragma once

#include "common/array.h"
#include "common/error.h"
#include "decoder/footprint.h"

#define XP_EU_PIPES (XP_PIPE_SCALAR - XP_PIPE_INT + 1)
#define XP_EU_MAX_PIPE_DEPTH 18
#define XP_EU_MAX_FLIGHTS 48

/* An instruction as the scoreboard sees it. */
struct xp_eu_usage {
	const struct xp_inst *inst;
	int64_t offset;
	enum xp_pipe pipe, wait_pipe;
	uint16_t unit; /* not 0 if it takes a token. A unit reads its instructions' sources in order
			*/
	bool is_fence;
	enum xp_file untracked; /* sr0, cr0, ce0 or tm0 if it uses one, else the null register */
	uint8_t read_count, write_count;
	struct xp_span *spans; /* the reads, then the writes */
};

/* It has no padding and its unused entries are zeros, so that equal states have equal bytes. */
struct xp_eu_scoreboard {
	const struct xp_eu_usage *pipes[XP_EU_PIPES][XP_EU_MAX_PIPE_DEPTH]; /* the latest first */
	const struct xp_eu_usage *flights[XP_EU_MAX_FLIGHTS];		    /* the latest last */
	int32_t parked_until[XP_EU_MAX_FLIGHTS]; /* not 0: its lanes wait at this offset */
	uint8_t tokens[XP_EU_MAX_FLIGHTS];
	uint32_t flight_count;
	uint32_t unused;
	bool reading[XP_EU_MAX_FLIGHTS];
};

int xp_eu_usage_init(const struct xp_platform *platform, const struct xp_inst *inst, int64_t offset,
		     struct xp_eu_usage *out);

/* Fails with -EFAULT, and says which wait is missing, if the instruction may not start yet. */
int xp_eu_scoreboard_issue(const struct xp_platform *platform, struct xp_eu_scoreboard *board,
			   const struct xp_eu_usage *usage, struct xp_error *error);

/* Goes from the last instruction of one block to the first of the next. */
void xp_eu_scoreboard_pass(struct xp_eu_scoreboard *board, const struct xp_eu_usage *from,
			   const struct xp_eu_usage *to);
