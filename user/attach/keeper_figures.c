/* SPDX-License-Identifier: MIT */
/* What a keeper takes out of its recording. */
#include <sqlite3.h>
#include <string.h>

#include "common/clock.h"
#include "user/attach/keeper.h"
#include "user/collect/modules.h"
#include "user/query/query.h"

static const char kernels_sql[] =
	"SELECT module_id, simd, instrumented, launches, counted_launches, "
	"       entries, instructions, lane_instructions, name, code, reason "
	"FROM process_kernels JOIN kernels ON id = kernel_id LEFT JOIN "
	"(SELECT kernel_id, sum(iif(block = 0, threads, 0)) AS entries, "
	"        sum(threads * size) AS instructions, sum(lanes * size) AS lane_instructions "
	" FROM block_counts JOIN (SELECT kernel_id, block, count(*) AS size FROM instructions "
	"                         WHERE kernel_id IN (SELECT kernel_id FROM block_counts) "
	"                         GROUP BY kernel_id, block) USING (kernel_id, block) "
	" GROUP BY kernel_id) USING (kernel_id)";

/* What the daemon has yet to be told. A launch may be in one summary, and its time in a later. */
static const char *const news_sql[] = {
	"CREATE TEMP TABLE news (kernel_id, kind, launches, bytes, gpu_ns)",
	("CREATE TEMP TRIGGER launched AFTER INSERT ON main.launches BEGIN "
	 "INSERT INTO news VALUES (new.kernel_id, new.kind, 1, new.bytes, NULL); END"),
	("CREATE TEMP TRIGGER timed AFTER UPDATE OF gpu_end_ns ON main.launches BEGIN "
	 "INSERT INTO news VALUES (new.kernel_id, new.kind, 0, NULL, "
	 "                         new.gpu_end_ns - new.gpu_start_ns); END"),
};

static const char launches_sql[] =
	"SELECT sum(launches), sum(bytes), count(gpu_ns), sum(gpu_ns), name, kind "
	"FROM news LEFT JOIN kernels ON kernels.id = kernel_id GROUP BY name, kind";

/* A record for each row: its first columns are the struct, all of 64 bits, and the rest are
 * strings. */
static int put_rows(struct xp_query *query, enum xp_keeper_record type, size_t struct_bytes,
		    struct xp_buffer *out, struct xp_error *error)
{
	while (xp_query_next(query)) {
		size_t start = xp_record_begin(out, type);
		int column = 0;

		for (; column < (int)(struct_bytes / sizeof(int64_t)); column++) {
			struct xp_value value = xp_query_value(query, column);

			xp_buffer_append(
				out, &(int64_t){ value.kind == XP_VALUE_INT ? value.integer : -1 },
				sizeof(int64_t));
		}
		for (; column < sqlite3_column_count(query->statement); column++)
			xp_record_put_string(out, xp_query_text(query, column));
		xp_record_end(out, start);
	}
	return xp_query_end(query, error);
}

int xp_keeper_summarise(struct xp_store *store, struct xp_buffer *out, struct xp_error *error)
{
	struct xp_report report = { .store = store };
	struct xp_query query = xp_query_start(&report, kernels_sql, NULL, 0);
	int err = put_rows(&query, XP_KEEPER_KERNEL, sizeof(struct xp_keeper_kernel), out, error);

	if (err)
		return err;
	query = xp_query_start(&report, launches_sql, NULL, 0);
	err = put_rows(&query, XP_KEEPER_LAUNCHES, sizeof(struct xp_keeper_launches), out, error);
	xp_store_write_values(store, "DELETE FROM news", NULL, 0);
	return err;
}

int xp_keeper_put_refusals(struct xp_store *store, struct xp_buffer *out, struct xp_error *error)
{
	struct xp_report report = { .store = store };
	struct xp_query query = xp_query_start(
		&report,
		"SELECT readable(name) || ' runs its own code: ' || max(reason) "
		"FROM process_kernels JOIN kernels ON id = kernel_id GROUP BY name "
		"HAVING NOT max(instrumented) AND max(reason) NOT GLOB 'not selected*'",
		NULL, 0);

	return put_rows(&query, XP_KEEPER_SAID, 0, out, error);
}

int xp_keeper_put_recording(struct xp_run *run, struct xp_buffer *out, struct xp_error *error)
{
	sqlite3_int64 bytes = 0;
	unsigned char *file;
	int err;

	xp_store_write(run->store, "UPDATE recording SET end_ns = ?, complete = ?",
		       XP_INT(xp_now_ns()), XP_INT(!run->is_cut));
	err = xp_store_commit(run->store, error);
	if (err)
		return err;
	file = sqlite3_serialize(xp_store_database(run->store), "main", &bytes, 0);
	if (!file)
		return xp_fail_memory(error);
	xp_record_put(out, XP_KEEPER_RECORDING, file, bytes);
	sqlite3_free(file);
	return 0;
}

int xp_keeper_put_binary(struct xp_run *run, const struct xp_keeper_request *request,
			 struct xp_buffer *out, struct xp_error *error)
{
	struct xp_report report = { .store = run->store };
	struct xp_query query;

	if (request->verb == XP_KEEPER_GIVE_PATCHED) {
		xp_array_for_each(module, &xp_collector_modules(run->collector)->all)
			if ((*module)->id == request->module_id)
				xp_record_put(out, XP_KEEPER_BINARY,
					      (*module)->description.rewritten.next,
					      (*module)->description.rewritten.left);
		return 0;
	}
	query = xp_query_start(&report, "SELECT binary FROM modules WHERE id = ?1",
			       &XP_INT(request->module_id), 1);
	if (xp_query_next(&query)) {
		const void *binary = sqlite3_column_blob(query.statement, 0);

		xp_record_put(out, XP_KEEPER_BINARY, binary,
			      sqlite3_column_bytes(query.statement, 0));
	}
	return xp_query_end(&query, error);
}

void xp_keeper_set_up(struct xp_store *store)
{
	/* 512 MiB, so that a copy fits into a reply. */
	xp_store_write_values(store, "PRAGMA max_page_count = 131072", NULL, 0);
	xp_store_write_all(store, news_sql);
}
