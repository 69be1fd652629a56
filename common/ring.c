/* SPDX-License-Identifier: MIT */
#include "common/ring.h"

#include <string.h>

#include "common/record.h"

/* Returns the position after the bytes. */
static uint64_t copy_in(struct xp_ring *ring, uint64_t position, const char *bytes, size_t size)
{
	size_t at = position % XP_RING_BYTES;
	size_t first = MIN(size, XP_RING_BYTES - at);

	if (first)
		memcpy(ring->bytes + at, bytes, first);
	if (size > first)
		memcpy(ring->bytes, bytes + first, size - first);
	return position + size;
}

bool xp_ring_put(struct xp_ring *ring, uint32_t type, const void *fixed, size_t fixed_bytes,
		 const void *tail, size_t tail_bytes)
{
	struct xp_record_header header = { type, fixed_bytes + tail_bytes };
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	uint64_t end = head + sizeof(header) + roundup(fixed_bytes + tail_bytes, sizeof(uint64_t));

	if (end - atomic_load_explicit(&ring->tail, memory_order_acquire) > XP_RING_BYTES)
		return false;
	head = copy_in(ring, head, (const char *)&header, sizeof(header));
	head = copy_in(ring, head, fixed, fixed_bytes);
	copy_in(ring, head, tail, tail_bytes);
	atomic_store_explicit(&ring->head, end, memory_order_release);
	return true;
}

int xp_ring_take(struct xp_ring *ring, struct xp_buffer *out)
{
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
	uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
	size_t at = tail % XP_RING_BYTES;
	size_t first = MIN(head - tail, XP_RING_BYTES - at);

	if (head - tail > XP_RING_BYTES)
		return -EPROTO;
	xp_buffer_append(out, ring->bytes + at, first);
	xp_buffer_append(out, ring->bytes, head - tail - first);
	if (out->failed)
		return -ENOMEM;
	atomic_store_explicit(&ring->tail, head, memory_order_release);
	return 0;
}
