/* SPDX-License-Identifier: MIT */
/* The one clock behind every timestamp of the engines. It runs in the host's time. */
#pragma once

#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#include "vgpu/devices.h"

#define XP_NS_PER_S UINT64_C(1000000000)
#define XP_TIMESTAMP_HZ 19200000

static inline uint64_t xp_clock_read_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * XP_NS_PER_S + now.tv_nsec;
}

static inline uint64_t xp_clock_ns(void)
{
	return xp_clock_read_ns(CLOCK_MONOTONIC);
}

static inline int64_t xp_clock_left_ns(uint64_t deadline_ns)
{
	int64_t left_ns = (int64_t)(deadline_ns - xp_clock_ns());

	return MAX(left_ns, 0);
}

/* How long to sleep between two polls: little at first, and 1 ms at most. */
static inline uint64_t xp_poll_pause_ns(uint64_t start_ns)
{
	uint64_t waited_ns = xp_clock_ns() - start_ns;

	return MIN(waited_ns / 4, XP_NS_PER_S / 1000);
}

static inline unsigned int xp_timestamp_bits(const struct xp_model *model)
{
	return xp_model_has(model, XP_MODEL_WIDE_TIMESTAMPS) ? 64 : 36;
}

static inline uint64_t xp_clock_ticks(const struct xp_model *model)
{
	uint64_t ns = xp_clock_read_ns(CLOCK_MONOTONIC_RAW);
	/* The counter starts high, so that a wrong width shows also on a machine just started. */
	uint64_t ticks = (UINT64_C(1) << 40) +
			 (uint64_t)((unsigned __int128)ns * XP_TIMESTAMP_HZ / XP_NS_PER_S);

	ticks &= UINT64_MAX >> (64 - xp_timestamp_bits(model));
	/* To the runtime, a timestamp whose low dword is 1 has not been written yet. */
	return ticks + ((uint32_t)ticks == 1);
}
