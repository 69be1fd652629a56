/* SPDX-License-Identifier: MIT */
/* Hands out ranges of the node. Only touched pages cost memory, so sizes are powers of two. */
#include "vgpu/memory/store.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include "common/array.h"

static struct {
	int fd;
	uint8_t *bytes;
	pthread_mutex_t lock;
	uint64_t used_bytes;
	XP_ARRAY(uint64_t) free_offsets[64]; /* by the logarithm of the size */
} store = { .lock = PTHREAD_MUTEX_INITIALIZER, .used_bytes = XP_PAGE_BYTES };

int xp_store_open(int fd, struct xp_error *error)
{
	/* One mapping for good, since every munmap makes FUSE write back the whole file. */
	store.bytes = mmap(NULL, XP_STORE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (store.bytes == MAP_FAILED)
		return xp_fail_errno(error, "cannot map the virtual GPU's memory");
	madvise(store.bytes, XP_STORE_BYTES, MADV_DONTDUMP);
	store.fd = fd;
	return 0;
}

static unsigned int order_of(uint64_t size)
{
	return 64 - __builtin_clzll(MAX(size, XP_PAGE_BYTES) - 1);
}

int xp_store_allocate(uint64_t size, uint64_t *offset)
{
	unsigned int order = order_of(MIN(size, XP_STORE_BYTES));
	__auto_type free_offsets = &store.free_offsets[order];
	int err = 0;

	pthread_mutex_lock(&store.lock);
	if (free_offsets->count) {
		*offset = free_offsets->items[--free_offsets->count];
	} else if (UINT64_C(1) << order <= XP_STORE_BYTES - store.used_bytes) {
		*offset = store.used_bytes;
		store.used_bytes += UINT64_C(1) << order;
	} else {
		err = -ENOSPC;
	}
	pthread_mutex_unlock(&store.lock);
	return err;
}

void xp_store_free(uint64_t offset, uint64_t size)
{
	unsigned int order = order_of(size);

	/* A range that could not be zeroed, or listed, is never used again. */
	if (fallocate(store.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
		      (off_t)1 << order))
		return;
	pthread_mutex_lock(&store.lock);
	(void)xp_array_push(&store.free_offsets[order], offset);
	pthread_mutex_unlock(&store.lock);
}

uint8_t *xp_store_bytes(uint64_t offset)
{
	return store.bytes + offset;
}
