/* SPDX-License-Identifier: MIT */
/*
 * The scoreboard check at no cost per instruction. What a block does to the scoreboard depends only
 * on the state in which it finds it. So each such pair is checked once and becomes a node of a
 * graph, and threads that come later only follow its edges.
 */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "vgpu/eu/kernel.h"
#include "vgpu/eu/thread.h"

struct xp_eu_edge {
	uint32_t ip, denormals;
	struct xp_eu_trace *to;
	struct xp_eu_edge *next;
};

struct xp_eu_trace {
	struct xp_eu_edge *_Atomic edges;
	struct xp_eu_trace_key {
		const struct xp_eu_block *block;
		struct xp_eu_scoreboard after;
	} key;
	UT_hash_handle hh;
};

/* Translates and checks the thread's next block, or faults. */
struct xp_eu_trace *xp_eu_trace_extend(struct xp_eu_thread *thread);
void xp_eu_traces_free(struct xp_eu_kernel *kernel);

static inline struct xp_eu_trace *xp_eu_trace_next(struct xp_eu_thread *thread)
{
	const struct xp_eu_edge *edge =
		atomic_load_explicit(&thread->trace->edges, memory_order_acquire);

	for (; edge; edge = edge->next)
		if (edge->ip == thread->ip && edge->denormals == thread->denormals)
			return edge->to;
	return xp_eu_trace_extend(thread);
}
