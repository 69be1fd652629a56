/* SPDX-License-Identifier: MIT */
/* The processes that have an agent. Who they are comes from the kernel, never from themselves. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "user/collect/session.h"

struct identity {
	char comm[64];
	char state;
	long threads;
	uint64_t start_ticks;
};

static int identify(pid_t pid, struct identity *out)
{
	struct xp_buffer stat = { 0 };
	struct xp_error ignored;
	char path[32], *open, *close;
	int err;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	err = xp_read_file(path, 4096, &stat, &ignored);
	open = err ? NULL : strchr(stat.items, '(');
	close = err ? NULL : strrchr(stat.items, ')');
	if (open && close &&
	    sscanf(close + 1,
		   " %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s "
		   "%" SCNu64,
		   &out->state, &out->threads, &out->start_ticks) == 3)
		snprintf(out->comm, sizeof(out->comm), "%.*s", (int)(close - open - 1), open + 1);
	else
		err = -ESRCH;
	xp_buffer_free(&stat);
	return err;
}

int xp_process_greet(struct xp_collector *collector, pid_t pid)
{
	struct xp_process *process;
	struct identity identity;
	int err = identify(pid, &identity);

	if (err)
		return err;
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
	return xp_session_open(collector, process);
}

static void drain(struct xp_process *process)
{
	struct xp_session *session;

	SLIST_FOREACH(session, &process->sessions, in_process)
	xp_session_drain(session);
}

void xp_processes_drain(struct xp_collector *collector)
{
	struct xp_process *process;

	LIST_FOREACH(process, &collector->processes, in_collector)
	drain(process);
}

/* A process whose first thread has left looks like a zombie, but for its other threads. */
static bool is_running(const struct xp_process *process)
{
	struct identity identity;

	return !identify(process->pid, &identity) && identity.start_ticks == process->start_ticks &&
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
		drain(process);
		SLIST_FOREACH(tally, &process->tallies, in_process)
		xp_tally_write(collector->store, process->id, tally);
		if (is_last && runs_on)
			xp_note(collector->store, process->id,
				"it was still running when the command, and so the recording, "
				"ended");
		if (is_last || !runs_on)
			forget(process);
	}
}
