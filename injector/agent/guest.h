/* SPDX-License-Identifier: MIT */
/* The agent's manners inside another program, and its two locks. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "common/clock.h"

#define XP_HOOK __attribute__((visibility("default")))

/* Opens a hook: errno is put back when the function returns. */
#define XP_KEEP_ERRNO __attribute__((cleanup(xp_restore_errno), unused)) int xp_kept_errno = errno

static inline void xp_restore_errno(const int *kept)
{
	errno = *kept;
}

/* Guards the agent's data. Nothing calls the runtime with it held. */
void xp_lock(void);
void xp_unlock(void);

/*
 * The turn lets one thread at a time call the runtime for the agent's own ends: to poll launches,
 * read counters and free what they used. It nests, and comes before the lock. OpenCL may run the
 * program's callbacks inside any call, so its hooks only ever try for the turn.
 */
void xp_turn_take(void);
bool xp_turn_try(void);
void xp_turn_end(void);
bool xp_turn_is_mine(void);

/* Sleeps a little, longer the longer it is since `start_ns`. False once `limit_ns` have passed. */
bool xp_pause(uint64_t start_ns, uint64_t limit_ns);

/* Changes in the child of a fork: what has an older number belongs to the parent. */
unsigned int xp_generation(void);
unsigned int xp_thread_id(void);
