/* SPDX-License-Identifier: MIT */
/* Serves the agents, and puts what they report into a recording. It trusts neither them nor its
 * workers. */
#pragma once

#include "user/collect/tools.h"
#include "user/machine/target.h"
#include "user/store/store.h"

struct xp_collector;
struct xp_features;
struct xp_modules;

struct xp_collect_options {
	struct xp_target target;
	uint64_t duration_ns; /* 0: no limit */
	unsigned int tools;
	const char *placement; /* "tuned" or "naive" */
	const char *kernels;   /* a glob, or NULL for all */
	bool per_launch;
	/* Of an attachment, as in common/attach.h: it serves the target's pid alone. Else NULL. */
	const char *own_socket;
	/* Its speed would tell one tenant what another has built, or a probe includes a file. */
	bool shuns_cache;
	bool is_daemon;
	bool spares_loaders;	      /* from uprobes */
	const char *socket_directory; /* the daemon's, for the agents; an absolute path */
	const char *pin_directory;    /* the daemon's, if it uses eBPF */
	XP_ARRAY(const char *) worker_arguments;
	struct xp_features *features;
};

/* Starts to listen. The options must outlive the collector. */
int xp_collector_open(const struct xp_collect_options *options, struct xp_collector **out,
		      struct xp_error *error);
void xp_collector_close(struct xp_collector *collector);

const char *xp_collector_socket(const struct xp_collector *collector);
const struct xp_modules *xp_collector_modules(const struct xp_collector *collector);

/* Call it once, before the rest. */
void xp_collector_set_store(struct xp_collector *collector, struct xp_store *store);

/* Each time that `fd` becomes readable, a wait of the next function ends. */
int xp_collector_wake_on(struct xp_collector *collector, int fd, struct xp_error *error);

/* Waits until there is work or the time is up, and does that work. */
void xp_collector_serve(struct xp_collector *collector, int timeout_ms);

/* Takes the answers of workers that have ended. Call it after SIGCHLD, and now and then. */
void xp_collector_reap(struct xp_collector *collector);

/* Writes the totals, and lets go of processes that have ended. Call it before each commit. */
void xp_collector_flush(struct xp_collector *collector);

/* For the daemon: frees the modules whose processes have all been let go of. */
void xp_collector_expire(struct xp_collector *collector);

/* Agents go idle when nobody answers. */
void xp_collector_stop_listening(struct xp_collector *collector);

/* Does that, and takes the last events of every process. */
void xp_collector_finish(struct xp_collector *collector);
