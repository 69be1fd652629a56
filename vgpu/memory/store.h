/* SPDX-License-Identifier: MIT */
/*
 * The GPU's own memory. A range is private to this process until a client wants to map it. Then it
 * moves into the node: both map that file, and so reach the same pages of the kernel's cache.
 * Without passthrough those are several times as slow to write, because FUSE keeps saving them.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "common/error.h"

#define XP_STORE_BYTES (UINT64_C(1) << 44)
#define XP_PAGE_BYTES UINT64_C(4096)

struct xp_store_range {
	uint8_t *bytes;
	uint64_t offset; /* in the node */
	uint64_t size;
	atomic_bool written; /* whoever writes the bytes sets it first */
	bool shared;
};

/* Takes a file of XP_STORE_BYTES. */
int xp_store_open(int fd, struct xp_error *error);

/* The bytes are zero. */
int xp_store_allocate(uint64_t size, struct xp_store_range *out);

/* Other threads may be using the range, whose address stays the same. */
int xp_store_share(struct xp_store_range *range);
void xp_store_free(const struct xp_store_range *range);
