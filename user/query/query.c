/* SPDX-License-Identifier: MIT */
#include "user/query/query.h"

#include <assert.h>
#include <sqlite3.h>
#include <string.h>

int xp_report_open(struct xp_report *report, const char *path, struct xp_error *error)
{
	int err = xp_store_open(path, &report->store, error);

	if (err)
		return err;
	report->path = path;
	if (xp_add_sql_functions(report) ||
	    sqlite3_exec(xp_store_database(report->store), "PRAGMA temp_store = MEMORY", NULL, NULL,
			 NULL))
		return xp_store_fail(report->store, error);
	return xp_report_read_tools(report, error);
}

int xp_report_read_tools(struct xp_report *report, struct xp_error *error)
{
	struct xp_query query = xp_query_start(report, "SELECT max(tools) FROM recording", NULL, 0);
	int err;

	free(report->tools);
	report->tools = NULL;
	if (xp_query_next(&query))
		report->tools = strdup(xp_query_text(&query, 0));
	err = xp_query_end(&query, error);
	return err || report->tools ? err : xp_fail_memory(error);
}

void xp_report_close(struct xp_report *report)
{
	xp_forget_sources(report);
	xp_store_close(report->store);
	free(report->tools);
}

struct xp_query xp_query_start(struct xp_report *report, const char *sql,
			       const struct xp_value *values, size_t count)
{
	struct xp_query query = { .report = report, .status = xp_derive_tables(report, sql) };

	if (!query.status)
		query.status = sqlite3_prepare_v2(xp_store_database(report->store), sql, -1,
						  &query.statement, NULL);
	if (!query.status)
		query.status = xp_store_bind(query.statement, values, count);
	return query;
}

bool xp_query_next(struct xp_query *query)
{
	if (query->status == SQLITE_OK || query->status == SQLITE_ROW)
		query->status = sqlite3_step(query->statement);
	return query->status == SQLITE_ROW;
}

int xp_query_end(struct xp_query *query, struct xp_error *error)
{
	bool is_well = query->status == SQLITE_OK || query->status == SQLITE_ROW ||
		       query->status == SQLITE_DONE;
	int err = is_well ? 0 : xp_store_fail(query->report->store, error);

	sqlite3_finalize(query->statement);
	return err;
}

int xp_query_place(const struct xp_query *query, const char *name)
{
	/* SQL's names ignore case, so a recording's may differ in it. */
	for (int i = 0; i < sqlite3_column_count(query->statement); i++)
		if (!sqlite3_stricmp(sqlite3_column_name(query->statement, i), name))
			return i;
	assert(!query->statement);
	return -1;
}

struct xp_value xp_query_value(const struct xp_query *query, int place)
{
	switch (sqlite3_column_type(query->statement, place)) {
	case SQLITE_NULL:
		return XP_NULL;
	case SQLITE_INTEGER:
		return XP_INT(sqlite3_column_int64(query->statement, place));
	case SQLITE_FLOAT:
		return XP_REAL(sqlite3_column_double(query->statement, place));
	default:
		return XP_TEXT(xp_query_text(query, place));
	}
}

struct xp_value xp_query_get(const struct xp_query *query, const char *name)
{
	return xp_query_value(query, xp_query_place(query, name));
}

const char *xp_query_text(const struct xp_query *query, int place)
{
	const char *text = (const char *)sqlite3_column_text(query->statement, place);

	return text ? text : "";
}

const char *xp_query_get_text(const struct xp_query *query, const char *name)
{
	return xp_query_text(query, xp_query_place(query, name));
}

int xp_query_print(struct xp_query *query, enum xp_format format, const char *view,
		   const struct xp_column *columns, struct xp_error *error)
{
	struct xp_report *report = query->report;
	struct xp_table *table = xp_table_begin(report->out, format, view, columns);
	struct xp_value values[XP_TABLE_MAX_COLUMNS];
	int places[XP_TABLE_MAX_COLUMNS];
	size_t count = 0;

	for (; columns[count].name; count++)
		places[count] = xp_query_place(query, columns[count].name);
	while (!ferror(report->out) && xp_query_next(query)) {
		for (size_t i = 0; i < count; i++)
			values[i] = xp_query_value(query, places[i]);
		xp_table_row(table, values);
		report->has_printed = true;
	}
	return xp_table_end(table, xp_query_end(query, error), error);
}
