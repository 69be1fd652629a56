/* SPDX-License-Identifier: MIT */
/*
 * Decoded code, shared by the host threads and kept from launch to launch. Blocks are translated
 * when a thread first reaches them. An `ip` is an offset from the instruction base.
 */
#pragma once

#include <pthread.h>

#include "decoder/code.h"
#include "vgpu/eu/launch.h"
#include "vgpu/eu/operations.h"
#include "vgpu/eu/scoreboard.h"

/* Instructions that run one after another, with the same lanes and the same denormal modes. */
struct xp_eu_block {
	uint32_t ip, next_ip;
	uint32_t denormals;
	bool rejoins;	       /* it is a lone join or endif */
	uint32_t instructions; /* this and `messages` are 0 in the prologue */
	uint32_t messages;
	uint32_t cycles;
	int64_t bias; /* from an instruction's pc to its offset from `_entry` */
	XP_ARRAY(struct xp_eu_step) steps;
	XP_ARRAY(struct xp_eu_usage) usages; /* one for each instruction */
	XP_ARRAY(void *) data;		     /* what the steps point at */
	struct xp_eu_block *sibling;	     /* at the same ip, for other denormal modes */
};

static inline const struct xp_eu_usage *xp_eu_block_last(const struct xp_eu_block *block)
{
	return &block->usages.items[block->usages.count - 1];
}

/* From the start pointer, or from a function in another section, up to the padding. */
struct xp_eu_segment {
	uint32_t ip;
	struct xp_buffer bytes;
	struct xp_code *code;
	struct xp_eu_block **blocks; /* by the index of their first instruction */
};

struct xp_eu_kernel {
	const struct xp_platform *platform;
	const struct xp_eu_level *level;
	uint32_t grf_count;
	uint32_t ip, entry_ip;
	uint64_t hash;
	pthread_mutex_t lock; /* for all that follows */
	XP_ARRAY(struct xp_eu_segment) segments;
	struct xp_eu_trace *start;
	struct xp_eu_trace *traces;
};

/* Why a thread cannot go on. */
struct xp_eu_refusal {
	int64_t offset;
	const char *assembly;
	struct xp_error reason;
};

int xp_eu_kernel_open(const struct xp_eu_launch *launch, const struct xp_eu_level *level,
		      struct xp_eu_kernel **out, struct xp_error *error);
void xp_eu_kernel_close(struct xp_eu_kernel *kernel);

/* Whether the launch's memory holds just this code, for the same device. */
bool xp_eu_kernel_matches(struct xp_eu_kernel *kernel, const struct xp_eu_launch *launch,
			  const struct xp_eu_level *level);

/* The caller holds the lock. */
int xp_eu_kernel_block(struct xp_eu_kernel *kernel, const struct xp_eu_launch *launch, uint32_t ip,
		       uint32_t denormals, const struct xp_eu_block **out,
		       struct xp_eu_refusal *refusal);

/* The pc of `_entry`, in code that starts at either of a kernel's entry points. */
uint32_t xp_eu_prologue_end(const struct xp_code *code);
