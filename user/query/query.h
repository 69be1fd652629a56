/* SPDX-License-Identifier: MIT */
/* Queries on a recording. They may use the tables of derived.c and the functions of functions.c. */
#pragma once

#include "user/output/source.h"
#include "user/output/table.h"
#include "user/store/store.h"

/* The caller fills in the first part, and zeroes the rest. */
struct xp_report {
	FILE *out;
	FILE *aside; /* for notes that must stay out of JSON and CSV */
	enum xp_format format;
	const char *kernel_glob; /* NULL: all */
	bool with_assembly;

	const char *path;
	struct xp_store *store;
	char *tools;
	uint32_t derived; /* a bit for each derived table that has been made */
	struct xp_cached_source *sources;
	bool has_printed;
};

/* Close the report even if this fails. */
int xp_report_open(struct xp_report *report, const char *path, struct xp_error *error);
void xp_report_close(struct xp_report *report);

/* A line of a source file that the recording holds, or NULL. */
const char *xp_report_source_line(struct xp_report *report, int64_t source_id, int64_t line);

/* The values of XP_INSTRUCTION_COLUMNS, in a query that groups `executed` joined to `chosen`. */
#define XP_INSTRUCTION_SUMS                                               \
	"sum(threads) AS instructions, sum(lanes) AS lane_instructions, " \
	"1.0 * sum(threads) / kernel_instructions AS share, "             \
	"1.0 * sum(lanes) / sum(threads) / kernel_simd AS lane_use "

/* After a failure a query yields no more rows, and xp_query_end() reports the cause. */
struct xp_query {
	struct xp_report *report;
	struct sqlite3_stmt *statement;
	int status; /* SQLite's */
};

/* `values` are ?1, ?2, ... and must outlive the query. */
struct xp_query xp_query_start(struct xp_report *report, const char *sql,
			       const struct xp_value *values, size_t count);
bool xp_query_next(struct xp_query *query);
int xp_query_end(struct xp_query *query, struct xp_error *error);

/* Prints the rows on the report's `out`, and ends the query. Columns are found by name. */
int xp_query_print(struct xp_query *query, enum xp_format format, const char *view,
		   const struct xp_column *columns, struct xp_error *error);

/* Where the result has the column `name`, which it must have. */
int xp_query_place(const struct xp_query *query, const char *name);

/* Text lasts until the next row. */
struct xp_value xp_query_value(const struct xp_query *query, int place);
struct xp_value xp_query_get(const struct xp_query *query, const char *name);

/* "" for NULL. */
const char *xp_query_text(const struct xp_query *query, int place);
const char *xp_query_get_text(const struct xp_query *query, const char *name);

/* Tells recorded() what the table `recording` now says. */
int xp_report_read_tools(struct xp_report *report, struct xp_error *error);

/* For query.c and merge.c. Those that can fail return SQLite's status. */
int xp_derive_tables(struct xp_report *report, const char *sql);
int xp_fill_launch_totals(struct sqlite3 *db);
int xp_add_sql_functions(struct xp_report *report);
void xp_forget_sources(struct xp_report *report);
