/* SPDX-License-Identifier: MIT */
/*
 * Statements that keep a recording from growing. They spare a table's newest row, or SQLite would
 * give its id again, and a launch in flight would pass its times to another.
 */
#pragma once

#define XP_TRIM_TO_LAST(table, count) \
	"DELETE FROM " table " WHERE rowid <= (SELECT max(rowid) FROM " table ") - " count

#define XP_TRIM_LAUNCHES(condition) \
	"DELETE FROM launches WHERE (" condition ") AND id < (SELECT max(id) FROM launches)"
