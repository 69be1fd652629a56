/* SPDX-License-Identifier: MIT */
/* What a bare `xeprobe report` shows: one screen as text, and one row of totals otherwise. */
#include <string.h>

#include "user/output/escape.h"
#include "user/views/totals.h"
#include "user/views/verdict.h"

static const struct xp_column columns[] = {
	{ "command", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "exit_status", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "duration_ns", XP_COLUMN_DURATION, XP_SHOW_ALWAYS, NULL },
	{ "tools", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "devices", XP_COLUMN_LIST, XP_SHOW_ALWAYS, NULL },
	{ "simulated", XP_COLUMN_BOOL, XP_SHOW_ALWAYS, NULL },
	{ "complete", XP_COLUMN_BOOL, XP_SHOW_ALWAYS, NULL },
	{ "lost_events", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "processes", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "kernels", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "uninstrumented_kernels", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "launches", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "gpu_ns", XP_COLUMN_DURATION, XP_SHOW_ALWAYS, NULL },
	{ "threads", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "instructions", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "lane_instructions", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "top_kernel", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "copies", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "copied_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, NULL },
	{ "ioctls", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "contexts", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "submissions", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "estimated", XP_COLUMN_BOOL, XP_SHOW_IN_DATA, NULL },
	{ "target", XP_COLUMN_TEXT, XP_SHOW_IN_DATA, NULL },
	{ "verdict", XP_COLUMN_TEXT, XP_SHOW_IN_DATA, NULL },
	{ "advice", XP_COLUMN_LIST, XP_SHOW_IN_DATA, NULL },
	{ "compute_ns", XP_COLUMN_DURATION, XP_SHOW_IN_DATA, NULL },
	{ "transfer_ns", XP_COLUMN_DURATION, XP_SHOW_IN_DATA, NULL },
	{ "cpu_ns", XP_COLUMN_DURATION, XP_SHOW_IN_DATA, NULL },
	{ "setup_ns", XP_COLUMN_DURATION, XP_SHOW_IN_DATA, NULL },
	{ "wait_ns", XP_COLUMN_DURATION, XP_SHOW_IN_DATA, NULL },
	{ 0 },
};

static const char sql[] =
	"SELECT command, exit_status, end_ns - start_ns AS duration_ns, tools, placement, "
	"       simulated, coalesce(complete, 0) AS complete, lost_events, target, "
	"       sums.*, driver_totals.*, verdicts.*, "
	"       (SELECT coalesce(group_concat(format('%s (%s, %s)', coalesce(nullif(name, ''), "
	"                        format('Intel GPU %04x', pci_id)), driver, node), char(10)), '') "
	"        FROM devices) AS devices, "
	"       (SELECT count(*) FROM processes) AS processes, "
	"       (SELECT kernel FROM kernel_totals GROUP BY kernel_id "
	"        ORDER BY sum(gpu_ns) DESC, sum(instructions) DESC) AS top_kernel, "
	"       CASE WHEN has_agents THEN coalesce(copy.copies, 0) END AS copies, "
	"       CASE WHEN has_agents THEN iif(copy.copies, copy.bytes, 0) END AS copied_bytes "
	"FROM run_facts LEFT JOIN recording LEFT JOIN verdicts "
	"LEFT JOIN (SELECT count(DISTINCT kernel_id) AS kernels, "
	"                  count(DISTINCT iif(instrumented, NULL, kernel_id)) "
	"                      AS uninstrumented_kernels, "
	"                  coalesce(sum(launches), 0) AS launches, sum(gpu_ns) AS gpu_ns, "
	"                  sum(threads) AS threads, sum(instructions) AS instructions, "
	"                  sum(lane_instructions) AS lane_instructions, "
	"                  max(estimated) AS estimated "
	"           FROM kernel_totals) AS sums ON has_launches "
	"LEFT JOIN (SELECT coalesce(sum(calls), 0) AS ioctls, sum(errors) AS errors, "
	"                  (SELECT count(*) FROM contexts) AS contexts, "
	"                  (SELECT count(*) FROM submissions) AS submissions "
	"           FROM ioctls) AS driver_totals ON recorded('driver') "
	"JOIN (SELECT sum(seen) AS copies, sum(bytes) AS bytes FROM launch_totals "
	"      WHERE kind = 'copy') AS copy";

static const struct xp_column kernel_columns[] = {
	{ "title", XP_COLUMN_TEXT, XP_SHOW_AS_TITLE, NULL },
	{ "kernel", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL },
	{ "variant", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, "code" },
	{ "launches", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "gpu_ns", XP_COLUMN_DURATION, XP_SHOW_IF_SET, "gpu time" },
	{ "gpu_share", XP_COLUMN_SHARE, XP_SHOW_IF_SET, "share" },
	{ "instructions", XP_COLUMN_COUNT, XP_SHOW_IF_SET, NULL },
	{ "lane_use", XP_COLUMN_SHARE, XP_SHOW_IF_SET, NULL },
	{ "counts", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, NULL },
	{ 0 },
};

static const char kernels_sql[] =
	"SELECT iif(count(*) OVER () <= 6, 'Kernels', "
	"           format('Top 6 of %,d kernels', count(*) OVER ())) AS title, "
	"       kernel, variant, sum(launches) AS launches, sum(gpu_ns) AS gpu_ns, "
	"       1.0 * sum(gpu_ns) / sum(sum(gpu_ns)) OVER () AS gpu_share, "
	"       sum(instructions) AS instructions, "
	"       iif(max(estimated), 'estimated', NULL) AS counts, "
	"       1.0 * sum(lane_instructions) / sum(instructions) / kernel_simd AS lane_use "
	"FROM kernel_totals GROUP BY kernel_id "
	"ORDER BY sum(gpu_ns) DESC, sum(instructions) DESC, kernel LIMIT 6";

static const struct xp_column line_columns[] = {
	{ "title", XP_COLUMN_TEXT, XP_SHOW_AS_TITLE, NULL },
	{ "place", XP_COLUMN_NAME, XP_SHOW_ALWAYS, "line" },
	{ "share", XP_COLUMN_SHARE, XP_SHOW_ALWAYS, "instructions" },
	{ "lane_use", XP_COLUMN_SHARE, XP_SHOW_ALWAYS, NULL },
	{ "source", XP_COLUMN_TEXT, XP_SHOW_IF_SET, NULL },
	{ 0 },
};

static const char lines_sql[] =
	"SELECT 'Hottest lines' AS title, base_name(file) || ':' || line AS place, "
	"       1.0 * sum(instructions) / (SELECT sum(instructions) FROM line_totals) AS share, "
	"       sum(lane_use * instructions) / sum(instructions) AS lane_use, "
	"       substr(source, 1, 60) || iif(length(source) > 60, '...', '') AS source "
	"FROM (SELECT *, trim(source_line(source_id, line), ' ' || char(9)) AS source "
	"      FROM line_totals) "
	"WHERE line NOT NULL AND instructions GROUP BY source_id, line "
	"ORDER BY sum(instructions) DESC, file, line LIMIT 5";

static const struct xp_column copy_columns[] = {
	{ "title", XP_COLUMN_TEXT, XP_SHOW_AS_TITLE, NULL },
	{ "kind", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "count", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, NULL },
	{ "gpu_ns", XP_COLUMN_DURATION, XP_SHOW_IF_SET, "gpu time" },
	{ 0 },
};

static const char copies_sql[] =
	"SELECT 'Transfers' AS title, kind, sum(seen) AS count, sum(bytes) AS bytes, "
	"       sum(gpu_ns) AS gpu_ns "
	"FROM launch_totals WHERE kind != 'kernel' GROUP BY kind";

static const struct xp_column defect_columns[] = {
	{ "title", XP_COLUMN_TEXT, XP_SHOW_AS_TITLE, NULL },
	{ "kind", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "count", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "kernels", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL },
	{ 0 },
};

/* Of a group of rows with a kernel each. */
#define SOME_KERNELS                                                           \
	"format(iif(count(DISTINCT kernel_id) = 1, '%s', '%s and %,d more'), " \
	"       min(kernel), count(DISTINCT kernel_id) - 1) AS kernels "

static const char defects_sql[] =
	"SELECT 'Defects that check found' AS title, kind, sum(count) AS count, " SOME_KERNELS
	"FROM findings JOIN chosen USING (kernel_id) GROUP BY kind";

static const struct xp_column gap_columns[] = {
	{ "title", XP_COLUMN_TEXT, XP_SHOW_AS_TITLE, NULL },
	{ "kernels", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL },
	{ "reason", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ 0 },
};

static const char gaps_sql[] =
	"SELECT iif(count(*) OVER () <= 3, 'Missing counts', "
	"           format('Missing counts (3 of %,d reasons)', count(*) OVER ())) AS title, "
	"       reason, " SOME_KERNELS
	"FROM kernel_totals WHERE reason NOT NULL AND recorded('count') "
	"GROUP BY reason ORDER BY sum(gpu_ns) DESC, reason LIMIT 3";

static const struct xp_column process_columns[] = {
	{ "title", XP_COLUMN_TEXT, XP_SHOW_AS_TITLE, NULL },   XP_PROCESS_COLUMNS,
	{ "launches", XP_COLUMN_COUNT, XP_SHOW_IF_SET, NULL }, XP_DRIVER_TOTAL_COLUMNS,
	{ "agent", XP_COLUMN_BOOL, XP_SHOW_IF_SET, NULL },     { 0 },
};

static const char processes_sql[] =
	"SELECT iif(count(*) OVER () <= 6, 'Processes', "
	"           format('Top 6 of %,d processes', count(*) OVER ())) AS title, process_totals.* "
	"FROM process_totals JOIN run_facts WHERE aimed_at NOT NULL "
	"ORDER BY engine_ns DESC, ioctls DESC, pid LIMIT 6";

static const struct {
	const struct xp_column *columns;
	const char *sql;
} sections[] = {
	{ defect_columns, defects_sql }, { process_columns, processes_sql },
	{ kernel_columns, kernels_sql }, { line_columns, lines_sql },
	{ copy_columns, copies_sql },	 { gap_columns, gaps_sql },
};

static const struct xp_column head_columns[] = {
	{ "command", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, NULL },
	{ "target", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, NULL },
	{ "result", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, NULL },
	{ "device", XP_COLUMN_LIST, XP_SHOW_IN_TEXT, NULL },
	{ "tools", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, NULL },
	{ "driver", XP_COLUMN_TEXT, XP_SHOW_IN_TEXT, NULL },
	{ "health", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "notes", XP_COLUMN_LIST, XP_SHOW_IF_SET, NULL },
	{ 0 },
};

/* The view's own query follows it. */
static const char head_sql[] =
	"SELECT command, target, tools || coalesce(' (' || placement || ' placement)', '') "
	"       || CASE WHEN gpu_ns AND instructions THEN '; GPU times include the counting' "
	"               WHEN gpu_ns AND kernels > uninstrumented_kernels "
	"               THEN '; GPU times include the instrumentation' ELSE '' END AS tools, "
	"       CASE WHEN duration_ns + exit_status NOT NULL "
	"       THEN format('exit status %d after %.2f s', exit_status, duration_ns / 1e9) "
	"            || iif(processes > 1, format(', %,d processes', processes), '') "
	"       WHEN duration_ns NOT NULL "
	"       THEN format('%,d processes in %.2f s', processes, duration_ns / 1e9) "
	"       END AS result, "
	"       devices || iif(simulated, ', virtual: GPU times are simulated', '') AS device, "
	"       CASE WHEN ioctls NOT NULL "
	"       THEN format('ioctls: %,d (%,d failed), contexts: %,d, submissions: %,d', "
	"                   ioctls, errors, contexts, submissions) END AS driver, "
	"       iif(complete, 'complete', 'INCOMPLETE (cut off, or still being written)') "
	"       || iif(lost_events, format(', %,d EVENTS LOST', lost_events), ', no events lost') "
	"       AS health, "
	"       (SELECT group_concat(iif(n <= 2, note, 'more in: xeprobe report health'), "
	"                            char(10)) "
	"        FROM (SELECT note, row_number() OVER () AS n FROM worded_notes LIMIT 3)) AS notes "
	"FROM";

static const char notes_sql[] =
	"SELECT 'no kernel was launched' FROM run_facts "
	"WHERE has_launches AND wanted(NULL) AND NOT EXISTS (SELECT 1 FROM kernel_totals) "
	"AND NOT EXISTS (SELECT 1 FROM notes) UNION ALL " XP_NO_AGENT_NOTE;

static const char next_sql[] =
	"SELECT iif(EXISTS (SELECT 1 FROM kernel_totals), 'kernels launches ', '') "
	"       || iif(EXISTS (SELECT 1 FROM verdicts), 'gaps ', '') "
	"       || iif(EXISTS (SELECT 1 FROM count_totals), 'lines blocks opcodes simd ', '') "
	"       || iif(recorded('check'), 'findings ', '') "
	"       || iif(recorded('memory'), 'memory strides footprints ', '') "
	"       || iif(recorded('cache'), 'cache sweep ', '') "
	"       || iif(recorded('trace'), 'trace ', '') || iif(recorded('paths'), 'paths ', '') "
	"       || iif(recorded('callpath'), 'callpaths ', '') "
	"       || iif(recorded('callpath') AND recorded('count'), 'stacks ', '') "
	"       || iif(EXISTS (SELECT 1 FROM maps WHERE tool ISNULL), 'maps ', '') "
	"       || iif(EXISTS (SELECT 1 FROM maps WHERE tool = 'latency'), 'latency occupancy ', "
	"'') "
	"       || iif(recorded('driver'), 'contexts submissions ioctls ', '') "
	"       || iif(EXISTS (SELECT 1 FROM containers), 'containers ', '') || 'processes'";

static int print_section(struct xp_report *report, size_t index, struct xp_error *error)
{
	struct xp_query query = xp_query_start(report, sections[index].sql, NULL, 0);
	bool has_rows = xp_query_next(&query);
	int err = xp_query_end(&query, error);

	if (err || !has_rows)
		return err;
	fputc('\n', report->out);
	return xp_report_table(report, XP_FORMAT_TEXT, NULL, sections[index].columns,
			       sections[index].sql, error);
}

static int print_next_steps(struct xp_report *report, struct xp_error *error)
{
	struct xp_query query = xp_query_start(report, next_sql, NULL, 0);
	struct xp_buffer input = { 0 };

	if (strcmp(report->path, XP_STORE_DEFAULT_PATH) != 0) {
		xp_buffer_printf(&input, " -i ");
		xp_escape_shell(&input, report->path);
	}
	if (xp_query_next(&query)) {
		fputc('\n', report->out);
		xp_print_line(report->out, "More with `xeprobe report VIEW%s`: %s",
			      input.items ?: "", xp_query_text(&query, 0));
	}
	xp_buffer_free(&input);
	return xp_query_end(&query, error);
}

static int print_text(const struct xp_view *summary, struct xp_report *report,
		      struct xp_error *error)
{
	char head[sizeof(head_sql) + sizeof(sql) + sizeof(" ()")];
	struct xp_verdict verdict;
	int err = xp_verdict_derive(report, &verdict, error);

	if (err)
		return err;
	xp_verdict_print(report->out, &verdict);
	snprintf(head, sizeof(head), "%s (%s)", head_sql, sql);
	err = xp_report_table(report, XP_FORMAT_FIELDS, summary->name, head_columns, head, error);
	for (size_t i = 0; i < XP_COUNT_OF(sections) && !err; i++)
		err = print_section(report, i, error);
	return err ? err : print_next_steps(report, error);
}

static int print_rows(const struct xp_view *summary, struct xp_report *report,
		      struct xp_error *error)
{
	struct xp_verdict verdict;

	return xp_verdict_derive(report, &verdict, error)
		       ?: xp_report_table(report, report->format, summary->name, columns, sql,
					  error);
}

static const struct xp_view view = {
	.name = "summary",
	.summary = "the most important of all, on one screen (the default)",
	.has_kernels = true,
	.has_health = true,
	.notes_sql = notes_sql,
	.print_text = print_text,
	.columns = columns,
	.print_rows = print_rows,
};
XP_VIEW(view);
