/* SPDX-License-Identifier: MIT */
#include "user/query/missing.h"

#include "user/command/command.h"

#define NOTES "SELECT DISTINCT text FROM notes "

static int say_rows(struct xp_query query, struct xp_error *error)
{
	while (xp_query_next(&query))
		xp_say("%s", xp_query_text(&query, 0));
	return xp_query_end(&query, error);
}

int xp_say_notes(struct xp_report *report, struct xp_error *error)
{
	return say_rows(xp_query_start(report, NOTES, NULL, 0), error);
}

int xp_say_missing(struct xp_report *report, const char *refusal, struct xp_error *error)
{
	static const char sql[] =
		"SELECT DISTINCT readable(name) || ' ' || ?1 || ': ' || reason "
		"FROM process_kernels JOIN kernels ON id = kernel_id "
		"WHERE ?1 NOT NULL AND NOT instrumented AND reason NOT GLOB 'not selected*' "
		"UNION ALL " NOTES "UNION ALL "
		"SELECT lost_events || ' events were lost' FROM recording WHERE lost_events";

	return say_rows(xp_query_start(report, sql, &XP_TEXT(refusal), 1), error);
}
