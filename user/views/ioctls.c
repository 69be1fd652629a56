/* SPDX-License-Identifier: MIT */
/* One row for each process and ioctl. */
#include "user/views/view.h"

static const struct xp_column columns[] = {
	XP_PROCESS_COLUMNS,
	{ "driver", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "ioctl", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "calls", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "errors", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "total_ns", XP_COLUMN_DURATION, XP_SHOW_ALWAYS, "time" },
	{ "mean_ns", XP_COLUMN_DURATION, XP_SHOW_ALWAYS, "mean" },
	{ 0 },
};

static const char sql[] = "SELECT pid, comm, container, ioctls.*, total_ns / calls AS mean_ns "
			  "FROM ioctls JOIN processes ON processes.id = process_id "
			  "ORDER BY pid, process_id, total_ns DESC, ioctl";

static const struct xp_view view = {
	.name = "ioctls",
	.summary = "the ioctls of each process: calls, errors and time",
	.tools = { "driver" },
	.columns = columns,
	.sql = sql,
};
XP_VIEW(view);
