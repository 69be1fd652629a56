/* SPDX-License-Identifier: MIT */
/* From the addresses in a message to the host's memory. */
#pragma once

#include "decoder/message.h"
#include "vgpu/eu/launch.h"

#define XP_EU_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define XP_EU_CACHED_WINDOWS 16
#define XP_EU_CACHED_SURFACES 16

struct xp_eu_thread;

/* What the addresses of a message index. Past `size`, loads give zeros and stores are dropped. */
struct xp_eu_surface {
	uint64_t base;
	uint64_t size;
	enum xp_eu_space space;
};

/* What one host thread has looked up during a launch. A zeroed one is empty. */
struct xp_eu_mappings {
	struct xp_eu_window windows[2][XP_EU_CACHED_WINDOWS]; /* by enum xp_eu_access */
	unsigned int next_window[2];
	struct xp_eu_cached_surface {
		uint64_t key;
		struct xp_eu_surface surface; /* of scratch space: the first thread's */
	} surfaces[XP_EU_CACHED_SURFACES];
};

/* Copies as many of the bytes as are mapped, and returns that number. */
size_t xp_eu_memory_read(const struct xp_eu_memory *memory, uint64_t address, void *out,
			 size_t size);

/* The window that holds `address`, or NULL. It is good until the next call. */
const struct xp_eu_window *xp_eu_window_at(struct xp_eu_thread *thread, uint64_t address,
					   enum xp_eu_access access);

/* `name` is the message's `surface`, or dword 5 of its header for the models that use that. */
struct xp_eu_surface xp_eu_surface_find(struct xp_eu_thread *thread, const struct xp_inst *inst,
					enum xp_address_model model, uint32_t name);
