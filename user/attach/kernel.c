/* SPDX-License-Identifier: MIT */
/*
 * xeprobe kernel: the kernels that the daemon's processes have launched, and their code. The daemon
 * knows only symbols. The client demangles and matches them, since a program chooses what that
 * costs.
 */
#include <sqlite3.h>
#include <string.h>

#include "common/file.h"
#include "common/worker.h"
#include "decoder/names.h"
#include "user/attach/answer.h"
#include "user/attach/keepers.h"
#include "user/binary/listing.h"
#include "user/objects/client.h"

/* `use` says whether text shows the details. */
/* clang-format off */
#define COLUMNS(use) \
	{ "pid", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL }, \
	{ "comm", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL }, \
	{ "container", XP_COLUMN_NAME, XP_SHOW_IF_SET, NULL }, \
	{ "kernel", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL }, \
	{ "symbol", XP_COLUMN_TEXT, use, NULL }, \
	{ "code", XP_COLUMN_TEXT, use, NULL }, \
	{ "simd", XP_COLUMN_ID, XP_SHOW_IF_SET, NULL }, \
	{ "launches", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL }, \
	{ "timed_launches", XP_COLUMN_COUNT, use, "timed" }, \
	{ "gpu_ns", XP_COLUMN_DURATION, XP_SHOW_IF_SET, "gpu time" }, \
	{ "simulated", XP_COLUMN_BOOL, use, NULL }, \
	{ "instrumented", XP_COLUMN_BOOL, XP_SHOW_ALWAYS, NULL }, \
	{ "counted_launches", XP_COLUMN_COUNT, XP_SHOW_IF_SET, "counted" }, \
	{ "threads", XP_COLUMN_COUNT, use, NULL }, \
	{ "instructions", XP_COLUMN_COUNT, XP_SHOW_IF_SET, NULL }, \
	{ "lane_instructions", XP_COLUMN_COUNT, use, "in lanes" }, \
	{ "reason", XP_COLUMN_TEXT, XP_SHOW_IF_SET, NULL }
/* clang-format on */

static const struct xp_column list_columns[] = { COLUMNS(XP_SHOW_IN_DATA), { 0 } };
static const struct xp_column show_columns[] = { COLUMNS(XP_SHOW_IF_SET), { 0 } };

enum {
	KERNEL = 3,
	SYMBOL,
	COLUMN_COUNT = XP_COUNT_OF(list_columns) - 1
};

/* ?1: the id of a process, or 0. */
#define SUMS                                                   \
	"launch_sums JOIN visible ON visible.id = process_id " \
	"JOIN kernels ON kernels.id = kernel_id WHERE ?1 IN (0, process_id) AND launches "

/* clang-format off */
static const char sql[] =
	"SELECT *, NULL AS kernel, name AS symbol, coalesce(own_code, their_code) AS code, "
	"       coalesce(own_simd, their_simd) AS simd, coalesce(is_patched, 0) AS instrumented, "
	        XP_IS_SIMULATED("sums.process_id") " AS simulated "
	"FROM (SELECT process_id, pid, comm, container, name, sum(launches) AS launches, "
	"             sum(timed_launches) AS timed_launches, sum(gpu_ns) AS gpu_ns, "
	"             group_concat(DISTINCT code) AS own_code, max(simd) AS own_simd "
	"      FROM " SUMS "GROUP BY process_id, name) AS sums "
	"LEFT JOIN (SELECT process_id, name, max(instrumented) AS is_patched, "
	"                  max(reason) AS reason, sum(counted_launches) AS counted_launches, "
	"                  sum(threads) AS threads, sum(instructions) AS instructions, "
	"                  sum(lane_instructions) AS lane_instructions, "
	"                  group_concat(DISTINCT code) AS their_code, max(simd) AS their_simd "
	"           FROM attached_kernels GROUP BY process_id, name) USING (process_id, name) "
	"ORDER BY pid, process_id, name";
/* clang-format on */

static int send_records(struct xp_call *call, struct xp_buffer *records, struct xp_error *error)
{
	int err = records->failed ? xp_fail_memory(error) : 0;

	if (!err && records->count)
		fwrite(records->items, 1, records->count, call->out);
	xp_buffer_free(records);
	return err;
}

static int give_rows(struct xp_call *call, enum xp_keeper_verb verb, struct xp_error *error)
{
	struct xp_report report = { .store = call->run->store };
	struct xp_value row[COLUMN_COUNT], id = XP_INT(0);
	struct xp_buffer records = { 0 };
	struct xp_query query;
	int err = xp_keepers_consult(call, verb, NULL, &id.integer, error);

	if (err)
		return err;
	query = xp_query_start(&report, sql, &id, 1);
	while (xp_query_next(&query)) {
		for (size_t i = 0; i < COLUMN_COUNT; i++)
			row[i] = xp_query_get(&query, list_columns[i].name);
		xp_row_put(row, COLUMN_COUNT, &records);
	}
	err = send_records(call, &records, error);
	return xp_query_end(&query, error) ?: err;
}

static int answer_rows(struct xp_call *call, struct xp_error *error)
{
	return give_rows(call, XP_KEEPER_REFRESH, error);
}

/* The next that the keyword `name` lets through. */
static bool next_row(const struct xp_question *question, struct xp_reader *stream,
		     struct xp_value *row)
{
	while (xp_row_next(stream, row, COLUMN_COUNT))
		if (row[SYMBOL].text &&
		    xp_name_matches(xp_question_text(question, "name"), row[SYMBOL].text))
			return true;
	return false;
}

/* The one kernel that is meant. Its symbol points into `answer`. */
static int choose(const struct xp_question *question, const struct xp_buffer *answer,
		  const char **symbol, struct xp_error *error)
{
	struct xp_reader stream = { .next = answer->items, .left = answer->count };
	const char *glob = xp_question_text(question, "name");
	pid_t pid = xp_question_number(question, "pid");
	struct xp_value row[COLUMN_COUNT];
	size_t count = 0;

	for (; next_row(question, &stream, row); count++)
		*symbol = row[SYMBOL].text;
	if (!count)
		return xp_fail(error, ESRCH, "process %d has not been seen to launch a kernel%s%s",
			       pid, glob ? " like " : "", glob ?: "");
	if (count > 1)
		return xp_fail(error, EINVAL,
			       "%zu kernels of process %d are meant; choose one with name GLOB",
			       count, pid);
	return 0;
}

static int print_rows(const struct xp_question *question, const struct xp_buffer *answer, FILE *out,
		      struct xp_error *error)
{
	struct xp_reader stream = { .next = answer->items, .left = answer->count };
	struct xp_value row[COLUMN_COUNT];
	struct xp_table *table;
	const char *symbol;
	int err = 0;

	if (question->verb->has_one_row)
		err = choose(question, answer, &symbol, error);
	if (err)
		return err;
	table = xp_table_begin(out, xp_question_format(question), "kernel",
			       question->verb->columns);
	while (!err && next_row(question, &stream, row)) {
		XP_AUTO_FREE char *name = xp_readable_name(row[SYMBOL].text);

		row[KERNEL] = XP_TEXT(name);
		xp_table_row(table, row);
		err = name ? 0 : xp_fail_memory(error);
	}
	return xp_table_end(table, err, error);
}

static const struct xp_verb list = {
	.object = "kernel",
	.name = "list",
	.summary = "those that were launched",
	.keywords = (const struct xp_keyword[]){ XP_PID_KEYWORD(0), { "name", "GLOB", 0 }, { 0 } },
	.columns = list_columns,
	.answer = answer_rows,
	.print = print_rows,
};
XP_VERB(list);

static const struct xp_verb show = {
	.object = "kernel",
	.name = "show",
	.summary = "all that is known of one",
	.keywords = (const struct xp_keyword[]){ XP_PID_KEYWORD(XP_KEYWORD_REQUIRED),
						 { "name", "GLOB", 0 },
						 { 0 } },
	.columns = show_columns,
	.has_one_row = true,
	.answer = answer_rows,
	.print = print_rows,
};
XP_VERB(show);

static int give_own_module(struct xp_call *call, struct xp_value id, struct xp_value symbol,
			   struct xp_error *error)
{
	struct xp_report report = { .store = call->run->store };
	struct xp_value values[] = { id, symbol };
	struct xp_query query =
		xp_query_start(&report,
			       "SELECT binary FROM modules WHERE binary NOT NULL "
			       "AND id = (SELECT max(module_id) FROM " SUMS "AND name = ?2)",
			       values, XP_COUNT_OF(values));
	struct xp_buffer record = { 0 };
	int err;

	if (xp_query_next(&query)) {
		const void *binary = sqlite3_column_blob(query.statement, 0);

		xp_record_put(&record, XP_KEEPER_BINARY, binary,
			      sqlite3_column_bytes(query.statement, 0));
		err = send_records(call, &record, error);
	} else {
		err = xp_fail(error, ESRCH, "no agent has sent the code of that kernel");
	}
	return xp_query_end(&query, error) ?: err;
}

static int ask_for_module(struct xp_call *call, int64_t id, struct xp_error *error)
{
	bool is_patched = xp_question_text(&call->question, "instrumented");
	struct xp_value symbol = XP_TEXT(call->question.payload.items);
	int64_t module_id =
		xp_store_write(call->run->store,
			       "SELECT max(module_id) FROM attached_kernels "
			       "WHERE process_id = ? AND name = ? AND instrumented >= ?",
			       XP_INT(id), symbol, XP_INT(is_patched));
	struct xp_keeper_request request = { is_patched ? XP_KEEPER_GIVE_PATCHED
							: XP_KEEPER_GIVE_ORIGINAL,
					     (int32_t)module_id };

	if (module_id)
		return xp_keepers_ask(call, id, request, error);
	if (is_patched)
		return xp_fail(error, ESRCH, "that kernel is not instrumented");
	return give_own_module(call, XP_INT(id), symbol, error);
}

/* It is asked twice: for the rows, and then with the chosen symbol as the payload. */
static int answer_dump(struct xp_call *call, struct xp_error *error)
{
	int64_t id;
	int err;

	if (!call->question.payload.count)
		return give_rows(call, XP_KEEPER_SUMMARISE, error);
	err = xp_call_process(call, xp_question_number(&call->question, "pid"), XP_TO_SEE, &id,
			      error);
	if (!err && !call->tries)
		err = ask_for_module(call, id, error);
	return err ?: xp_keepers_await(call, call->out);
}

static int check_dump(const struct xp_question *question, struct xp_error *error)
{
	if (xp_question_text(question, "original") && xp_question_text(question, "instrumented"))
		return xp_fail(error, EINVAL, "give either original or instrumented");
	return 0;
}

static int prepare_dump(struct xp_question *question, struct xp_error *error)
{
	struct xp_buffer rows = { 0 };
	const char *symbol = "";
	int err = xp_question_ask(question, &rows, error);

	err = err ?: choose(question, &rows, &symbol, error);
	xp_buffer_append(&question->payload, symbol, strlen(symbol) + 1);
	xp_buffer_free(&rows);
	return err;
}

static int print_dump(const struct xp_question *question, const struct xp_buffer *answer, FILE *out,
		      struct xp_error *error)
{
	struct xp_reader binary = xp_answer_find(answer, XP_KEEPER_BINARY);
	const char *path = xp_question_text(question, "file");
	int err = xp_answer_walk(question, answer, NULL, NULL, out, error);
	struct xp_buffer name = { 0 };
	struct xp_zebin *zebin = NULL;

	if (err)
		return err;
	if (path)
		return xp_write_new_file(path, binary.next, binary.left, error)
			       ? -EIO
			       : xp_print_no_rows(question, out, error);
	xp_buffer_printf(&name, "%s%s", question->payload.items,
			 xp_question_text(question, "instrumented") ? XP_TWIN_SUFFIX : "");
	err = name.failed ? xp_fail_memory(error)
			  : xp_zebin_open(binary.next, binary.left, &zebin, error);
	err = err
		      ?: xp_listing_print(&xp_listing_assembly, zebin, name.items, question->format,
					  out, error);
	xp_zebin_close(zebin);
	xp_buffer_free(&name);
	return err;
}

static const struct xp_verb dump = {
	.object = "kernel",
	.name = "dump",
	.summary = "its assembly, or its module to a new file",
	.keywords = (const struct xp_keyword[]){ XP_PID_KEYWORD(XP_KEYWORD_REQUIRED),
						 { "name", "GLOB", 0 },
						 { "original", NULL, 0 },
						 { "instrumented", NULL, 0 },
						 { "file", "FILE", 0 },
						 { 0 } },
	.check = check_dump,
	.prepare = prepare_dump,
	.answer = answer_dump,
	.print = print_dump,
};
XP_VERB(dump);

XP_OBJECT(kernel, "show the kernels of running processes, and their code");
