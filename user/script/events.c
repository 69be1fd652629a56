/* SPDX-License-Identifier: MIT */
/*
 * Feeds the events of a growing recording to a script. They come from several sources, so each
 * waits in the table `pending` until those that ended before it should have arrived too. The
 * recording loses what has been taken from it.
 */
#include <string.h>

#include "user/script/run.h"
#include "user/store/trim.h"

enum {
	EVENT,
	ELAPSED,
	SYMBOL
};

/* Launches that no agent has reported get no times. */
#define IS_READY                                                         \
	"(gpu_end_ns NOT NULL OR NOT (SELECT awaits_end FROM progress) " \
	" OR coalesce((SELECT agent_ns FROM processes WHERE id = process_id) > call_end_ns, 1))"

static bool reads_device_times(const struct xp_script *script)
{
	for (size_t i = 0; i < script->node_count; i++) {
		const struct xp_node *node = &script->nodes[i];

		if (node->kind == XP_NODE_BUILTIN && node->events & (XP_ON(LAUNCH) | XP_ON(COPY)) &&
		    !strcmp(node->builtin->name, "duration"))
			return true;
	}
	return false;
}

void xp_script_open_events(struct xp_script_run *run)
{
	static const char *const statements[] = {
		"CREATE TABLE pending (event, process_id, tid, end_ns, duration, name, size, "
		"error)",
		"CREATE TABLE progress (awaits_end, taken_launch)",
		"CREATE VIEW ready_launches AS SELECT launches.*, "
		"    iif(awaits_end, coalesce(gpu_end_ns, call_end_ns), call_end_ns) AS end_ns "
		"FROM progress CROSS JOIN launches WHERE id != taken_launch AND " IS_READY,
	};

	xp_store_write_all(run->report.store, statements);
	xp_store_write(run->report.store, "INSERT INTO progress VALUES (?, 0)",
		       XP_INT(reads_device_times(run->script)));
}

static void take_from_recording(struct xp_script_run *run)
{
	static const char *const forgetting[] = {
		"DELETE FROM event_chunks",
		"DELETE FROM api_calls",
		"DELETE FROM process_samples",
		XP_TRIM_LAUNCHES(IS_READY),
		"UPDATE progress SET taken_launch = "
		"    coalesce((SELECT max(id) FROM launches WHERE " IS_READY "), 0)",
	};

	for (int event = 0; xp_host_sites[event].name; event++)
		if (run->script->events >> event & 1 && xp_host_sites[event].sql)
			xp_store_write(run->report.store, xp_host_sites[event].sql, XP_INT(event));
	xp_store_write_all(run->report.store, forgetting);
}

struct xp_clause *xp_script_due_interval(const struct xp_script_run *run, int64_t elapsed_ns)
{
	struct xp_clause *first = NULL;

	xp_array_for_each(clause, &run->script->clauses)
		if (clause->period_ns && (!first || clause->due_ns < first->due_ns))
			first = clause;
	return first && first->due_ns <= elapsed_ns ? first : NULL;
}

/* Time does not go back for an event that was reported late. */
static void advance(struct xp_script_run *run, int64_t elapsed_ns)
{
	struct xp_clause *clause;

	while (!run->has_exited && (clause = xp_script_due_interval(run, elapsed_ns))) {
		run->elapsed_ns = clause->due_ns;
		clause->due_ns += clause->period_ns;
		xp_script_run_clause(run, clause);
	}
	if (!run->has_exited)
		run->elapsed_ns = MAX(run->elapsed_ns, elapsed_ns);
}

int xp_script_feed(struct xp_script_run *run, int64_t elapsed_ns, bool is_last,
		   struct xp_error *error)
{
	struct xp_store *store = run->report.store;
	struct xp_value bounds[] = { XP_INT(is_last ? INT64_MAX : run->start_ns + elapsed_ns),
				     XP_INT(run->start_ns) };
	struct xp_query query;
	int err;

	if (is_last)
		xp_store_write(store, "UPDATE progress SET awaits_end = ?", XP_INT(0));
	take_from_recording(run);
	query = xp_query_start(
		&run->report,
		"SELECT event, pending.end_ns - ?2, name AS symbol, readable(name) AS name, tid, "
		"       duration, size, error, pid, comm, container "
		"FROM pending CROSS JOIN processes ON id = process_id "
		"WHERE pending.end_ns <= ?1 ORDER BY pending.end_ns, event",
		bounds, XP_COUNT_OF(bounds));
	run->event = &query;
	while (!run->has_exited && xp_query_next(&query)) {
		advance(run, MIN(xp_query_value(&query, ELAPSED).integer, elapsed_ns));
		xp_script_fire(run, (enum xp_event)xp_query_value(&query, EVENT).integer,
			       xp_query_text(&query, SYMBOL));
	}
	run->event = NULL;
	err = xp_query_end(&query, error);
	advance(run, elapsed_ns);
	xp_store_write(store, "DELETE FROM pending WHERE end_ns <= ?", bounds[0]);
	return err;
}
