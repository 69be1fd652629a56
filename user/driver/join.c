// SPDX-License-Identifier: MIT
/*
 * Joins launches to submissions, many to many. No id passes from the API to the driver, so the join
 * goes by thread and time, and by what an engine can run. Refused submissions carry nothing.
 */
#include "user/driver/state.h"

/*
 * Submission s, on context c, could have carried launch l. A copy engine runs no kernel, and the
 * runtime's batches of 8 bytes, which only check a host pointer, are too short even for a jump.
 */
#define COULD_CARRY                                                                       \
	"s.process_id = l.process_id AND s.error = 0 AND coalesce(s.batch_bytes > 8, 1) " \
	"AND (l.kind != 'kernel' OR c.engine IS NULL OR c.engine NOT LIKE 'copy%') "

#define SUBMISSIONS "submissions s LEFT JOIN contexts c ON c.id = s.context_id "

#define HAS_NO_CARRIER                                                           \
	"NOT EXISTS (SELECT 1 FROM launch_submissions j CROSS JOIN " SUBMISSIONS \
	"WHERE j.launch_id = l.id AND s.id = j.submission_id AND " COULD_CARRY ") "

/* All that the calling thread submitted during the call: the launch, and what it depends on. */
static const char during_the_call[] =
	"INSERT INTO launch_submissions SELECT l.id, s.id FROM launches l CROSS JOIN submissions s "
	"WHERE s.process_id = l.process_id AND s.tid = l.tid AND s.error = 0 "
	"AND s.start_ns BETWEEN l.call_start_ns AND l.call_end_ns";

#define ON_XE "l.process_id IN (SELECT process_id FROM contexts WHERE driver = 'xe') "

/*
 * OpenCL may hold a launch back until a flush, a wait or an event, on any thread, and then submits
 * all that it holds. That is the next submission. Device times are only estimates on the host's
 * clock, so they are consulted only where the launch could have run without one: a copy, which the
 * CPU may make, and anything on xe, where the next submission is more often the restart of a ring.
 */
static const char held_back[] =
	"INSERT INTO launch_submissions SELECT * FROM (SELECT l.id, ("
	"  SELECT s.id FROM " SUBMISSIONS "WHERE " COULD_CARRY
	"  AND s.start_ns BETWEEN l.call_start_ns AND CASE WHEN " ON_XE "THEN l.gpu_start_ns "
	"    WHEN l.kind = 'copy' THEN coalesce(l.gpu_start_ns, 1 << 62) ELSE 1 << 62 END "
	"  ORDER BY s.start_ns LIMIT 1) AS carrier "
	"FROM launches l WHERE l.api = 'opencl' AND " HAS_NO_CARRIER ") WHERE carrier IS NOT NULL";

/* The last submission before launch l's call, on a context that still lived. */
#define LAST_BEFORE(condition)                                                                \
	"(SELECT s.id FROM " SUBMISSIONS "WHERE " COULD_CARRY condition                       \
	"AND s.start_ns < l.call_start_ns AND coalesce(c.destroyed_ns > l.call_start_ns, 1) " \
	"ORDER BY s.start_ns DESC LIMIT 1) "

/* The same among the contexts of some rows of `used`. The test saves a search that finds nothing.
 */
#define LAST_USED(rows)                         \
	"CASE WHEN EXISTS (SELECT 1 " rows ") " \
	"THEN " LAST_BEFORE("AND s.context_id IN (SELECT context_id " rows ") ") "END "

#define BY_ITS_QUEUE "FROM used u WHERE u.process_id = l.process_id AND u.queue = l.queue "

/*
 * With direct submission, an ioctl starts a ring, and later launches are appended to it with none.
 * Such a launch belongs to the last submission before it: on a context that its queue is known to
 * use for that kind of work, or else for any, or else on any context. That is the rule on xe.
 * Elsewhere it takes a kernel that is known to have run, as a copy may have been made by the CPU.
 */
/* clang-format off */
static const char appended_to_a_ring[] =
	"WITH used AS MATERIALIZED ("
	"  SELECT DISTINCT l.process_id, l.queue, l.kind, s.context_id "
	"  FROM launches l CROSS JOIN launch_submissions j CROSS JOIN " SUBMISSIONS
	"  WHERE j.launch_id = l.id AND s.id = j.submission_id AND " COULD_CARRY ") "
	"INSERT INTO launch_submissions SELECT * FROM (SELECT l.id, coalesce("
		LAST_USED(BY_ITS_QUEUE "AND u.kind = l.kind") ", "
		LAST_USED(BY_ITS_QUEUE) ", "
		LAST_BEFORE("") ") AS carrier "
	"FROM launches l WHERE (l.kind = 'kernel' AND l.gpu_start_ns IS NOT NULL OR " ON_XE ") "
	"AND " HAS_NO_CARRIER ") WHERE carrier IS NOT NULL";
/* clang-format on */

void xp_driver_join(struct xp_store *store)
{
	static const char *const steps[] = {
		/* A copy that can have an index. While it exists, it hides the series. */
		"CREATE TEMP TABLE submissions (id INTEGER PRIMARY KEY, process_id INTEGER, "
		"context_id INTEGER, tid INTEGER, start_ns INTEGER, batch_bytes, error)",
		"INSERT INTO temp.submissions SELECT id, process_id, context_id, tid, start_ns, "
		"batch_bytes, error FROM main.submissions "
		"WHERE error = 0 AND process_id IN (SELECT process_id FROM launches)",
		"CREATE INDEX temp.submissions_by_time ON submissions (process_id, start_ns)",
		during_the_call,
		held_back,
		appended_to_a_ring,
		"DROP TABLE temp.submissions",
	};

	if (!xp_store_write_values(store, "SELECT EXISTS (SELECT 1 FROM launches)", NULL, 0))
		return;
	xp_store_write_all(store, steps);
}
