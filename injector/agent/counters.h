/* SPDX-License-Identifier: MIT */
/*
 * Reads the counters of kernels that have run since they were last read. The copy may queue behind
 * work that waits for the very thread that asks for it, so no wait here is without a limit, and a
 * copy that is late is picked up by a later call.
 */
#pragma once

#include "injector/agent/module.h"

enum xp_read_scope {
	XP_READ_RELEASED, /* kernels at rest whose module the program has released */
	XP_READ_RESTING,  /* all kernels with no launch in flight */
	XP_READ_ALL,
};

/* With the lock: a launch of the kernel has ended. */
void xp_counters_changed(struct xp_kernel *kernel);

bool xp_counters_are_unread(void);

/* With the turn. `context` limits it to one context's modules, unless it is NULL. */
void xp_counters_read(enum xp_read_scope scope, const void *context, uint64_t patience_ns);

/* With the turn: reports what is still unread in the context as lost. */
void xp_counters_abandon(const void *context, const char *reason);

void xp_counters_forget(void);
