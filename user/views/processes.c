/* SPDX-License-Identifier: MIT */
/* One row for each process: what the agent and the driver tool saw of it, side by side. */
#include "user/views/view.h"

static const struct xp_column columns[] = {
	XP_PROCESS_COLUMNS,
	{ "kernels", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "launches", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "gpu_ns", XP_COLUMN_DURATION, XP_SHOW_ALWAYS, "gpu time" },
	{ "simulated", XP_COLUMN_BOOL, XP_SHOW_IN_DATA, NULL },
	{ "instructions", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "lane_instructions", XP_COLUMN_COUNT, XP_SHOW_IN_DATA, NULL },
	{ "copies", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "copied_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, "copied" },
	{ "contexts", XP_COLUMN_COUNT, XP_SHOW_IF_SET, NULL },
	{ "submissions", XP_COLUMN_COUNT, XP_SHOW_IF_SET, NULL },
	{ "ioctls", XP_COLUMN_COUNT, XP_SHOW_IF_SET, NULL },
	{ 0 },
};

static const char sql[] =
	"SELECT pid, comm, container, gpu_ns, simulated, instructions, lane_instructions, "
	"       CASE WHEN has_launches THEN coalesce(kernels, 0) END AS kernels, "
	"       CASE WHEN has_launches THEN coalesce(launches, 0) END AS launches, "
	"       CASE WHEN has_launches THEN coalesce(copies, 0) END AS copies, "
	"       CASE WHEN has_launches THEN iif(copies, copied_bytes, 0) END AS copied_bytes, "
	"       CASE WHEN recorded('driver') THEN coalesce(contexts, 0) END AS contexts, "
	"       CASE WHEN recorded('driver') THEN coalesce(submissions, 0) END AS submissions, "
	"       CASE WHEN recorded('driver') THEN coalesce(ioctls, 0) END AS ioctls "
	"FROM (SELECT id AS process_id, * FROM processes) JOIN run_facts "
	"LEFT JOIN (SELECT process_id, count(*) AS kernels, sum(launches) AS launches, "
	"                  sum(gpu_ns) AS gpu_ns, sum(instructions) AS instructions, "
	"                  sum(lane_instructions) AS lane_instructions "
	"           FROM kernel_totals GROUP BY process_id) USING (process_id) "
	"LEFT JOIN (SELECT process_id, sum(seen) AS copies, sum(bytes) AS copied_bytes "
	"           FROM launch_totals WHERE kind = 'copy' GROUP BY process_id) USING (process_id) "
	"LEFT JOIN (SELECT process_id, count(*) AS contexts "
	"           FROM contexts GROUP BY process_id) USING (process_id) "
	"LEFT JOIN (SELECT process_id, count(*) AS submissions "
	"           FROM submissions GROUP BY process_id) USING (process_id) "
	"LEFT JOIN (SELECT process_id, sum(calls) AS ioctls "
	"           FROM ioctls GROUP BY process_id) USING (process_id) "
	"ORDER BY gpu_ns DESC, pid, process_id";

static const struct xp_view view = {
	.name = "processes",
	.summary = "the totals of each process",
	.has_gpu_times = true,
	.columns = columns,
	.sql = sql,
};
XP_VIEW(view);
