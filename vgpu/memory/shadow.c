/* SPDX-License-Identifier: MIT */
/*
 * A userptr page also holds the client's stack or heap, which changes while a kernel runs, so it
 * must not be written back whole. A second copy, the base, tells which side changed each byte.
 * Only dwords that a kernel changed are written, with their other bytes as they were just read.
 */
#include "vgpu/memory/shadow.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#define CHUNK_DWORDS (XP_SHADOW_CHUNK_BYTES / sizeof(uint32_t))

struct xp_shadow {
	uint8_t *work; /* what kernels see */
	uint8_t *base; /* what both sides had at the last exchange */
	uint16_t holders[];
};

struct chunk {
	uint64_t address; /* in the client */
	size_t bytes;
	uint32_t *work;
	uint32_t *base;
};

static struct chunk chunk_at(const struct xp_object *object, size_t index)
{
	uint64_t offset = index * XP_SHADOW_CHUNK_BYTES;

	return (struct chunk){
		.address = object->process_address + offset,
		.bytes = MIN(XP_SHADOW_CHUNK_BYTES, object->size - offset),
		.work = (uint32_t *)(object->shadow->work + offset),
		.base = (uint32_t *)(object->shadow->base + offset),
	};
}

static int create(struct xp_object *object)
{
	size_t chunks = howmany(object->size, XP_SHADOW_CHUNK_BYTES);
	struct xp_shadow *shadow = calloc(1, sizeof(*shadow) + chunks * sizeof(*shadow->holders));

	if (!shadow)
		return -ENOMEM;
	shadow->work = mmap(NULL, 2 * object->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (shadow->work == MAP_FAILED) {
		free(shadow);
		return -ENOMEM;
	}
	shadow->base = shadow->work + object->size;
	object->shadow = shadow;
	return 0;
}

void xp_shadow_free(struct xp_object *object)
{
	if (object->shadow)
		munmap(object->shadow->work, 2 * object->size);
	free(object->shadow);
}

/* Takes from `ours` the bytes that differ from `base`, and the others from `theirs`. */
static uint32_t merge(uint32_t base, uint32_t ours, uint32_t theirs)
{
	for (uint32_t byte = 0xff; byte; byte <<= 8)
		if ((ours ^ base) & byte)
			theirs = (theirs & ~byte) | (ours & byte);
	return theirs;
}

/* Makes all three copies of one dword agree. Returns whether the client's has to be written. */
static bool exchange_dword(_Atomic uint32_t *work, uint32_t *base, uint32_t *client)
{
	uint32_t ours = atomic_load_explicit(work, memory_order_relaxed), merged = ours;
	bool changed;

	/* A running kernel may store to `work` at any moment. */
	if (*client != *base)
		do
			merged = merge(*base, ours, *client);
		while (!atomic_compare_exchange_weak(work, &ours, merged));
	changed = merged != *client;
	*base = *client = merged;
	return changed;
}

static int exchange(const struct xp_process *process, struct chunk chunk)
{
	uint32_t client[CHUNK_DWORDS];
	struct iovec from[IOV_MAX], to[IOV_MAX];
	size_t count = chunk.bytes / sizeof(uint32_t), first = 0, runs = 0;
	int err = xp_process_read(process, chunk.address, client, chunk.bytes);

	for (size_t i = 0; !err && i <= count; i++) {
		if (i < count &&
		    exchange_dword((_Atomic uint32_t *)&chunk.work[i], &chunk.base[i], &client[i]))
			continue;
		if (i > first) {
			from[runs] =
				(struct iovec){ &client[first], (i - first) * sizeof(uint32_t) };
			to[runs] = (struct iovec){ (uint32_t *)chunk.address + first,
						   from[runs].iov_len };
			runs++;
		}
		if (runs == IOV_MAX || (runs && i == count)) {
			err = xp_process_scatter(process, from, to, runs);
			runs = 0;
		}
		first = i + 1;
	}
	return err;
}

static int load(const struct xp_process *process, struct chunk chunk)
{
	int err = xp_process_read(process, chunk.address, chunk.base, chunk.bytes);

	memcpy(chunk.work, chunk.base, chunk.bytes);
	return err;
}

int xp_shadow_hold(struct xp_object *object, size_t chunk, uint8_t **bytes)
{
	int err;

	pthread_mutex_lock(&object->lock);
	err = object->shadow ? 0 : create(object);
	if (!err && object->shadow->holders[chunk])
		err = exchange(object->process, chunk_at(object, chunk));
	else if (!err)
		err = load(object->process, chunk_at(object, chunk));
	if (!err) {
		object->shadow->holders[chunk]++;
		*bytes = object->shadow->work;
	}
	pthread_mutex_unlock(&object->lock);
	return err;
}

/* Failures are dropped: a client that has unmapped the pages cannot miss what they lose. */
void xp_shadow_exchange(struct xp_object *object, size_t chunk)
{
	pthread_mutex_lock(&object->lock);
	exchange(object->process, chunk_at(object, chunk));
	pthread_mutex_unlock(&object->lock);
}

void xp_shadow_release(struct xp_object *object, size_t chunk, bool written)
{
	struct chunk held = chunk_at(object, chunk);

	pthread_mutex_lock(&object->lock);
	if (written && memcmp(held.work, held.base, held.bytes) != 0)
		exchange(object->process, held);
	object->shadow->holders[chunk]--;
	pthread_mutex_unlock(&object->lock);
}
