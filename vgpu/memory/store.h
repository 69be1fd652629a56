/* SPDX-License-Identifier: MIT */
/*
 * The contents of the node, which are the memory that the GPU shares with its clients: both map the
 * file, and so reach the same pages of the kernel's cache.
 */
#pragma once

#include "common/error.h"

#define XP_STORE_BYTES (UINT64_C(1) << 44)
#define XP_PAGE_BYTES UINT64_C(4096)

/* Takes a file of XP_STORE_BYTES. */
int xp_store_open(int fd, struct xp_error *error);

/* Yields the offset of `size` bytes of zeros. */
int xp_store_allocate(uint64_t size, uint64_t *offset);
void xp_store_free(uint64_t offset, uint64_t size);
uint8_t *xp_store_bytes(uint64_t offset);
