/* SPDX-License-Identifier: MIT */
/*
 * One row for each defect and place. The compiler makes several instructions of one access, so a
 * place is a source line, and an instruction only where there are no lines.
 */
#include "user/views/accesses.h"

#include <inttypes.h>
#include <string.h>

static const struct xp_column columns[] = {
	XP_KERNEL_COLUMNS(XP_SHOW_ALWAYS),
	{ "kind", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "count", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "space", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "access", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "pc", XP_COLUMN_OFFSET, XP_SHOW_ALWAYS, NULL },
	{ "file", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "line", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "work_item", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "other_access", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "other_pc", XP_COLUMN_OFFSET, XP_SHOW_ALWAYS, NULL },
	{ "other_file", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "other_line", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "other_work_item", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "address", XP_COLUMN_OFFSET, XP_SHOW_ALWAYS, NULL },
	{ "region", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "argument", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "region_offset", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "region_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, NULL },
	{ "launch", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	XP_PROCESS_COLUMNS,
	XP_PARTIAL_COLUMN,
	{ 0 },
};

/* With min(), SQLite takes the other columns from the row that has the minimum. */
#define GROUPED                                                                                   \
	"WITH placed AS ("                                                                        \
	"  SELECT f.*, iif(i.line > 0, i.source_id, NULL) AS source_id, "                         \
	"         iif(i.line > 0 AND i.source_id, i.line, NULL) AS line, "                        \
	"         iif(o.line > 0 AND kind = 'race', o.source_id, NULL) AS other_source_id, "      \
	"         iif(o.line > 0 AND kind = 'race' AND o.source_id, o.line, NULL) AS other_line " \
	"  FROM findings AS f LEFT JOIN instructions AS i USING (kernel_id, pc) "                 \
	"  LEFT JOIN instructions AS o ON o.kernel_id = f.kernel_id AND o.pc = other_pc), "       \
	"grouped AS ("                                                                            \
	"  SELECT *, min(launch_id * 4294967296 + pc), sum(count) AS total FROM placed "          \
	"  GROUP BY kernel_id, kind, space, access, other_access, source_id, other_source_id, "   \
	"           coalesce(line, -pc), iif(kind = 'race', coalesce(other_line, -other_pc), 0)) "

static const char sql[] = GROUPED
	"SELECT kernel, symbol, code, kind, total AS count, space, access, pc, line, work_item, "
	"       other_access, iif(kind = 'race', other_pc, NULL) AS other_pc, other_line, "
	"       other_work_item, address, region, argument, region_offset, region_bytes, "
	"       launch_id AS launch, pid, comm, container, "
	"       (SELECT path FROM sources WHERE id = source_id) AS file, "
	"       (SELECT path FROM sources WHERE id = other_source_id) AS other_file, "
	"       source_line(source_id, line) AS source, "
	"       source_line(other_source_id, other_line) AS other_source, " XP_PARTIAL_VALUE
	"FROM grouped JOIN chosen USING (kernel_id) JOIN processes ON processes.id = process_id "
	"ORDER BY rank, kind, file, line, pc, other_line, grouped.other_pc";

static const char *text(const struct xp_query *query, const char *prefix, const char *name)
{
	char whole[32];

	snprintf(whole, sizeof(whole), "%s%s", prefix, name);
	return xp_query_get_text(query, whole);
}

static void print_side(FILE *out, const struct xp_query *query, const char *side)
{
	const char *access = text(query, side, "access"), *who = text(query, side, "work_item");
	const char *source = text(query, side, "source");

	if (*text(query, side, "line"))
		xp_print_line(out, "  %s by %s at %s:%s", access, who, text(query, side, "file"),
			      text(query, side, "line"));
	else
		xp_print_line(out, "  %s by %s at offset 0x%lx", access, who,
			      strtoul(text(query, side, "pc"), NULL, 10));
	if (*source)
		xp_print_line(out, "      %s", source + strspn(source, " \t"));
}

static void print_finding(FILE *out, const struct xp_query *query)
{
	int64_t count = xp_query_get(query, "count").integer;
	const char *argument = text(query, "", "argument");

	xp_print_line(out, "%s: %s in %s memory, %" PRId64 " %s, first in launch %s",
		      text(query, "", "kernel"), text(query, "", "kind"), text(query, "", "space"),
		      count, count == 1 ? "time" : "times", text(query, "", "launch"));
	print_side(out, query, "");
	if (*text(query, "other_", "access"))
		print_side(out, query, "other_");
	if (*text(query, "", "region"))
		xp_print_line(out, "  at byte %s of the %s bytes of %s%s%s%s",
			      text(query, "region_", "offset"), text(query, "region_", "bytes"),
			      *argument ? "" : "the ", text(query, "", "region"),
			      *argument ? " " : "", argument);
}

static int print_text(const struct xp_view *view, struct xp_report *report, struct xp_error *error)
{
	struct xp_query query = xp_query_start(report, view->sql, NULL, 0);

	while (!ferror(report->out) && xp_query_next(&query)) {
		if (report->has_printed)
			fputc('\n', report->out);
		print_finding(report->out, &query);
		report->has_printed = true;
	}
	return xp_query_end(&query, error);
}

static const struct xp_view view = {
	.name = "findings",
	.summary = "races, accesses out of bounds and uninitialised reads",
	.tools = { "check" },
	.has_kernels = true,
	.notes_sql = XP_UNANALYSED_NOTES("check"),
	.print_text = print_text,
	.columns = columns,
	.sql = sql,
};
XP_VIEW(view);
