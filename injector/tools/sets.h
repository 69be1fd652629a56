/* SPDX-License-Identifier: MIT */
/* Disjoint sets of small numbers. In a zeroed array, each is alone in its set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `links` holds the parent plus one, or 0 at a root. */
static inline uint32_t xp_set_find(uint32_t *links, uint32_t member)
{
	while (links[member]) {
		uint32_t parent = links[member] - 1;

		links[member] = links[parent] ?: links[member];
		member = parent;
	}
	return member;
}

/* False if they were in one set already. */
static inline bool xp_set_join(uint32_t *links, uint32_t a, uint32_t b)
{
	a = xp_set_find(links, a);
	b = xp_set_find(links, b);
	if (a != b)
		links[a] = b + 1;
	return a != b;
}
