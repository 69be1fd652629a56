/* SPDX-License-Identifier: MIT */
/* Finds objects by a number or a handle. Each object holds a struct xp_key; zeroed, an index is
 * empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct xp_key {
	uint64_t value;
};

struct xp_index {
	void *root;
};

/* Returns 0, -EEXIST or -ENOMEM. */
int xp_index_add(struct xp_index *index, struct xp_key *key);

/* Does nothing unless this very key is in the index. */
void xp_index_remove(struct xp_index *index, struct xp_key *key);

/* The object of `type` whose member `key` has this value, or NULL. */
#define xp_index_find(index, value, type) \
	((type *)xp_index_find_at(index, (uint64_t)(value), offsetof(type, key)))

void *xp_index_find_at(const struct xp_index *index, uint64_t value, size_t key_offset);

/* The object of `bytes` that starts with this key; a new one is zeroed. NULL without memory. */
void *xp_index_get(struct xp_index *index, uint64_t value, size_t bytes);

/* Empties an index of objects that start with their key, and frees each. */
void xp_index_free_all(struct xp_index *index);
