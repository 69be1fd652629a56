/* SPDX-License-Identifier: MIT */
/* The `count` tool: how many threads, and how many lanes, ran each block. */
#pragma once

#include "common/worker.h"
#include "injector/rewrite/patch.h"

enum xp_placement {
	XP_PLACEMENT_TUNED,
	XP_PLACEMENT_NAIVE, /* an atomic in every block, on one copy of the counters */
};

/* How the counters become counts. */
struct xp_count_plan {
	struct xp_counter_layout layout;
	XP_ARRAY(struct xp_worker_term) terms;
};

/* Adds the snippets. The counters take buckets * bucket_bytes from `offset_bytes` on. */
int xp_count_instrument(struct xp_patch *patch, enum xp_placement placement, uint32_t offset_bytes,
			struct xp_count_plan *out, struct xp_error *error);
void xp_count_plan_free(struct xp_count_plan *plan);
