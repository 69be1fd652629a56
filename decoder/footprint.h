/* SPDX-License-Identifier: MIT */
/* Which register bytes an instruction reads and writes, and how it takes part in the scoreboard. */
#pragma once

#include <stddef.h>

#include "decoder/inst.h"
#include "decoder/platform.h"

/*
 * Registers that hold a program's values, laid end to end as one range of bytes. Within each file a
 * register takes the platform's size for it, so an operand that spans two is contiguous. The mme
 * registers are accumulators 8 to 15.
 */
#define XP_SPACE_GRF 0
#define XP_SPACE_ACC (XP_GRF_MAX_COUNT * XP_GRF_MAX_BYTES)
#define XP_SPACE_FLAG (XP_SPACE_ACC + 16 * XP_GRF_MAX_BYTES)
#define XP_SPACE_ADDRESS (XP_SPACE_FLAG + 64)
#define XP_SPACE_SCALAR (XP_SPACE_ADDRESS + 64)
#define XP_SPACE_BYTES (XP_SPACE_SCALAR + 64)

/* `count` pieces of `size` bytes, `stride` apart. */
struct xp_span {
	uint16_t start, size, stride, count;
};

#define XP_MAX_SPANS 56

struct xp_accesses {
	struct xp_span spans[XP_MAX_SPANS];
	uint8_t count;
	bool any_grf; /* through an address register, or a payload whose length is in one */
};

/*
 * With every channel enabled. Includes flags, address registers and the implied accumulator. A send
 * has the whole registers that its descriptor names, even if the message uses only part of the
 * last.
 */
struct xp_footprint {
	struct xp_accesses reads;
	struct xp_accesses writes;
};

void xp_inst_footprint(const struct xp_platform *platform, const struct xp_inst *inst,
		       struct xp_footprint *out);

/* Whether they may share a byte. The gaps within a span count as part of it. */
bool xp_accesses_overlap(const struct xp_accesses *a, const struct xp_accesses *b);

/* Whether it completes out of order, and so takes a token. */
bool xp_inst_takes_token(const struct xp_platform *platform, const struct xp_inst *inst);

/* The pipe in which it retires and counts as a step of a distance, or XP_PIPE_NONE. */
enum xp_pipe xp_inst_pipe(const struct xp_platform *platform, const struct xp_inst *inst);

/* The pipe that its wait counts back in, with a bare @n resolved; XP_PIPE_NONE without a wait. */
enum xp_pipe xp_inst_wait_pipe(const struct xp_platform *platform, const struct xp_inst *inst);
