/* SPDX-License-Identifier: MIT */
/* Hands out ranges. Only touched pages cost memory, so sizes are rounded to powers of two. */
#include "vgpu/memory/store.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "common/array.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static struct {
	int fd;
	uint8_t *bytes;
	uint8_t *node; /* the whole file, to copy into */
	pthread_mutex_t lock;
	uint64_t used_bytes;
	XP_ARRAY(uint64_t) free_offsets[64]; /* by the logarithm of the size */
} store = { .lock = PTHREAD_MUTEX_INITIALIZER, .used_bytes = XP_PAGE_BYTES };

/* A range is read-only while it moves into the node. A thread that writes it tries again. */
static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == SEGV_ACCERR &&
	    (uintptr_t)info->si_addr - (uintptr_t)store.bytes < XP_STORE_BYTES) {
		sched_yield();
		return;
	}
	signal(number, SIG_DFL);
	raise(number);
}

int xp_store_open(int fd, struct xp_error *error)
{
	const struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	sigset_t none;

	store.fd = fd;
	store.bytes = mmap(NULL, XP_STORE_BYTES, READ_WRITE, PRIVATE, -1, 0);
	store.node = mmap(NULL, XP_STORE_BYTES, READ_WRITE, MAP_SHARED, fd, 0);
	if (store.bytes == MAP_FAILED || store.node == MAP_FAILED)
		return xp_fail_errno(error,
				     "cannot reserve addresses for the virtual GPU's memory");
	madvise(store.bytes, XP_STORE_BYTES, MADV_DONTDUMP);
	madvise(store.node, XP_STORE_BYTES, MADV_DONTDUMP);
	sigaction(SIGSEGV, &action, NULL);
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	return 0;
}

static unsigned int order_of(uint64_t size)
{
	return 64 - __builtin_clzll(MAX(size, XP_PAGE_BYTES) - 1);
}

int xp_store_allocate(uint64_t size, struct xp_store_range *out)
{
	unsigned int order = order_of(MIN(size, XP_STORE_BYTES));
	__auto_type free_offsets = &store.free_offsets[order];
	uint64_t offset = 0;

	pthread_mutex_lock(&store.lock);
	if (free_offsets->count) {
		offset = free_offsets->items[--free_offsets->count];
	} else if (UINT64_C(1) << order <= XP_STORE_BYTES - store.used_bytes) {
		offset = store.used_bytes;
		store.used_bytes += UINT64_C(1) << order;
	}
	pthread_mutex_unlock(&store.lock);
	if (!offset)
		return -ENOSPC;
	*out = (struct xp_store_range){ store.bytes + offset, offset, .size = size };
	return 0;
}

int xp_store_share(struct xp_store_range *range)
{
	static const uint8_t zeros[XP_PAGE_BYTES];

	if (range->shared)
		return 0;
	if (mprotect(range->bytes, range->size, PROT_READ))
		return -ENOMEM;
	for (uint64_t at = 0; range->written && at < range->size; at += XP_PAGE_BYTES)
		if (memcmp(range->bytes + at, zeros, XP_PAGE_BYTES) != 0)
			memcpy(store.node + range->offset + at, range->bytes + at, XP_PAGE_BYTES);
	/* Kernels may be using the old pages, which are gone whether or not this succeeds. */
	if (mmap(range->bytes, range->size, READ_WRITE, MAP_SHARED | MAP_FIXED, store.fd,
		 (off_t)range->offset) == MAP_FAILED)
		abort();
	range->shared = true;
	return 0;
}

static int clear(const struct xp_store_range *range)
{
	if (range->shared &&
	    (fallocate(store.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)range->offset,
		       (off_t)range->size) ||
	     mmap(range->bytes, range->size, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED))
		return -1;
	return madvise(range->bytes, range->size, range->shared ? MADV_DONTDUMP : MADV_DONTNEED);
}

/* A range that cannot be cleared, or listed, is never used again. */
void xp_store_free(const struct xp_store_range *range)
{
	if (!range->bytes || clear(range))
		return;
	pthread_mutex_lock(&store.lock);
	(void)xp_array_push(&store.free_offsets[order_of(range->size)], range->offset);
	pthread_mutex_unlock(&store.lock);
}
