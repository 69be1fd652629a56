/* SPDX-License-Identifier: MIT */
/*
 * Starts the parts, and takes turns between them. All that is learnt between two commits can be
 * learnt again from the pinned maps and the ring, so the daemon may be killed at any moment.
 */
#include "user/daemon/daemon.h"

#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

#include "common/agent.h"
#include "common/clock.h"
#include "user/collect/listener.h"
#include "user/collect/session.h"
#include "user/daemon/home.h"
#include "user/daemon/server.h"
#include "user/daemon/state.h"
#include "user/driver/driver.h"
#include "user/driver/load.h"
#include "user/machine/procfs.h"
#include "user/record/child.h"

#define TURN_MS 100
#define COMMIT_PERIOD_NS (500 * XP_MILLISECOND_NS)
#define EXPIRY_PERIOD_NS (2 * XP_SECOND_NS)

struct daemon {
	const struct xp_daemon_options *options;
	struct xp_home home;
	struct xp_devices devices;
	struct xp_child signals; /* an empty command */
	struct xp_server *server;
	const struct xp_caller *caller;
	uint64_t commit_due_ns, expiry_due_ns;
	int failure;
	struct xp_error error;
};

static struct daemon *daemon_of(const struct xp_run *run)
{
	return xp_feature_state(run, "daemon");
}

static void keep_failure(struct daemon *daemon, int err, const struct xp_error *error)
{
	if (!err || daemon->failure)
		return;
	daemon->failure = err;
	daemon->error = *error;
}

/*
 * Ends are noted first, so that nothing is missing of a process that has one. The agents come after
 * the ring, so that each launch that a uprobe has left to an agent is in the same commit.
 */
void xp_daemon_flush(struct xp_run *run)
{
	struct daemon *daemon = daemon_of(run);
	uint64_t start_ns = xp_now_ns();
	struct xp_error error;
	int err;

	xp_owners_review(run->store);
	xp_features_tell(run->options->features, flush);
	xp_collector_flush(run->collector);
	xp_state_fold(run);
	if (start_ns >= daemon->expiry_due_ns) {
		xp_collector_expire(run->collector);
		xp_state_expire(run, (int64_t)(start_ns - daemon->options->keep_ns));
		daemon->expiry_due_ns = start_ns + EXPIRY_PERIOD_NS;
	}
	err = xp_store_commit(run->store, &error);
	if (!err)
		xp_run_release_driver(run);
	keep_failure(daemon, err, &error);
	daemon->commit_due_ns = xp_now_ns() + COMMIT_PERIOD_NS;
}

void xp_daemon_show_to(struct xp_run *run, const struct xp_caller *caller)
{
	daemon_of(run)->caller = caller;
}

/* may_see(owner) */
static void may_see(sqlite3_context *context, int count, sqlite3_value **owner)
{
	const struct xp_caller *caller = ((struct daemon *)sqlite3_user_data(context))->caller;

	(void)count;
	sqlite3_result_int(context, caller && (caller->is_admin ||
					       (sqlite3_value_type(*owner) == SQLITE_INTEGER &&
						sqlite3_value_int64(*owner) == caller->uid)));
}

static int add_view(struct daemon *daemon, struct xp_store *store, struct xp_error *error)
{
	if (sqlite3_create_function(xp_store_database(store), "may_see", 1,
				    SQLITE_UTF8 | SQLITE_INNOCUOUS, daemon, may_see, NULL, NULL))
		return xp_store_fail(store, error);
	xp_store_write_values(
		store, "CREATE TEMP VIEW visible AS SELECT * FROM processes WHERE may_see(owner)",
		NULL, 0);
	return 0;
}

/* Its process is waiting for the answer, so even a short one is still in /proc. */
static void start_session(void *state, struct xp_run *run, struct xp_session *session)
{
	const struct xp_process *process = session->process;
	char cgroup[PATH_MAX];

	(void)state;
	xp_store_write(run->store, "UPDATE processes SET has_agent = 1 WHERE id = ?",
		       XP_INT(process->id));
	xp_owners_review_process(run->store, process->id);
	if (run->options->tools & XP_TOOL_DRIVER)
		return;
	xp_proc_cgroup(process->pid, cgroup);
	xp_store_place(run->store, process->id, cgroup, xp_proc_is_nested(process->pid));
}

static const struct xp_feature feature = {
	.name = "daemon",
	.state_bytes = sizeof(struct daemon),
	.is_for_daemon = true,
	.start_session = start_session,
};
XP_FEATURE(feature);

static int find_devices(struct daemon *daemon, struct xp_error *error)
{
	int err;

	if (daemon->home.pins_fd >= 0)
		xp_driver_hide_self(XP_PIN_DIRECTORY);
	err = xp_devices_find_to_watch(&daemon->devices, error);
	if (err && err != -ENOMEM)
		xp_say("%s", err == -ENODEV ? "no Intel GPU is in /dev/dri; tracking all the same"
					    : error->text);
	return err == -ENOMEM ? err : 0;
}

static int start(struct daemon *daemon, struct xp_run *run, struct xp_error *error)
{
	static char *const no_command[] = { NULL };
	struct xp_collect_options *collect = run->options;
	const char *directory = daemon->options->directory;
	bool has_ebpf = collect->tools & XP_TOOL_DRIVER;
	struct xp_home *home = &daemon->home;
	int err;

	collect->socket_directory = directory ? home->directory : XP_MACHINE_DIRECTORY;
	collect->pin_directory = has_ebpf ? XP_PIN_DIRECTORY : NULL;
	run->devices = &daemon->devices;
	xp_child_open(&daemon->signals, no_command, error);
	err = xp_home_claim(home, directory, has_ebpf, error) ?:
	      xp_child_fork(&daemon->signals, error) ?:
	      xp_home_identify(home, error) ?:
	      find_devices(daemon, error) ?:
	      xp_features_try(collect->features, prepare, error) ?:
	      xp_collector_open(collect, &run->collector, error) ?:
	      xp_collector_wake_on(run->collector, daemon->signals.signal_fd, error) ?:
	      xp_state_open(home->state_path, home->identity, run, error) ?:
	      add_view(daemon, run->store, error);
	if (err)
		return err;
	xp_collector_set_store(run->collector, run->store);
	return xp_features_try(collect->features, start, 0, error)
		       ?: xp_server_open(home->directory, run, &daemon->server, error);
}

/* As sd_notify(3) has it. */
static void tell_systemd(const char *message)
{
	const char *name = getenv("NOTIFY_SOCKET");
	int fd = name ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
	struct sockaddr_un address;

	if (fd < 0)
		return;
	sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
	       xp_agent_address(name + (*name == '@'), &address));
	close(fd);
}

static void serve(struct daemon *daemon, struct xp_run *run)
{
	struct xp_error error;

	xp_daemon_flush(run);
	if (daemon->failure)
		return;
	xp_say("the daemon is ready");
	tell_systemd("READY=1");
	for (int wait_ms = 0; !daemon->signals.has_ended && !daemon->failure;) {
		xp_collector_serve(run->collector, MIN(wait_ms, TURN_MS));
		xp_child_tend(&daemon->signals);
		xp_collector_reap(run->collector);
		keep_failure(daemon, xp_features_try(run->options->features, drain, &error),
			     &error);
		if (xp_now_ns() >= daemon->commit_due_ns || xp_run_driver_wants_commit(run))
			xp_daemon_flush(run);
		wait_ms = xp_server_serve(daemon->server);
	}
	xp_daemon_flush(run);
	xp_collector_finish(run->collector);
}

int xp_daemon_run(const struct xp_daemon_options *options, struct xp_run *run,
		  struct xp_error *error)
{
	struct daemon *daemon = daemon_of(run);

	daemon->options = options;
	daemon->failure = start(daemon, run, &daemon->error);
	if (!daemon->failure)
		serve(daemon, run);
	else if (run->store)
		sqlite3_exec(xp_store_database(run->store), "ROLLBACK", NULL, NULL, NULL);
	xp_server_close(daemon->server);
	xp_collector_close(run->collector);
	xp_store_close(run->store);
	xp_child_close(&daemon->signals);
	xp_home_close(&daemon->home);
	xp_array_free(&daemon->devices);
	*error = daemon->error;
	return daemon->failure;
}

int xp_daemon_unpin(const struct xp_daemon_options *options, bool has_ebpf, struct xp_error *error)
{
	struct xp_home home;
	int err = xp_home_claim(&home, options->directory, has_ebpf, error)
			  ?: xp_home_clear(&home, error);

	xp_home_close(&home);
	return err;
}
