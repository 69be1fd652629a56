/* SPDX-License-Identifier: MIT */
/* What the parts of the collector share. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "common/index.h"
#include "user/collect/collector.h"
#include "user/collect/modules.h"

struct xp_collector {
	const struct xp_collect_options *options;
	struct xp_store *store;
	char socket_name[64];
	int listen_fd;
	uint64_t strangers; /* connections from other users */
	struct xp_modules modules;
	LIST_HEAD(, xp_request) requests;
	LIST_HEAD(, xp_process) processes;
};

/* A process with an agent. It has one session for each program that it has run. */
struct xp_process {
	LIST_ENTRY(xp_process) in_collector;
	pid_t pid;
	uint64_t start_ticks;
	int64_t id;
	SLIST_HEAD(, xp_session) sessions;
	struct xp_index tally_index;
	SLIST_HEAD(, xp_tally) tallies;
};

/* Opens a session for the process. Returns the descriptor of its ring, or a negative errno. */
int xp_process_greet(struct xp_collector *collector, pid_t pid);
void xp_processes_drain(struct xp_collector *collector);
void xp_processes_flush(struct xp_collector *collector, bool is_last);

/* `process_id` is 0 for a note about the whole recording. */
void xp_note(struct xp_store *store, int64_t process_id, const char *format, ...) XP_PRINTF(3, 4);
