/* SPDX-License-Identifier: MIT */
/* Keeps the state from growing: besides what is alive, it holds a bounded part of the past. */
#include <sqlite3.h>

#include "user/daemon/state.h"
#include "user/query/query.h"
#include "user/store/trim.h"

#define MAX_ENDED_PROCESSES "4096"
#define MAX_ENDED_CONTEXTS "16384"
/* A launch needs its row until it has been timed. */
#define MAX_LAUNCHES "32768"
#define MAX_NOTES "4096"
/* Past this, only the binaries of running processes stay. */
#define ENDED_BINARIES_BYTES "(32 << 20)"

#define EXPIRED_CONTEXTS                                                                     \
	"process_id AND destroyed_ns < max(?1, coalesce((SELECT destroyed_ns FROM contexts " \
	"ORDER BY destroyed_ns DESC LIMIT 1 OFFSET " MAX_ENDED_CONTEXTS " - 1), 0))"

/* Each takes the time before which things expire. */
static const char *const marks[] = {
	/* One stays while a file that it has handed on is open. */
	("INSERT INTO temp.expired SELECT id FROM processes "
	 "WHERE ended_ns < max(?1, coalesce((SELECT ended_ns FROM processes ORDER BY ended_ns DESC "
	 "                                   LIMIT 1 OFFSET " MAX_ENDED_PROCESSES " - 1), 0)) "
	 "AND id NOT IN (SELECT id FROM kept_processes) "
	 "AND id NOT IN (SELECT process_id FROM clients WHERE closed_ns ISNULL) "
	 "AND id NOT IN (SELECT process_id FROM contexts WHERE destroyed_ns ISNULL)"),
	("UPDATE processes SET expired_contexts = expired_contexts + n "
	 "FROM (SELECT process_id, count(*) AS n FROM contexts WHERE " EXPIRED_CONTEXTS
	 "      GROUP BY process_id) WHERE id = process_id"),
	("UPDATE contexts SET process_id = 0 WHERE " EXPIRED_CONTEXTS
	 " OR process_id IN temp.expired"),
};

static const char *const sweeps[] = {
	/* The newest stays, without a process, or its id would be given again. */
	"DELETE FROM contexts WHERE process_id = 0 AND id < (SELECT max(id) FROM contexts)",
	("DELETE FROM clients WHERE closed_ns NOT NULL "
	 "AND id NOT IN (SELECT client FROM contexts)"),
	"DELETE FROM address_spaces WHERE destroyed_ns NOT NULL",
	XP_TRIM_TO_LAST("notes", MAX_NOTES),
	XP_TRIM_TO_LAST("gpu_faults", MAX_NOTES),
	XP_TRIM_TO_LAST("launches", MAX_LAUNCHES),
	"DELETE FROM ioctl_names WHERE kind = 'other'",
	/* A module that is no longer loaded has its id in the place of its hash. */
	("DELETE FROM modules WHERE hash = id "
	 "AND id NOT IN (SELECT module_id FROM kernels WHERE module_id NOT NULL)"),
	("UPDATE modules SET binary = NULL WHERE hash = id AND binary NOT NULL "
	 "AND (SELECT total(length(binary)) FROM modules) > " ENDED_BINARIES_BYTES),
};

/* What only processes kept there. */
static const char *const orphans[] = {
	"DELETE FROM processes WHERE id IN temp.expired",
	"DELETE FROM temp.reported WHERE process_id IN temp.expired",
	"DELETE FROM temp.expired",
	("DELETE FROM containers WHERE name NOT IN "
	 "(SELECT container FROM processes WHERE container NOT NULL)"),
	("DELETE FROM kernels WHERE id NOT IN (SELECT kernel_id FROM launch_sums) "
	 "AND id < (SELECT max(id) FROM kernels) "
	 "AND coalesce(module_id NOT IN (SELECT id FROM modules WHERE hash != id), 1)"),
};

/* The rows of `launches` leave by their age, so that no id is given twice. */
static void delete_rows(struct xp_store *store)
{
	struct xp_report report = { .store = store };
	struct xp_query query = xp_query_start(
		&report,
		"SELECT group_concat(format('DELETE FROM \"%w\" WHERE process_id IN temp.expired', "
		"                           t.name), ';') "
		"FROM sqlite_schema t, pragma_table_info(t.name) c "
		"WHERE t.rootpage AND t.name != 'launches' AND c.name = 'process_id'",
		NULL, 0);
	struct xp_error ignored;

	if (xp_query_next(&query))
		sqlite3_exec(xp_store_database(store), xp_query_text(&query, 0), NULL, NULL, NULL);
	xp_query_end(&query, &ignored);
}

void xp_state_expire(struct xp_run *run, int64_t before_ns)
{
	struct xp_store *store = run->store;
	int64_t last_id = 0;

	xp_store_write_values(
		store, "CREATE TEMP TABLE IF NOT EXISTS expired (id INTEGER PRIMARY KEY)", NULL, 0);
	for (size_t i = 0; i < XP_COUNT_OF(marks); i++)
		xp_store_write(store, marks[i], XP_INT(before_ns));
	for (int64_t id;
	     (id = xp_store_write(store, "SELECT min(id) FROM temp.expired WHERE id > ?",
				  XP_INT(last_id)));
	     last_id = id)
		xp_features_tell(run->options->features, expire, id);
	xp_store_write_all(store, sweeps);
	if (!last_id)
		return;
	delete_rows(store);
	xp_store_write_all(store, orphans);
}
