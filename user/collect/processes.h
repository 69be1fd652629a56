/* SPDX-License-Identifier: MIT */
/* The processes that a collector serves. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "common/index.h"
#include "user/collect/collector.h"

/* A process with an agent. It has one session for each program that it has run. */
struct xp_process {
	LIST_ENTRY(xp_process) in_collector;
	pid_t pid;
	uint64_t start_ticks;
	uint64_t tenant;  /* as xp_peer_tenant() gives it; 0 for all of a command's */
	int64_t clock_ns; /* how far its clock is ahead of the recording's */
	uint64_t rests_until_ns;
	int64_t id;
	SLIST_HEAD(, xp_session) sessions;
	struct xp_index tally_index;
	SLIST_HEAD(, xp_tally) tallies;
};

/* Opens a session for the process. Returns the descriptor of its ring, or a negative errno. */
int xp_process_greet(struct xp_collector *collector, pid_t pid, uint64_t tenant);
void xp_processes_drain(struct xp_collector *collector);
/* With `is_last` it lets go of all, and else of those that have ended. */
void xp_processes_flush(struct xp_collector *collector, bool is_last);
/* The newest session of the newest process, or NULL. For a collector that serves only one. */
struct xp_session *xp_processes_newest_session(const struct xp_collector *collector);
