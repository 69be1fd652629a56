/* SPDX-License-Identifier: MIT */
/*
 * All that the collector hears from one process: its requests, the answers of workers about its
 * modules, and its events. None of it may keep the recording from being written.
 */
#include <unistd.h>

#include "common/agent.h"
#include "common/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inputs.h"
#include "user/collect/collector-private.h"
#include "user/collect/session.h"
#include "user/probes/probes.h"
#include "user/record/recorder.h"
#include "user/store/internal.h"
#include "user/timeline/sampler.h"

#define ALL_TOOLS ((XP_TOOL_PROBES << 1) - 1)
#define TENANT 1

WRAP(xp_worker_start);
WRAP(xp_worker_poll);
WRAP(xp_worker_stop);
WRAP(xp_companion_path);
WRAP(xp_sampler_watch);

static struct xp_store *store;
static struct xp_reader answers;

int __wrap_xp_worker_start(struct xp_worker *worker, const char *program,
			   const struct xp_collect_options *options, const void *module,
			   size_t bytes, struct xp_error *error)
{
	(void)program, (void)options, (void)module, (void)bytes, (void)error;
	worker->pid = getpid();
	return 0;
}

int __wrap_xp_worker_poll(struct xp_worker *worker, struct xp_buffer *output,
			  struct xp_error *error)
{
	struct xp_reader record;
	uint32_t type;

	(void)error;
	worker->pid = 0;
	xp_buffer_append(output, NULL, 0);
	while (xp_record_next(&answers, &type, &record) && type != INPUT_ANSWER_END)
		if (type & INPUT_OF_WORKER)
			put_record(output, type - INPUT_OF_WORKER, record.next, record.left);
	return 0;
}

void __wrap_xp_worker_stop(struct xp_worker *worker)
{
	worker->pid = 0;
}

/* No other program is started, and no thread that an input names is sampled. */
int __wrap_xp_companion_path(const char *name, char **out, struct xp_error *error)
{
	if (strcmp(name, XP_WORKER_PROGRAM) != 0)
		return xp_fail(error, ENOENT, "%s is left out", name);
	*out = strdup(name);
	return 0;
}

void __wrap_xp_sampler_watch(struct xp_sampler *sampler, pid_t pid, pid_t tid)
{
	(void)sampler, (void)pid, (void)tid;
}

static void send_request(struct xp_collector *collector, struct xp_reader request)
{
	struct sockaddr_un address;
	socklen_t length = xp_agent_address(xp_collector_socket(collector), &address);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	REQUIRE(!connect(fd, (struct sockaddr *)&address, length));
	REQUIRE(write(fd, request.next, request.left) >= 0 && !shutdown(fd, SHUT_WR));
	xp_collector_serve(collector, 0);
	xp_collector_reap(collector);
	xp_collector_serve(collector, 0);
	close(fd);
}

/* The socket would tell that of a process in a container. */
static void make_tenant(struct xp_collector *collector)
{
	LIST_FIRST(&collector->processes)->tenant = TENANT;
	xp_array_for_each(module, &collector->modules.all)
		(*module)->tenant = TENANT;
}

static void flush(struct xp_run *run)
{
	xp_collector_flush(run->collector);
	xp_features_tell(run->options->features, flush);
}

static void play(struct xp_run *run, struct xp_reader stream, bool is_tenant)
{
	int ring_fd = xp_process_greet(run->collector, getpid(), is_tenant ? TENANT : 0);
	struct xp_process *process = LIST_FIRST(&run->collector->processes);
	struct xp_reader record;
	uint32_t type;

	REQUIRE(ring_fd >= 0 && !close(ring_fd));
	while (xp_record_next(&stream, &type, &record)) {
		struct xp_session *session = SLIST_FIRST(&process->sessions);

		if (type == INPUT_REQUEST)
			send_request(run->collector, record);
		else if (type == INPUT_FLUSH)
			flush(run);
		else if (type != INPUT_ANSWER_END && !(type & INPUT_OF_WORKER))
			xp_ring_put(session->ring, type, record.next, record.left, NULL, 0);
		if (is_tenant)
			make_tenant(run->collector);
	}
}

static void record(struct xp_features *features, struct xp_reader stream, bool is_tenant)
{
	struct xp_run *run = &features->run;
	struct xp_buffer line = { 0 };
	struct xp_error error;

	REQUIRE(!xp_collector_open(run->options, &run->collector, &error));
	run->store = store;
	xp_collector_set_store(run->collector, store);
	xp_store_write(store,
		       "INSERT INTO recording (xeprobe_version, command, host, tools, "
		       "started_unix_s, start_ns, target) VALUES (?, '', '', '', 0, 0, '')",
		       XP_TEXT(XP_VERSION));
	REQUIRE(!xp_features_try(features, start, 0, &error));
	play(run, stream, is_tenant);
	xp_collector_finish(run->collector);
	xp_features_tell(features, flush);
	REQUIRE(!xp_features_try(features, finish, &line, &error));
	xp_record_summarise(store, run->options->tools, &line);
	if (store->failure)
		warnx("%s", store->cause.text);
	REQUIRE(!store->failure);
	xp_collector_close(run->collector);
	xp_buffer_free(&line);
}

static void set_up(void)
{
	struct xp_error error;

	setenv("XEPROBE_CACHE", "off", 1);
	setenv("XEPROBE_CANARY", "0", 1);
	REQUIRE(!xp_store_create_in_memory("the recording", &store, &error));
	REQUIRE(!xp_store_commit(store, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct xp_reader stream = { .next = (const char *)bytes, .left = size }, first;
	struct xp_probe_text probes = { .name = "probes.cl", .text = "" };
	struct xp_collect_options options = { 0 };
	struct xp_devices devices = { 0 };
	struct xp_features features;
	struct input_options given;
	struct xp_error error;
	uint32_t type;

	if (!store)
		set_up();
	if (!xp_record_next(&stream, &type, &first))
		return 0;
	xp_record_get(&first, &given, sizeof(given));
	answers = stream;
	options.tools = given.tools & ALL_TOOLS & ~XP_TOOL_DRIVER;
	options.per_launch = given.per_launch & 1;
	REQUIRE(!xp_features_open(&features, &options, &error));
	features.run.devices = &devices;
	if (given.tools & XP_TOOL_PROBES)
		REQUIRE(!xp_probes_add(&features.run, &probes, &error));
	if (!xp_features_try(&features, check, &error) &&
	    !xp_features_try(&features, prepare, &error))
		record(&features, stream, given.is_tenant & 1);
	xp_features_close(&features);
	/* To make the tables anew would take longer than all the rest. */
	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return 0;
}
