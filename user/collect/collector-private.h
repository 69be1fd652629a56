/* SPDX-License-Identifier: MIT */
/* What the parts of the collector share. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "user/collect/collector.h"
#include "user/collect/listener.h"
#include "user/collect/modules.h"
#include "user/collect/note.h"
#include "user/collect/processes.h"

struct xp_collector {
	const struct xp_collect_options *options;
	struct xp_store *store;
	struct xp_listener listener;
	struct xp_error deafness; /* why it is not on the machine's socket, if it should be */
	int wake_fd;		  /* an epoll */
	uint64_t refusals;
	pid_t last_refused;
	struct xp_modules modules;
	TAILQ_HEAD(, xp_request) requests; /* the oldest first */
	LIST_HEAD(, xp_process) processes;
};
