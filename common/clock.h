/* SPDX-License-Identifier: MIT */
/* The clock of a recording. */
#pragma once

#include <stdint.h>
#include <time.h>

#define XP_MICROSECOND_NS UINT64_C(1000)
#define XP_MILLISECOND_NS UINT64_C(1000000)
#define XP_SECOND_NS UINT64_C(1000000000)

static inline uint64_t xp_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * XP_SECOND_NS + now.tv_nsec;
}
