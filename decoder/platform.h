/* SPDX-License-Identifier: MIT */
/* What differs between generations of the instruction set. Code asks for a capability. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define XP_GRF_MAX_COUNT 256
#define XP_GRF_MAX_BYTES 64
#define XP_EU_GRF_COUNT 1024 /* that the threads of an execution unit share */

enum xp_capability {
	/* Load/store cache messages (send.ugm, send.slm); without it, the older data ports. */
	XP_CAP_LSC = 1 << 0,
	/* Integer, float and long instructions retire in separate pipes: I@n, F@n, L@n, A@n. */
	XP_CAP_PIPES = 1 << 1,
	/* math is a pipe of its own (M@n); without it, math takes a token as a send does. */
	XP_CAP_MATH_PIPE = 1 << 2,
	/* A thread may be dragged through a block, with no lane active, by its fused partner. */
	XP_CAP_EMPTY_BLOCKS = 1 << 3,
	/* A thread must not end while an atomic that returns nothing is on its way. */
	XP_CAP_FENCE_BEFORE_EOT = 1 << 4,
	/* Doubles go to a shared unit and take a token. */
	XP_CAP_DOUBLE_TOKEN = 1 << 5,
	/* LSC descriptors are laid out as from Xe2 on, with an address offset in the extended one.
	 */
	XP_CAP_LSC_OFFSET = 1 << 6,
	/* A fence that flushes nothing keeps its scope only with the flush type 6. */
	XP_CAP_FENCE_NONE_6 = 1 << 7,
	XP_CAP_INT64 = 1 << 8, /* instructions on :q and :uq */
	XP_CAP_DOUBLE = 1 << 9,
	/* The payload that ends a thread need not be in the last 16 registers. */
	XP_CAP_EOT_ANY_GRF = 1 << 10,
	/* A wait for $n.src may end while the send still reads its last two registers. */
	XP_CAP_EARLY_SRC_WAIT = 1 << 11,
	/* From the signal of a barrier to the wait for it, only sends may read r0. */
	XP_CAP_BARRIER_HIDES_R0 = 1 << 12,
	/* The destination of a send must lie apart from its payload. */
	XP_CAP_NO_SEND_OVERLAP = 1 << 13,
	/* Two sources in one register depend on all of that register. */
	XP_CAP_SHARED_READS = 1 << 14,
	/* A thread that can be preempted must keep r0 and r1 out of its sends. */
	XP_CAP_FRAGILE_PREEMPTION = 1 << 15,
	/* The routine that preempts a thread needs r1 as well as r0. */
	XP_CAP_KEEPS_R1 = 1 << 16,
};

struct xp_platform {
	const char *name; /* "dg2" */
	uint32_t iga_id;
	uint32_t grf_bytes;
	uint32_t flag_count;	 /* 32-bit flag registers */
	uint32_t thread_id_mask; /* the bits of sr0.0 that number the hardware threads */
	uint32_t capabilities;
	/* If not 0, kernels choose how many registers they have, and up to this many cost no
	 * thread. */
	uint32_t free_grf_count;
};

/* NULL if there is none. */
const struct xp_platform *xp_platform_by_name(const char *name);
const struct xp_platform *xp_platform_by_product(uint32_t product_family);

static inline bool xp_platform_has(const struct xp_platform *platform,
				   enum xp_capability capability)
{
	return platform->capabilities & capability;
}

/* The lowest register that code may overwrite: preempting a thread needs those below it. */
static inline unsigned int xp_platform_first_grf(const struct xp_platform *platform)
{
	return 1 + xp_platform_has(platform, XP_CAP_KEEPS_R1);
}
