/* SPDX-License-Identifier: MIT */
#include "user/collect/selecting.h"

#include <string.h>

#include "common/agent.h"
#include "common/ranges.h"
#include "common/selection.h"

#define DEFAULT_SAMPLE_PERIOD "64"

enum {
	LAUNCHES = XP_LONG_ONLY,
	EVERY,
	SAMPLE,
};

static const struct xp_option options[] = {
	{ "launches", LAUNCHES, "RANGES",
	  "patch only these launches of each kernel, such as 1,5-9,100-" },
	{ "every", EVERY, "N", "patch only every Nth launch of each kernel, from the first" },
	{ "sample", SAMPLE, "[N]",
	  "count one launch in N (default " DEFAULT_SAMPLE_PERIOD "), and estimate the rest" },
	{ 0 },
};

struct selecting {
	struct xp_selection selection;
	const char *ranges; /* as the user gave them */
};

/* Keeps the ranges in order, and joins those that overlap. */
static int add_range(struct xp_selection *selection, struct xp_launch_range range,
		     struct xp_error *error)
{
	struct xp_launch_range *ranges = selection->ranges;
	uint32_t first = 0, after;

	while (first < selection->range_count && ranges[first].last < range.first)
		first++;
	for (after = first; after < selection->range_count && ranges[after].first <= range.last;
	     after++)
		range = (struct xp_launch_range){ MIN(range.first, ranges[after].first),
						  MAX(range.last, ranges[after].last) };
	if (after == first && selection->range_count == XP_SELECTION_MAX_RANGES)
		return xp_fail(error, E2BIG, "--launches takes at most %d ranges",
			       XP_SELECTION_MAX_RANGES);
	memmove(&ranges[first + 1], &ranges[after],
		(selection->range_count - after) * sizeof(range));
	ranges[first] = range;
	selection->range_count += first + 1 - after;
	return 0;
}

static int parse_ranges(struct xp_selection *selection, const char *list, struct xp_error *error)
{
	const char *text = list;

	do {
		struct xp_launch_range range;
		int err;

		if (!xp_take_range(&text, INT64_MAX, &range.first, &range.last) || !range.first ||
		    (*text && *text != ','))
			return xp_fail(error, EINVAL,
				       "'%s' is not a list of launches: they count from 1, as in "
				       "1,5-9,100-",
				       list);
		err = add_range(selection, range, error);
		if (err)
			return err;
	} while (*text++);
	return 0;
}

static int parse(void *state, struct xp_run *run, int key, const char *argument,
		 struct xp_error *error)
{
	struct selecting *selecting = state;
	struct xp_selection *selection = &selecting->selection;
	const char *text = argument ?: DEFAULT_SAMPLE_PERIOD;

	(void)run;
	if (key == LAUNCHES) {
		selecting->ranges = argument;
		selection->range_count = 0;
		return parse_ranges(selection, text, error);
	}
	if (selection->period && selection->is_sampled != (key == SAMPLE))
		return xp_fail(error, EINVAL, "--every and --sample exclude each other");
	selection->is_sampled = key == SAMPLE;
	if (!xp_take_number(&text, INT64_MAX, &selection->period) || !selection->period || *text)
		return xp_fail(error, EINVAL, "'%s' is not a number of launches, from 1 up",
			       argument);
	return 0;
}

static bool selects(const struct selecting *selecting)
{
	return selecting->ranges || selecting->selection.period;
}

bool xp_run_is_sampled(const struct xp_run *run)
{
	const struct selecting *selecting = xp_feature_state(run, "selecting");

	return selecting->selection.is_sampled;
}

static int check(void *state, struct xp_run *run, struct xp_error *error)
{
	const struct selecting *selecting = state;
	unsigned int tools = run->options->tools;

	if (selects(selecting) && !xp_tools_patch(tools))
		return xp_fail(error, EINVAL,
			       "--launches, --every and --sample need the count tool, or another "
			       "that patches");
	if (!selecting->selection.is_sampled)
		return 0;
	if (selecting->ranges)
		return xp_fail(
			error, EINVAL,
			"--sample estimates all launches, so it excludes --launches; use --every");
	if (xp_tools_patch(tools & ~XP_TOOL_COUNT))
		return xp_fail(error, EINVAL,
			       "--sample can scale only the count tool's figures; use --every with "
			       "other tools");
	return 0;
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	const struct selecting *selecting = state;

	(void)child, (void)error;
	if (selects(selecting))
		xp_store_write(run->store,
			       "INSERT INTO selection (ranges, period, sampled) VALUES (?, ?, ?)",
			       XP_TEXT(selecting->ranges),
			       XP_INT(MAX(selecting->selection.period, 1)),
			       XP_INT(selecting->selection.is_sampled));
	return 0;
}

static void welcome(void *state, struct xp_run *run, struct xp_buffer *out)
{
	const struct selecting *selecting = state;
	struct xp_selection selection = selecting->selection;
	size_t record;

	(void)run;
	if (!selects(selecting))
		return;
	if (!selecting->ranges)
		selection.ranges[selection.range_count++] =
			(struct xp_launch_range){ 1, UINT64_MAX };
	record = xp_agent_settings_begin(out, XP_SELECTION_FEATURE);
	xp_buffer_append(out, &selection, sizeof(selection));
	xp_record_end(out, record);
}

static const struct xp_feature feature = {
	.name = "selecting",
	.state_bytes = sizeof(struct selecting),
	.options = options,
	.parse = parse,
	.check = check,
	.start = start,
	.welcome = welcome,
};
XP_FEATURE(feature);
