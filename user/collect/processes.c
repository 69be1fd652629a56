/* SPDX-License-Identifier: MIT */
/* The processes that have an agent. Who they are comes from the kernel, never from themselves. */
#include <unistd.h>

#include "common/clock.h"
#include "user/collect/collector-private.h"
#include "user/collect/session.h"
#include "user/machine/procfs.h"

/* Each has a ring. */
#define MAX_SESSIONS_OF_TENANT 256
#define LONG_DRAIN_NS (10 * XP_MILLISECOND_NS)

static size_t count_sessions(const struct xp_collector *collector, uint64_t tenant)
{
	size_t count = 0;

	for (const struct xp_process *process = LIST_FIRST(&collector->processes); process;
	     process = LIST_NEXT(process, in_collector))
		for (const struct xp_session *session = SLIST_FIRST(&process->sessions); session;
		     session = SLIST_NEXT(session, in_process))
			count += process->tenant == tenant;
	return count;
}

int xp_process_greet(struct xp_collector *collector, pid_t pid, uint64_t tenant)
{
	struct xp_process *process;
	struct xp_proc_status identity;
	int err = xp_proc_status(pid, &identity);

	if (err)
		return err;
	if (tenant && count_sessions(collector, tenant) >= MAX_SESSIONS_OF_TENANT)
		return -EDQUOT;
	LIST_FOREACH(process, &collector->processes, in_collector)
	if (process->pid == pid && process->start_ticks == identity.start_ticks)
		break;
	if (!process) {
		process = malloc(sizeof(*process));
		if (!process)
			return -ENOMEM;
		*process = (struct xp_process){ .pid = pid, .start_ticks = identity.start_ticks };
		LIST_INSERT_HEAD(&collector->processes, process, in_collector);
	}
	process->id = xp_store_process(collector->store, pid, identity.start_ticks, identity.comm);
	process->tenant = tenant;
	process->clock_ns = xp_proc_clock_offsets(pid).monotonic_ns -
			    xp_proc_clock_offsets(getpid()).monotonic_ns;
	xp_store_write(collector->store,
		       "UPDATE processes SET agent_ns = coalesce(agent_ns, ?) WHERE id = ?",
		       XP_INT(xp_now_ns()), XP_INT(process->id));
	return xp_session_open(collector, process);
}

struct xp_session *xp_processes_newest_session(const struct xp_collector *collector)
{
	const struct xp_process *process = LIST_FIRST(&collector->processes);

	return process ? SLIST_FIRST(&process->sessions) : NULL;
}

/* A tenant rests for as long as it has kept the collector busy. False if it has to now. */
static bool drain(struct xp_collector *collector, struct xp_process *process, bool is_last)
{
	uint64_t start_ns = xp_now_ns(), end_ns;
	struct xp_session *session;

	if (!is_last && start_ns < process->rests_until_ns)
		return false;
	SLIST_FOREACH(session, &process->sessions, in_process)
	xp_session_drain(session);
	end_ns = xp_now_ns();
	if (!process->tenant || end_ns - start_ns < LONG_DRAIN_NS)
		return true;
	for (struct xp_process *other = LIST_FIRST(&collector->processes); other;
	     other = LIST_NEXT(other, in_collector))
		if (other->tenant == process->tenant)
			other->rests_until_ns = 2 * end_ns - start_ns;
	return true;
}

/* An agent that comes back opens a new session. */
static void close_abandoned(struct xp_process *process)
{
	struct xp_session **link = &SLIST_FIRST(&process->sessions), *session;

	while ((session = *link)) {
		if (!session->ring->is_abandoned) {
			link = &SLIST_NEXT(session, in_process);
			continue;
		}
		*link = SLIST_NEXT(session, in_process);
		xp_session_drain(session);
		xp_session_close(session);
	}
}

void xp_processes_drain(struct xp_collector *collector)
{
	struct xp_process *process;

	LIST_FOREACH(process, &collector->processes, in_collector)
	if (drain(collector, process, false))
		close_abandoned(process);
}

/* A process whose first thread has left looks like a zombie, but for its other threads. */
static bool is_running(const struct xp_process *process)
{
	struct xp_proc_status identity;

	return !xp_proc_status(process->pid, &identity) &&
	       identity.start_ticks == process->start_ticks &&
	       (identity.state != 'Z' || identity.threads > 1);
}

static void forget(struct xp_process *process)
{
	for (struct xp_session *session = SLIST_FIRST(&process->sessions), *next; session;
	     session = next) {
		next = SLIST_NEXT(session, in_process);
		xp_session_close(session);
	}
	for (struct xp_tally *tally = SLIST_FIRST(&process->tallies), *next; tally; tally = next) {
		next = SLIST_NEXT(tally, in_process);
		xp_index_remove(&process->tally_index, &tally->key);
		xp_tally_free(tally);
	}
	LIST_REMOVE(process, in_collector);
	free(process);
}

void xp_processes_flush(struct xp_collector *collector, bool is_last)
{
	for (struct xp_process *process = LIST_FIRST(&collector->processes), *next; process;
	     process = next) {
		bool runs_on = is_running(process);
		struct xp_tally *tally;

		next = LIST_NEXT(process, in_collector);
		if (!drain(collector, process, is_last))
			continue;
		SLIST_FOREACH(tally, &process->tallies, in_process)
		xp_tally_write(collector->store, process->id, tally);
		if (is_last && runs_on && collector->options->target.kind == XP_TARGET_COMMAND)
			xp_note(collector->store, process->id,
				"it was still running when the command, and so the recording, "
				"ended");
		if (is_last || !runs_on)
			forget(process);
	}
}
