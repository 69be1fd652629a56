/* SPDX-License-Identifier: MIT */
/*
 * For each kernel and file, the lines that have instructions and a few around them. Assembly stands
 * under a line on request, or in its place when the recording lacks the source.
 */
#include "user/views/annotate.h"

#define CONTEXT_LINES 2
#define BLANK XP_TEXT("")

static const struct xp_column columns[] = {
	{ "instructions", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "share", XP_COLUMN_SHARE, XP_SHOW_ALWAYS, NULL },
	{ "lane_use", XP_COLUMN_SHARE, XP_SHOW_ALWAYS, NULL },
	{ "line", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "source", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ 0 },
};

/* The hottest file comes first. Each line's own row, with a NULL pc, precedes its instructions. */
static const char sql[] =
	"WITH placed AS MATERIALIZED ("
	"    SELECT *, sum(instructions) OVER (PARTITION BY source_id) AS file_instructions, "
	"           ?2 OR iif(line IS NULL, count(*) OVER () = 1, "
	"                     source_line(source_id, line) IS NULL) AS with_assembly "
	"    FROM line_totals WHERE kernel_id = ?1) "
	"SELECT * FROM ("
	"    SELECT file_instructions, source_id, file, line, NULL AS pc, NULL AS assembly, "
	"           instructions, share, lane_use FROM placed "
	"    UNION ALL "
	"    SELECT file_instructions, placed.source_id, file, placed.line, pc, assembly, threads, "
	"           1.0 * threads / kernel_instructions, 1.0 * lanes / threads / kernel_simd "
	"    FROM executed CROSS JOIN placed "
	"    ON placed.source_id IS executed.source_id AND placed.line IS executed.line "
	"    WHERE executed.kernel_id = ?1 AND with_assembly) "
	"ORDER BY line IS NULL, file_instructions DESC, source_id, line, pc";

struct listing {
	struct xp_report *report;
	struct xp_table *table;
	struct xp_buffer text;
	int64_t source_id;
	int64_t last_line; /* that was printed; 0 outside a file */
};

static void put_remark(struct listing *listing, struct xp_value line, const char *text)
{
	xp_table_row(listing->table,
		     (struct xp_value[]){ BLANK, BLANK, BLANK, line, XP_TEXT(text) });
}

static void put_counts(struct listing *listing, const struct xp_query *row, struct xp_value line,
		       const char *text)
{
	xp_table_row(listing->table,
		     (struct xp_value[]){ xp_query_get(row, "instructions"),
					  xp_query_get(row, "share"), xp_query_get(row, "lane_use"),
					  line, XP_TEXT(text) });
}

/* Prints the lines from `first` to `last` that the source has and that were not printed yet. */
static void put_context(struct listing *listing, int64_t first, int64_t last)
{
	/* A gap of one line is no shorter than the line. */
	first -= listing->last_line && first == listing->last_line + 2;
	for (int64_t line = MAX(first, listing->last_line + 1); line <= last; line++) {
		const char *text = xp_report_source_line(listing->report, listing->source_id, line);

		if (!text)
			return;
		if (listing->last_line && line > listing->last_line + 1)
			put_remark(listing, XP_TEXT("..."), "");
		put_remark(listing, XP_INT(line), text);
		listing->last_line = line;
	}
}

static void leave_file(struct listing *listing)
{
	if (listing->last_line)
		put_context(listing, 0, listing->last_line + CONTEXT_LINES);
	listing->last_line = 0;
}

static void enter_file(struct listing *listing, const struct xp_query *row, int64_t source_id)
{
	bool has_text = xp_report_source_line(listing->report, source_id, 1);

	leave_file(listing);
	listing->source_id = source_id;
	listing->text.count = 0;
	xp_buffer_printf(&listing->text, "--- %s%s", xp_query_get_text(row, "file"),
			 has_text ? "" : " (not found while recording)");
	put_remark(listing, BLANK, listing->text.items);
}

static void put_line(struct listing *listing, const struct xp_query *row)
{
	int64_t source_id = xp_query_get(row, "source_id").integer;
	int64_t line = (uint32_t)xp_query_get(row, "line").integer;
	const char *text;

	if (!line) {
		leave_file(listing);
		put_counts(listing, row, BLANK, "--- without a source line");
		return;
	}
	if (!listing->last_line || source_id != listing->source_id)
		enter_file(listing, row, source_id);
	else
		put_context(listing, 0, MIN(listing->last_line + CONTEXT_LINES, line - 1));
	put_context(listing, line - CONTEXT_LINES, line - 1);
	text = xp_report_source_line(listing->report, source_id, line);
	put_counts(listing, row, XP_INT(line), text ? text : "");
	listing->last_line = line;
}

static void put_instruction(struct listing *listing, const struct xp_query *row)
{
	listing->text.count = 0;
	xp_buffer_printf(&listing->text, "  | ");
	xp_format_value(&listing->text, XP_COLUMN_OFFSET, xp_query_get(row, "pc"));
	xp_buffer_printf(&listing->text, "  %s", xp_query_get_text(row, "assembly"));
	put_counts(listing, row, BLANK, listing->text.items);
}

static int print_kernel(struct xp_report *report, struct xp_value kernel_id, struct xp_error *error)
{
	struct xp_value arguments[] = { kernel_id, XP_INT(report->with_assembly) };
	struct xp_query query = xp_query_start(report, sql, arguments, XP_COUNT_OF(arguments));
	struct listing listing = {
		.report = report,
		.table = xp_table_begin(report->out, XP_FORMAT_TEXT, NULL, columns),
	};
	int err;

	while (xp_query_next(&query))
		if (xp_query_get(&query, "pc").kind == XP_VALUE_NULL)
			put_line(&listing, &query);
		else
			put_instruction(&listing, &query);
	err = xp_query_end(&query, error);
	leave_file(&listing);
	if (!err && listing.text.failed)
		err = xp_fail_memory(error);
	xp_buffer_free(&listing.text);
	return xp_table_end(listing.table, err, error);
}

int xp_print_annotated_source(const struct xp_view *view, struct xp_report *report,
			      struct xp_error *error)
{
	struct xp_query kernels = xp_query_start(
		report, "SELECT kernel_id, title FROM line_totals GROUP BY rank ORDER BY rank",
		NULL, 0);
	int err = 0, ended;

	(void)view;
	while (!err && xp_query_next(&kernels)) {
		if (report->has_printed)
			fputc('\n', report->out);
		xp_print_line(report->out, "%s", xp_query_text(&kernels, 1));
		report->has_printed = true;
		err = print_kernel(report, xp_query_value(&kernels, 0), error);
	}
	ended = xp_query_end(&kernels, error);
	return err ? err : ended;
}
