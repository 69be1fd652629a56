/* SPDX-License-Identifier: MIT */
/* A keeper's answers to the daemon. Most must wait for the agent, which is served meanwhile. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/file.h"
#include "user/attach/keeper.h"
#include "user/collect/session.h"
#include "user/machine/procfs.h"
#include "user/query/query.h"

#define POLL_PERIOD_NS (4 * XP_MILLISECOND_NS)
/* For the first modules to be patched, for a reading, and for the last twins to end. */
#define START_PATIENCE_NS (10 * XP_SECOND_NS)
#define READING_PATIENCE_NS XP_SECOND_NS
#define DETACH_PATIENCE_NS (5 * XP_SECOND_NS)

struct keeper {
	const struct xp_keeper_target *target; /* NULL in any other recording */
	const struct xp_order *order;
	const char *container;
	struct xp_report report; /* for wanted() */
	int timer_fd;
	uint64_t greeted_ns;

	bool is_busy;
	struct xp_keeper_request request;
	uint64_t begun_ns, quiet_ns;
	struct xp_buffer said;
};

void xp_keeper_send(struct xp_buffer *reply)
{
	struct xp_error ignored;

	if (reply->failed) {
		xp_buffer_free(reply);
		xp_keeper_put_failure(reply, -ENOMEM, "out of memory");
	}
	lseek(XP_KEEPER_REPLY_FD, 0, SEEK_SET);
	xp_write_all(XP_KEEPER_REPLY_FD, reply->items, reply->count, &ignored);
	send(XP_KEEPER_CONTROL_FD, "", 1, MSG_NOSIGNAL);
	xp_buffer_free(reply);
}

/* Those of the program that the process runs now. NULL if it has ended, or has not called. */
static struct xp_attach_signals *signals_of(const struct xp_run *run)
{
	const struct xp_session *session = xp_processes_newest_session(run->collector);

	return session && !xp_target_has_ended(&run->options->target) ? &session->ring->signals
								      : NULL;
}

static bool is_settled(const struct xp_attach_signals *signals)
{
	return !signals || (!signals->twins_pending && !signals->has_unread);
}

static void set_busy(struct keeper *keeper, bool is_busy)
{
	struct timespec period = { .tv_nsec = is_busy ? POLL_PERIOD_NS : 0 };

	keeper->is_busy = is_busy;
	keeper->begun_ns = xp_now_ns();
	timerfd_settime(keeper->timer_fd, 0, &(struct itimerspec){ period, period }, NULL);
}

/* After a change to the socket: until the agent has gone, or must go before its next launch. */
static void await_departure(struct xp_run *run)
{
	uint64_t end_ns = xp_now_ns() + XP_AGENT_LOOK_PERIOD_NS;

	while (xp_processes_newest_session(run->collector) && xp_now_ns() < end_ns) {
		nanosleep(&(struct timespec){ .tv_nsec = POLL_PERIOD_NS }, NULL);
		xp_processes_drain(run->collector);
	}
}

static int put_summary(struct keeper *keeper, struct xp_run *run, struct xp_buffer *reply,
		       struct xp_error *error)
{
	const struct xp_attach_signals *signals = signals_of(run);
	struct xp_keeper_state state = { keeper->greeted_ns,
					 signals ? signals->twins_in_lists : 0 };

	xp_record_put(reply, XP_KEEPER_STATE, &state, sizeof(state));
	xp_collector_flush(run->collector);
	/* An agent gives its own reasons whether or not the kernel was asked for. */
	xp_store_write_values(
		run->store,
		"UPDATE process_kernels SET reason = 'not selected by the attachment' "
		"WHERE kernel_id IN (SELECT id FROM kernels WHERE NOT wanted(name))",
		NULL, 0);
	return xp_keeper_summarise(run->store, reply, error);
}

/* The agent takes the socket for a new collector's, and so starts again with fresh memory. */
static int clear(struct xp_run *run, struct xp_error *error)
{
	if (signals_of(run) && utimensat(AT_FDCWD, run->options->own_socket, NULL, 0))
		return xp_fail_errno(error, "cannot touch %s", run->options->own_socket);
	await_departure(run);
	xp_processes_flush(run->collector, true);
	xp_keeper_forget_figures(run->store);
	run->is_cut = false;
	return 0;
}

static void reply(struct keeper *keeper, struct xp_run *run)
{
	enum xp_keeper_verb verb = keeper->request.verb;
	struct xp_buffer records = { 0 };
	struct xp_error error;
	int err = verb == XP_KEEPER_CLEAR ? clear(run, &error) : 0;

	err = err ?: put_summary(keeper, run, &records, &error);
	if (keeper->said.count)
		xp_record_put(&records, XP_KEEPER_SAID, keeper->said.items, keeper->said.count + 1);
	xp_buffer_free(&keeper->said);
	if (!err && verb == XP_KEEPER_START)
		err = xp_keeper_put_refusals(run->store, &records, &error);
	if (!err && (verb == XP_KEEPER_COPY || verb == XP_KEEPER_DETACH)) {
		xp_record_put(&records, XP_KEEPER_SCRIPT, keeper->order->script,
			      strlen(keeper->order->script) + 1);
		err = xp_keeper_put_recording(run, &records, &error);
	}
	if (!err && verb >= XP_KEEPER_GIVE_ORIGINAL)
		err = xp_keeper_put_binary(run, &keeper->request, &records, &error);
	if (err)
		xp_keeper_put_failure(&records, err, error.text);
	xp_keeper_send(&records);
	set_busy(keeper, false);
}

/* Once the agent cannot miss the socket. A program at work is given time to show what it launches.
 */
static bool has_started(struct keeper *keeper, const struct xp_run *run, uint64_t now_ns)
{
	if (xp_collector_modules(run->collector)->working.count)
		keeper->quiet_ns = now_ns + XP_AGENT_LOOK_PERIOD_NS;
	return now_ns >= MIN(keeper->quiet_ns, keeper->begun_ns + START_PATIENCE_NS);
}

static bool has_read(struct keeper *keeper, const struct xp_attach_signals *signals,
		     uint64_t now_ns)
{
	if (is_settled(signals) || !signals->is_asking)
		return true;
	if (now_ns < keeper->begun_ns + READING_PATIENCE_NS)
		return false;
	xp_buffer_printf(&keeper->said,
			 "the figures of process %d may lack its last launches, which are read in "
			 "its next call\n",
			 keeper->target->pid);
	return true;
}

static bool has_left(struct keeper *keeper, struct xp_attach_signals *signals, uint64_t now_ns)
{
	if (signals)
		signals->is_leaving = true;
	if (!is_settled(signals) && now_ns < keeper->begun_ns + DETACH_PATIENCE_NS)
		return false;
	if (signals && signals->twins_in_lists)
		xp_buffer_printf(&keeper->said,
				 "command lists hold %u launches of patched code, which runs until "
				 "the program resets or destroys them\n",
				 signals->twins_in_lists);
	return true;
}

static void advance(struct keeper *keeper, struct xp_run *run)
{
	struct xp_attach_signals *signals = signals_of(run);
	enum xp_keeper_verb verb = keeper->request.verb;
	uint64_t now_ns = xp_now_ns(), ticks;

	if (read(keeper->timer_fd, &ticks, sizeof(ticks)) < 0 && errno != EAGAIN)
		run->is_over = true;
	if (verb == XP_KEEPER_DETACH && has_left(keeper, signals, now_ns)) {
		xp_collector_stop_listening(run->collector);
		await_departure(run);
		run->is_over = true;
	} else if (verb == XP_KEEPER_START ? has_started(keeper, run, now_ns)
		   : verb == XP_KEEPER_REFRESH || verb == XP_KEEPER_COPY
			   ? has_read(keeper, signals, now_ns)
			   : verb != XP_KEEPER_DETACH) {
		reply(keeper, run);
	}
}

/* A daemon that has died can no longer be asked to detach, so that is done in its stead. */
static void take_request(struct keeper *keeper, struct xp_run *run)
{
	struct xp_attach_signals *signals = signals_of(run);
	ssize_t got =
		recv(XP_KEEPER_CONTROL_FD, &keeper->request, sizeof(keeper->request), MSG_DONTWAIT);

	if (got < 0 && errno == EAGAIN)
		return;
	if (got != sizeof(keeper->request))
		keeper->request.verb = XP_KEEPER_DETACH;
	if (signals &&
	    (keeper->request.verb == XP_KEEPER_REFRESH || keeper->request.verb == XP_KEEPER_COPY))
		signals->is_asking = true;
	set_busy(keeper, true);
}

static int drain(void *state, struct xp_run *run, struct xp_error *error)
{
	struct keeper *keeper = state;

	(void)error;
	if (!keeper->target)
		return 0;
	/* Its pid may be given again. */
	if (xp_target_has_ended(&run->options->target))
		xp_collector_stop_listening(run->collector);
	if (!keeper->is_busy)
		take_request(keeper, run);
	if (keeper->is_busy)
		advance(keeper, run);
	return 0;
}

static void start_session(void *state, struct xp_run *run, struct xp_session *session)
{
	struct keeper *keeper = state;

	(void)run;
	if (!keeper->greeted_ns) {
		keeper->greeted_ns = session->opened_ns;
		keeper->quiet_ns = session->opened_ns + XP_AGENT_LOOK_PERIOD_NS;
	}
	session->ring->signals.is_leaving =
		keeper->is_busy && keeper->request.verb == XP_KEEPER_DETACH;
}

static int prepare(void *state, struct xp_run *run, struct xp_error *error)
{
	const struct keeper *keeper = state;
	struct xp_proc_status status;

	if (!keeper->target)
		return 0;
	if (xp_proc_status(keeper->target->pid, &status) ||
	    status.start_ticks != keeper->target->start_ticks)
		return xp_fail(error, ESRCH, "process %d has ended", keeper->target->pid);
	return run->objection ? xp_fail(error, ENOTSUP, "%s", run->objection) : 0;
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	struct keeper *keeper = state;
	struct xp_proc_status status = { 0 };

	(void)child;
	if (!keeper->target)
		return 0;
	keeper->report =
		(struct xp_report){ .store = run->store, .kernel_glob = run->options->kernels };
	if (xp_add_sql_functions(&keeper->report))
		return xp_store_fail(run->store, error);
	xp_keeper_set_up(run->store);
	xp_proc_status(keeper->target->pid, &status);
	xp_store_write(run->store, "UPDATE processes SET container = nullif(?, '') WHERE id = ?",
		       XP_TEXT(keeper->container),
		       XP_INT(xp_store_process(run->store, keeper->target->pid,
					       keeper->target->start_ticks, status.comm)));
	keeper->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	set_busy(keeper, true);
	keeper->quiet_ns = keeper->begun_ns + XP_AGENT_LOOK_PERIOD_NS;
	return xp_collector_wake_on(run->collector, keeper->timer_fd, error)
		       ?: xp_collector_wake_on(run->collector, XP_KEEPER_CONTROL_FD, error);
}

static void flush(void *state, struct xp_run *run)
{
	const struct keeper *keeper = state;

	if (keeper->target)
		xp_keeper_trim(run->store);
}

static int finish(void *state, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	struct keeper *keeper = state;

	(void)error;
	if (!keeper->target || !keeper->is_busy || keeper->request.verb != XP_KEEPER_DETACH)
		return 0;
	if (line->count)
		xp_buffer_printf(&keeper->said, "%s\n", line->items + strlen("; "));
	reply(keeper, run);
	return 0;
}

static void close_keeper(void *state)
{
	struct keeper *keeper = state;

	if (keeper->timer_fd > 0)
		close(keeper->timer_fd);
	xp_buffer_free(&keeper->said);
}

/* Its name comes after those of the features that add to the closing line. */
static const struct xp_feature feature = {
	.name = "serving the daemon",
	.state_bytes = sizeof(struct keeper),
	.prepare = prepare,
	.start = start,
	.drain = drain,
	.flush = flush,
	.finish = finish,
	.close = close_keeper,
	.start_session = start_session,
};
XP_FEATURE(feature);

void xp_keeper_serve(struct xp_run *run, const struct xp_keeper_target *target,
		     const struct xp_order *order, const char *container)
{
	*(struct keeper *)xp_feature_state(run, feature.name) =
		(struct keeper){ .target = target, .order = order, .container = container };
}
