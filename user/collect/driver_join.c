// SPDX-License-Identifier: MIT
/*
 * Joins launches to submissions, many to many. No id passes from the API to the driver, so the join
 * goes by thread and time, and by what an engine can run. Refused submissions carry nothing.
 */
#include "user/collect/driver_events.h"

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

/*
 * OpenCL may hold a launch back until a flush, a wait or an event, on any thread, and then submits
 * all that it holds. That is the next submission, unless the launch had run before it, as a copy
 * by the CPU has.
 */
static const char held_back[] =
	"INSERT INTO launch_submissions SELECT * FROM (SELECT l.id, (SELECT s.id FROM " SUBMISSIONS
	"WHERE " COULD_CARRY
	"AND s.start_ns BETWEEN l.call_start_ns AND coalesce(l.gpu_start_ns, 1 << 62) "
	"ORDER BY s.start_ns LIMIT 1) AS carrier "
	"FROM launches l WHERE " HAS_NO_CARRIER ") WHERE carrier IS NOT NULL";

void xp_driver_join(struct xp_store *store)
{
	static const char *const steps[] = {
		"CREATE INDEX submissions_by_time ON submissions (process_id, start_ns)",
		during_the_call,
		held_back,
	};

	for (size_t i = 0; i < XP_COUNT_OF(steps); i++)
		xp_store_write_values(store, steps[i], NULL, 0);
}
