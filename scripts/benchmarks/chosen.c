// SPDX-License-Identifier: MIT
/*
 * Prints the median time for a call of chosen(), in ns, below 10 frames of its own. It has frame
 * pointers, so that bpftrace can walk its stack. The least time would flatter xeprobe: until a path
 * is known, its probe leaves the walk to the collector, which runs between the rounds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"

#define CALLS 500
#define ROUNDS 15

static volatile int sink;

/* NOLINTBEGIN(clang-diagnostic-unknown-attributes): it is built with GCC. */
__attribute__((noipa)) static void other(void)
{
	sink++;
}

__attribute__((noipa)) static void chosen(void)
{
	other();
}

__attribute__((noipa)) static uint64_t descend(int depth)
{
	uint64_t start_ns;

	if (depth)
		return descend(depth - 1);
	start_ns = xp_now_ns();
	for (int i = 0; i < CALLS; i++)
		chosen();
	return (xp_now_ns() - start_ns) / CALLS;
}
/* NOLINTEND(clang-diagnostic-unknown-attributes) */

static int compare(const void *a, const void *b)
{
	const uint64_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

int main(void)
{
	uint64_t ns[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		ns[round] = descend(8);
		sleep(1);
	}
	qsort(ns, ROUNDS, sizeof(*ns), compare);
	printf("per call: %llu\n", (unsigned long long)ns[ROUNDS / 2]);
	return 0;
}
