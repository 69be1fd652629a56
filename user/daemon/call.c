/* SPDX-License-Identifier: MIT */
#include "user/daemon/call.h"

#include "user/query/query.h"

static int64_t find_process(struct xp_store *store, pid_t pid)
{
	return xp_store_write(
		store, "SELECT id FROM visible WHERE pid = ? ORDER BY start_ticks DESC LIMIT 1",
		XP_INT(pid));
}

int xp_call_process(struct xp_call *call, pid_t pid, enum xp_access access, int64_t *id,
		    struct xp_error *error)
{
	struct xp_store *store = call->run->store;
	bool is_running;

	if (access == XP_TO_CHANGE)
		xp_owners_add_process(store, pid, &call->caller);
	*id = find_process(store, pid);
	is_running = *id && xp_owners_review_process(store, *id);
	if (!*id || find_process(store, pid) != *id)
		return xp_fail(error, ESRCH, "the daemon knows no process %d%s", pid,
			       call->caller.is_admin ? "" : " of yours");
	if (access == XP_TO_CHANGE && !is_running)
		return xp_fail(error, ESRCH, "process %d has ended", pid);
	return 0;
}

int xp_call_table_values(struct xp_call *call, struct xp_error *error, const char *sql,
			 const struct xp_value *values, size_t count)
{
	const struct xp_verb *verb = call->question.verb;
	struct xp_report report = { .out = call->out, .store = call->run->store };
	struct xp_query query = xp_query_start(&report, sql, values, count);

	return xp_query_print(&query, xp_question_format(&call->question), verb->object,
			      verb->columns, error);
}
