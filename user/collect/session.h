/* SPDX-License-Identifier: MIT */
/* The events of one agent. */
#pragma once

#include "common/ring.h"
#include "user/collect/modules.h"
#include "user/collect/note.h"
#include "user/collect/processes.h"
#include "user/collect/tally.h"

struct xp_session {
	SLIST_ENTRY(xp_session) in_process;
	struct xp_collector *collector;
	struct xp_process *process;
	struct xp_ring *ring;
	uint64_t opened_ns;
	bool is_damaged;
	struct xp_error excess; /* the limit that it has passed, if that is its damage */
	bool has_left;	      /* its agent has said that the program ends, since the last launch */
	uint64_t lost_events; /* that the recording knows of */
	XP_ARRAY(struct xp_kernel_load) loads; /* the agent's kernel N is at N - 1 */
	struct xp_index in_flight;
	size_t in_flight_count;
	size_t note_count;
};

/* Adds a session to the process. Returns the descriptor of its ring, or a negative errno. */
int xp_session_open(struct xp_collector *collector, struct xp_process *process);
void xp_session_drain(struct xp_session *session);
void xp_session_close(struct xp_session *session);

/* Whether it is a tenant's and has more of `what` than the limit. The recording then says so. */
bool xp_session_exceeds(struct xp_session *session, uint64_t count, uint64_t limit,
			const char *what);

/* The row in `launches` of the agent's launch `number`, until that has ended; else 0. */
int64_t xp_session_launch_id(const struct xp_session *session, uint64_t number);
/* The agent's kernel `number`, or NULL. It moves when the next is added. */
struct xp_kernel_load *xp_session_load(const struct xp_session *session, uint32_t number);
