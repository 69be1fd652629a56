/* SPDX-License-Identifier: MIT */
/* From the addresses in a message to the host's memory. */
#pragma once

#include "decoder/message.h"
#include "vgpu/eu/launch.h"

#define XP_EU_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define XP_EU_CACHED_WINDOWS 16
#define XP_EU_CACHED_SURFACES 128

struct xp_eu_thread;

/* What the addresses of a message index. Past `size`, loads give zeros and stores are dropped. */
struct xp_eu_surface {
	uint64_t base;
	uint64_t size;
	uint32_t thread_bytes; /* how far the base moves on with each hardware thread's id */
	enum xp_eu_space space;
};

/* `size` offsets of a surface, from `start` on, that lie end to end in the host's memory. */
struct xp_eu_stretch {
	uint64_t start, size;
	uint8_t *bytes;
};

struct xp_eu_cached_surface {
	uint64_t key;
	struct xp_eu_surface surface;
	struct xp_eu_stretch stretches[2]; /* the last one used, by enum xp_eu_access */
};

/* What one host thread has looked up during a launch. A zeroed one is empty. */
struct xp_eu_mappings {
	struct xp_eu_window windows[2][XP_EU_CACHED_WINDOWS]; /* by enum xp_eu_access */
	unsigned int next_window[2];
	struct xp_eu_cached_surface surfaces[XP_EU_CACHED_SURFACES]; /* by the place of the send */
};

/* Copies as many of the bytes as are mapped, and returns that number. */
size_t xp_eu_memory_read(const struct xp_eu_memory *memory, uint64_t address, void *out,
			 size_t size);

/* The window that holds `address`, or NULL. It is good until the next call. */
const struct xp_eu_window *xp_eu_window_at(struct xp_eu_thread *thread, uint64_t address,
					   enum xp_eu_access access);

/* `name` is the message's `surface`, or dword 5 of its header for the models that use that. */
void xp_eu_surface_load(struct xp_eu_thread *thread, const struct xp_inst *inst,
			enum xp_address_model model, uint32_t name,
			struct xp_eu_cached_surface *out);

static inline uint64_t xp_eu_surface_key(enum xp_address_model model, uint32_t name)
{
	return (uint64_t)(model + 1) << 32 | name;
}
