/* SPDX-License-Identifier: MIT */
/* Small macros that C lacks. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define XP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define XP_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Frees a pointer variable when it goes out of scope. */
#define XP_AUTO_FREE __attribute__((cleanup(xp_auto_free)))

static inline void xp_auto_free(void *variable)
{
	free(*(void **)variable);
}

#define rounddown(x, step) ((x) / (step) * (step))

/* Bits `high` down to `low` of a word, numbered as in Intel's manuals. */
static inline uint32_t xp_bits(uint32_t word, unsigned int high, unsigned int low)
{
	return (word >> low) & (UINT32_MAX >> (31 - (high - low)));
}
