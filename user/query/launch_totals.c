/* SPDX-License-Identifier: MIT */
/* Fills a derived table in one pass. GROUP BY would sort all launches, and in memory. */
#include <sqlite3.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, bytes, hash) ((hash) = XXH32(key, bytes, 0))
#include <uthash.h>

#include "user/query/query.h"

#define KIND_BYTES 8

struct total {
	struct {
		int64_t process_id, kernel_id; /* kernel 0: none */
		char kind[KIND_BYTES];
	} key;
	uint64_t seen, sized, bytes, timed, gpu_ns;
	int64_t min_ns, max_ns;
	UT_hash_handle hh;
};

static bool add_launch(struct total **totals, sqlite3_stmt *row)
{
	struct total wanted = { .min_ns = INT64_MAX, .max_ns = INT64_MIN };
	const char *kind = (const char *)sqlite3_column_text(row, 2) ?: "";
	struct total *total;

	wanted.key.process_id = sqlite3_column_int64(row, 0);
	wanted.key.kernel_id = sqlite3_column_int64(row, 1);
	memcpy(wanted.key.kind, kind, strnlen(kind, KIND_BYTES - 1));
	HASH_FIND(hh, *totals, &wanted.key, sizeof(wanted.key), total);
	if (!total) {
		total = malloc(sizeof(*total));
		if (!total)
			return false;
		*total = wanted;
		HASH_ADD(hh, *totals, key, sizeof(total->key), total);
		if (!total->hh.tbl) {
			free(total);
			return false;
		}
	}
	total->seen++;
	total->sized += sqlite3_column_type(row, 3) != SQLITE_NULL;
	total->bytes += sqlite3_column_int64(row, 3);
	if (sqlite3_column_type(row, 4) != SQLITE_NULL) {
		int64_t ns = sqlite3_column_int64(row, 4);

		total->timed++;
		total->gpu_ns += ns;
		total->min_ns = MIN(total->min_ns, ns);
		total->max_ns = MAX(total->max_ns, ns);
	}
	return true;
}

static int insert(sqlite3_stmt *statement, const struct total *total)
{
	const struct xp_value values[] = {
		XP_INT(total->key.process_id),
		total->key.kernel_id ? XP_INT(total->key.kernel_id) : XP_NULL,
		XP_TEXT(total->key.kind),
		XP_INT(total->seen),
		total->sized ? XP_INT(total->bytes) : XP_NULL,
		XP_INT(total->timed),
		total->timed ? XP_INT(total->gpu_ns) : XP_NULL,
		total->timed ? XP_INT(total->min_ns) : XP_NULL,
		total->timed ? XP_INT(total->max_ns) : XP_NULL,
	};
	int status = xp_store_bind(statement, values, XP_COUNT_OF(values));

	if (!status)
		sqlite3_step(statement);
	return status ?: sqlite3_reset(statement);
}

int xp_fill_launch_totals(struct sqlite3 *db)
{
	struct total *totals = NULL, *next;
	sqlite3_stmt *statement = NULL;
	int status = sqlite3_prepare_v2(db,
					"SELECT process_id, kernel_id, kind, bytes, gpu_end_ns - "
					"gpu_start_ns FROM launches",
					-1, &statement, NULL);

	while (!status && sqlite3_step(statement) == SQLITE_ROW)
		status = add_launch(&totals, statement) ? SQLITE_OK : SQLITE_NOMEM;
	status = sqlite3_finalize(statement) ?: status;
	statement = NULL;
	if (!status)
		status = sqlite3_prepare_v2(
			db, "INSERT INTO launch_totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", -1,
			&statement, NULL);
	next = totals;
	HASH_CLEAR(hh, totals);
	while (next) {
		struct total *total = next;

		next = total->hh.next;
		status = status ?: insert(statement, total);
		free(total);
	}
	sqlite3_finalize(statement);
	return status;
}
