/* SPDX-License-Identifier: MIT */
#include "common/index.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
	const struct xp_key *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

int xp_index_add(struct xp_index *index, struct xp_key *key)
{
	struct xp_key **slot = tsearch(key, &index->root, compare);

	if (!slot)
		return -ENOMEM;
	return *slot == key ? 0 : -EEXIST;
}

void xp_index_remove(struct xp_index *index, struct xp_key *key)
{
	if (xp_index_find_at(index, key->value, 0) == key)
		tdelete(key, &index->root, compare);
}

void *xp_index_find_at(const struct xp_index *index, uint64_t value, size_t key_offset)
{
	char **slot = tfind(&(struct xp_key){ value }, &index->root, compare);

	return slot ? *slot - key_offset : NULL;
}

void *xp_index_get(struct xp_index *index, uint64_t value, size_t bytes)
{
	struct xp_key *key = xp_index_find_at(index, value, 0);

	if (key || !(key = calloc(1, bytes)))
		return key;
	key->value = value;
	if (!xp_index_add(index, key))
		return key;
	free(key);
	return NULL;
}

void xp_index_free_all(struct xp_index *index)
{
	tdestroy(index->root, free);
	index->root = NULL;
}
