// SPDX-License-Identifier: MIT
#include "user/driver/flight.h"

#include "common/clock.h"
#include "user/command/numbers.h"
#include "user/driver/driver.h"
#include "user/store/trim.h"

#define MAX_MEGABYTES (1 << 20)
/* A hang is often followed by more of them, and each file may be large. */
#define FAULT_PAUSE_NS (10 * XP_SECOND_NS)
#define LAUNCH_BYTES "100"

struct flight {
	int64_t limit_bytes;
	int64_t dropped_until_ns;
	uint64_t faults, fault_saved_ns;
};

enum {
	FLIGHT = XP_LONG_ONLY
};

static const struct xp_option options[] = {
	{ "flight", FLIGHT, "MEGABYTES",
	  "keep only the last events, and write on SIGUSR1, a GPU fault or the end" },
	{ 0 },
};

bool xp_run_is_flight(const struct xp_run *run)
{
	return ((struct flight *)xp_feature_state(run, "flight"))->limit_bytes;
}

static int parse(void *state, struct xp_run *run, int key, const char *argument,
		 struct xp_error *error)
{
	double megabytes;

	(void)key, (void)run;
	if (!xp_parse_real(argument, 0.1, MAX_MEGABYTES, &megabytes))
		return xp_fail(error, EINVAL, "--flight needs megabytes, from 0.1 to %d, not '%s'",
			       MAX_MEGABYTES, argument);
	((struct flight *)state)->limit_bytes = (int64_t)(megabytes * 1e6);
	return 0;
}

static int check(void *state, struct xp_run *run, struct xp_error *error)
{
	(void)state;
	if (!xp_run_is_flight(run))
		return 0;
	run->options->tools |= XP_TOOL_DRIVER;
	if (run->options->tools & ~(XP_TOOL_TIME | XP_TOOL_COUNT | XP_TOOL_DRIVER))
		return xp_fail(error, EINVAL,
			       "--flight works with the tools time, count and driver");
	return 0;
}

int64_t xp_flight_trim(struct xp_store *store, int64_t limit_bytes)
{
	/* Launches are summed in steps of about 17 ms, to sort fewer rows. */
	int64_t until_ns = xp_store_write(
		store,
		"SELECT ns FROM (SELECT ns, sum(bytes) OVER (ORDER BY ns DESC) AS newer FROM ("
		"  SELECT max_start_ns AS ns, length(data) AS bytes FROM event_chunks UNION ALL "
		"  SELECT max(call_start_ns), count(*) * " LAUNCH_BYTES " FROM launches "
		"  GROUP BY call_start_ns >> 24)) "
		"WHERE newer > ? ORDER BY ns DESC LIMIT 1",
		XP_INT(limit_bytes));

	if (!until_ns)
		return 0;
	xp_store_write(store, "DELETE FROM event_chunks WHERE max_start_ns <= ?", XP_INT(until_ns));
	xp_store_write(store, XP_TRIM_LAUNCHES("call_start_ns <= ?"), XP_INT(until_ns));
	return until_ns;
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	sigset_t signals;

	(void)state, (void)child, (void)error;
	sigemptyset(&signals);
	sigaddset(&signals, XP_FLIGHT_SIGNAL);
	if (xp_run_is_flight(run))
		sigprocmask(SIG_BLOCK, &signals, NULL);
	return 0;
}

/* The driver's flush comes first, by its name. */
static void flush(void *state, struct xp_run *run)
{
	struct flight *flight = state;
	int64_t until_ns =
		flight->limit_bytes ? xp_flight_trim(run->store, flight->limit_bytes) : 0;

	flight->dropped_until_ns = MAX(flight->dropped_until_ns, until_ns);
}

const char *xp_flight_take_cause(struct xp_run *run)
{
	struct flight *flight = xp_feature_state(run, "flight");
	sigset_t signals;

	if (!flight->limit_bytes)
		return NULL;
	sigemptyset(&signals);
	sigaddset(&signals, XP_FLIGHT_SIGNAL);
	if (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0)
		return "on a signal";
	if (xp_run_driver_state(run)->faults == flight->faults ||
	    (flight->fault_saved_ns && xp_now_ns() - flight->fault_saved_ns < FAULT_PAUSE_NS))
		return NULL;
	flight->faults = xp_run_driver_state(run)->faults;
	flight->fault_saved_ns = xp_now_ns();
	return "after a fault of the GPU";
}

int xp_flight_save(struct xp_run *run, const char *cause, const char *path, char **kept,
		   struct xp_error *error)
{
	const struct flight *flight = xp_feature_state(run, "flight");
	struct xp_store *copy;
	int err = xp_store_copy(run->store, path, &copy, kept, error);

	if (err)
		return err;
	if (cause) {
		xp_driver_state_conclude(xp_run_driver_state(run), copy);
		xp_store_write(copy, "UPDATE recording SET end_ns = ?, complete = 1",
			       XP_INT(xp_now_ns()));
	}
	xp_store_write(
		copy,
		"INSERT INTO notes SELECT NULL, 'the flight recorder wrote this ' || ?1 || "
		"iif(?2, format('; it had dropped events of the first %.2f s, which only the "
		"totals include', (?2 - start_ns) / 1e9), '') FROM recording",
		XP_TEXT(cause ?: "at its end"), XP_INT(flight->dropped_until_ns));
	err = xp_store_commit(copy, error);
	xp_store_close(copy);
	return err;
}

static const struct xp_feature feature = {
	.name = "flight",
	.state_bytes = sizeof(struct flight),
	.options = options,
	.parse = parse,
	.check = check,
	.start = start,
	.flush = flush,
};
XP_FEATURE(feature);
