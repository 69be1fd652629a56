/* SPDX-License-Identifier: MIT */
/* Live, `top` is a recording in memory that is read as it grows, and loses what has been shown. */
#include <signal.h>
#include <unistd.h>

#include "common/clock.h"
#include "user/collect/feature.h"
#include "user/record/recorder.h"
#include "user/store/trim.h"
#include "user/top/top.h"

/* The last readings of CPU time and of fdinfo that cover a period come this much after its end. */
#define LAG_NS (400 * XP_MILLISECOND_NS)
/* Work is known only when it has ended, so this many periods are read again. */
#define OPEN_PERIODS 2
#define KEPT_PERIODS 600
/* A launch without device times may still be running for this long. */
#define IN_FLIGHT_NS "10000000000"

struct live {
	struct xp_top *top; /* NULL under `record` */
	struct xp_screen screen;
	int64_t origin_ns;
	size_t total; /* with those that were dropped */
	bool is_ending;
};

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	struct live *live = state;

	(void)child;
	if (!live->top)
		return 0;
	live->screen.top = live->top;
	live->top->report.store = run->store;
	live->origin_ns =
		xp_store_write_values(run->store, "SELECT start_ns FROM recording", NULL, 0);
	if (xp_add_sql_functions(&live->top->report))
		return xp_store_fail(run->store, error);
	return live->top->is_batch ? 0 : xp_collector_wake_on(run->collector, STDIN_FILENO, error);
}

/* The recorder ends at this signal, or passes it on to its command. */
static void end(struct live *live)
{
	if (!live->is_ending)
		raise(SIGTERM);
	live->is_ending = true;
}

static void forget_until(struct xp_store *store, int64_t ns)
{
	static const char *const statements[] = {
		"DELETE FROM event_chunks WHERE max_start_ns < ? - 1000000000",
		"DELETE FROM api_calls WHERE end_ns < ?",
		"DELETE FROM process_samples WHERE end_ns < ?",
		XP_TRIM_LAUNCHES("coalesce(gpu_end_ns, call_end_ns + " IN_FLIGHT_NS ") < ?"),
	};

	for (size_t i = 0; i < XP_COUNT_OF(statements); i++)
		xp_store_write(store, statements[i], XP_INT(ns));
}

static int read_until(struct live *live, int64_t end_ns, struct xp_error *error)
{
	struct xp_top *top = live->top;
	struct xp_periods *periods = &top->periods;
	size_t known = periods->count, first = known - MIN(known, top->is_batch ? 0 : OPEN_PERIODS);
	int err = xp_periods_read(periods, &top->report, first, end_ns, NULL, error);

	for (size_t i = known; i < periods->count && !err && !live->is_ending; i++) {
		if (top->is_batch)
			err = xp_top_print(top, &periods->items[i], error);
		if (++live->total == top->limit)
			end(live);
	}
	for (; periods->count > KEPT_PERIODS; live->screen.shown -= !!live->screen.shown)
		xp_periods_drop_first(periods);
	forget_until(top->report.store,
		     live->origin_ns + end_ns - OPEN_PERIODS * periods->interval_ns);
	return err;
}

static int show(struct live *live, bool has_changed, struct xp_error *error)
{
	struct xp_screen *screen = &live->screen;
	int err = 0;

	if (!screen->terminal) {
		err = xp_screen_open(screen, error);
		has_changed = true;
	}
	while (!err && !screen->has_quit && xp_screen_take_key(screen, 0))
		has_changed = true;
	if (!screen->is_paused)
		screen->shown = MAX(live->top->periods.count, 1) - 1;
	return err || !has_changed ? err : xp_screen_draw(screen, error);
}

static int drain(void *state, struct xp_run *run, struct xp_error *error)
{
	struct live *live = state;
	const struct xp_periods *periods;
	int64_t due_ns;
	bool is_due;
	int err;

	(void)run;
	if (!live->top || live->is_ending)
		return 0;
	periods = &live->top->periods;
	due_ns = rounddown((int64_t)(xp_now_ns() - LAG_NS) - live->origin_ns, periods->interval_ns);
	is_due = due_ns > periods->origin_ns + (int64_t)periods->count * periods->interval_ns;
	err = is_due ? read_until(live, due_ns, error) : 0;
	if (!err && !live->top->is_batch)
		err = show(live, is_due, error);
	if (err || live->screen.has_quit)
		end(live);
	return err;
}

static int finish(void *state, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	struct live *live = state;
	int err = 0;

	(void)run, (void)line;
	if (!live->top)
		return 0;
	xp_screen_close(&live->screen);
	if (live->top->is_batch && !live->is_ending)
		err = read_until(live, (int64_t)xp_now_ns() - live->origin_ns, error);
	return xp_top_print_end(live->top, err, error);
}

static const struct xp_feature feature = {
	.name = "top",
	.state_bytes = sizeof(struct live),
	.start = start,
	.drain = drain,
	.finish = finish,
};
XP_FEATURE(feature);

int xp_top_watch(struct xp_top *top, struct xp_collect_options *options, char *const *command)
{
	struct xp_buffer tools = { 0 };
	struct xp_features features = { 0 };
	struct xp_error error;
	int status = XP_EXIT_OWN_FAILURE;

	if (xp_features_open(&features, options, &error) ||
	    xp_features_try(&features, check, &error)) {
		xp_report_error(&error);
	} else {
		xp_tools_format(options->tools, &tools);
		top->report.tools = tools.items;
		top->is_live = true;
		((struct live *)xp_feature_state(&features.run, feature.name))->top = top;
		status = xp_record(options, NULL, command);
	}
	xp_features_close(&features);
	xp_periods_free(&top->periods);
	xp_buffer_free(&tools);
	return status;
}
