/* SPDX-License-Identifier: MIT */
/* Turns what eBPF reports into rows. It remembers only what is alive. */
#pragma once

#include "bpf/events.h"
#include "common/array.h"
#include "user/store/store.h"

/* A zeroed one is empty. */
struct xp_driver_state {
	XP_ARRAY(struct xp_driver_process) processes;
	XP_ARRAY(struct xp_driver_context) contexts;
};

void xp_driver_state_free(struct xp_driver_state *state);

/* These two return 0 or -ENOMEM. */
int xp_driver_store_event(struct xp_driver_state *state, struct xp_store *store,
			  const struct xp_bpf_event *event);

/* Stores what the entry of the `counts` map has gained since it was last seen. */
int xp_driver_store_count(struct xp_driver_state *state, struct xp_store *store,
			  const struct xp_bpf_count_key *key, const struct xp_bpf_count *count);

/* Once their last counts are stored, forgets the processes that exited and hands back their keys.
 */
void xp_driver_forget_exited(struct xp_driver_state *state,
			     void (*forget)(const struct xp_bpf_count_key *key, void *context),
			     void *context);

/* Fills launch_submissions, once all launches and submissions are stored. */
void xp_driver_join(struct xp_store *store);
