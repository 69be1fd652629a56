/* SPDX-License-Identifier: MIT */
/*
 * Walks the stack of each call that submits work, with the C library's unwinder, which needs no
 * frame pointers. Each distinct stack is sent once, as addresses; names are the collector's job.
 */
#include "injector/agent/callpath.h"

#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/callpath.h"
#include "common/callpath_mark.h"
#include "common/file.h"
#include "common/index.h"
#include "injector/agent/feature.h"
#include "injector/agent/guest.h"
#include "injector/agent/level-zero/newer.h"
#include "injector/agent/level-zero/tracer.h"
#include "injector/agent/session.h"

#define MAPS_MAX_BYTES (256u << 20)
#define GATE_PATIENCE_S 60

struct walk {
	const char *call;
	void *addresses[XP_CALLPATH_MAX_FRAMES];
	int depth;
	uint64_t loads; /* changes whenever a library is loaded or unloaded */
};

struct known_stack {
	struct xp_key key; /* its hash */
	uint32_t number;
};

/* Under the lock. */
static struct {
	struct xp_index stacks;
	uint32_t count;
	uint64_t loads;
} sent;

static struct xp_agent_feature callpath;
static struct xp_callpath_settings asked;

/* A list is submitted by another call than the one that each of its launches names. */
static _Thread_local const char *executing_call;

static int count_loads(struct dl_phdr_info *object, size_t size, void *out)
{
	(void)size;
	*(uint64_t *)out = object->dlpi_adds + object->dlpi_subs;
	return 1;
}

__attribute__((noinline)) static void walk_stack(struct walk *walk, const char *call)
{
	int first = 0;

	walk->call = call;
	walk->depth = backtrace(walk->addresses, XP_CALLPATH_MAX_FRAMES);
	/* A sanitizer in the program wraps backtrace(), whose frame must pass for the agent's. */
	while (first < walk->depth && walk->addresses[first] != __builtin_return_address(0))
		first++;
	for (int i = 0; first < walk->depth && i < first; i++)
		walk->addresses[i] = __builtin_return_address(0);
	dl_iterate_phdr(count_loads, &walk->loads);
}

static bool emit(enum xp_callpath_event type, const void *fixed, size_t fixed_bytes,
		 const struct xp_buffer *tail)
{
	return !tail->failed && xp_session_emit((enum xp_agent_record)type, fixed, fixed_bytes,
						tail->items, tail->count);
}

static bool send_maps(void)
{
	struct xp_buffer all = { 0 }, code = { 0 };
	struct xp_error ignored;
	bool is_sent;

	/* /proc/self shows no memory once the first thread has left. */
	xp_read_file("/proc/thread-self/maps", MAPS_MAX_BYTES, &all, &ignored);
	for (char *rest = all.items, *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, "xp ") || strstr(line, "xs "))
			xp_buffer_printf(&code, "%s\n", line);
	xp_buffer_append(&code, NULL, 1);
	is_sent = emit(XP_CALLPATH_MAPS, NULL, 0, &code);
	xp_buffer_free(&all);
	xp_buffer_free(&code);
	return is_sent;
}

static bool send_stack(const struct walk *walk)
{
	struct xp_callpath_stack stack = { walk->depth, walk->depth == XP_CALLPATH_MAX_FRAMES };
	struct xp_buffer tail = { 0 };
	bool is_sent;

	xp_buffer_append(&tail, walk->addresses, walk->depth * sizeof(void *));
	xp_record_put_string(&tail, walk->call);
	is_sent = emit(XP_CALLPATH_STACK, &stack, sizeof(stack), &tail);
	xp_buffer_free(&tail);
	return is_sent;
}

/* With the lock. */
static uint32_t number_of(const struct walk *walk)
{
	uint64_t hash = XXH64(walk->addresses, walk->depth * sizeof(void *), (uintptr_t)walk->call);
	struct known_stack *known;

	if (walk->loads > sent.loads) {
		xp_index_free_all(&sent.stacks);
		if (!send_maps())
			return 0;
		sent.loads = walk->loads;
	}
	known = xp_index_find(&sent.stacks, hash, struct known_stack);
	if (known)
		return known->number;
	if (!send_stack(walk))
		return 0;
	sent.count++;
	known = xp_index_get(&sent.stacks, hash, sizeof(*known));
	if (known)
		known->number = sent.count;
	return sent.count;
}

uint32_t xp_callpath_here(const char *call)
{
	struct walk walk;
	uint32_t number;

	if (!callpath.is_on)
		return 0;
	walk_stack(&walk, call);
	xp_lock();
	number = number_of(&walk);
	xp_unlock();
	return number;
}

/* The first walk loads the unwinder, which must not happen under the lock. */
static void load_unwinder(struct xp_launch *launch)
{
	static atomic_bool is_loaded;
	void *address;

	(void)launch;
	if (!is_loaded)
		backtrace(&address, 1);
	is_loaded = true;
}

/* After the call, so that the walk neither delays the work nor counts as the call's time. */
static void announce(struct xp_launch *launch)
{
	static _Thread_local uint64_t walked_call_ns;
	static _Thread_local uint32_t stack;
	struct xp_callpath_launch event = { .number = launch->event.number };

	if (launch->event.call_start_ns != walked_call_ns) {
		struct walk walk;

		walked_call_ns = launch->event.call_start_ns;
		walk_stack(&walk, executing_call ?: launch->call);
		stack = number_of(&walk);
		if (asked.wants_marks)
			ioctl(-(int)launch->event.tid, XP_CALLPATH_MARK, walked_call_ns);
	}
	event.stack = stack;
	if (stack)
		emit(XP_CALLPATH_LAUNCH, &event, sizeof(event), &(struct xp_buffer){ 0 });
}

static void note_append(struct xp_launch *launch)
{
	(void)launch;
	executing_call = NULL;
}

#define EXECUTES(name, type)                     \
	XP_ZE_WATCH_BEFORE(callpath, name, type) \
	{                                        \
		executing_call = "ze" #name;     \
	}

EXECUTES(CommandQueueExecuteCommandLists, ze_command_queue_execute_command_lists_params_t)
EXECUTES(CommandListImmediateAppendCommandListsExp, struct xp_ze_append_lists)
EXECUTES(CommandListImmediateAppendCommandListsWithParameters, struct xp_ze_append_lists)

static void await_probes(char gate)
{
	XP_KEEP_ERRNO;
	const char *name = getenv(XP_CALLPATH_GATE_VARIABLE);
	struct timeval patience = { .tv_sec = GATE_PATIENCE_S };
	int fd = name ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
	struct sockaddr_un address;
	socklen_t length;
	char nothing;

	if (fd < 0)
		return;
	length = xp_agent_address(name, &address);
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (!connect(fd, (struct sockaddr *)&address, length) &&
	    send(fd, &gate, 1, MSG_NOSIGNAL) == 1 && !shutdown(fd, SHUT_WR))
		TEMP_FAILURE_RETRY(recv(fd, &nothing, 1, 0));
	close(fd);
}

static void await_first_probes(void)
{
	await_probes(XP_CALLPATH_STARTS);
}

/* A uprobe is for one process, so a child needs its own. */
__attribute__((constructor)) static void start_program(void)
{
	if (!getenv(XP_CALLPATH_GATE_VARIABLE))
		return;
	pthread_atfork(NULL, NULL, await_first_probes);
	await_first_probes();
}

/* The collector's session is new, and knows no stack. */
static void start(struct xp_reader *settings)
{
	xp_record_get(settings, &asked, sizeof(asked));
	xp_index_free_all(&sent.stacks);
	sent.count = sent.loads = 0;
	await_probes(XP_CALLPATH_USES_GPU);
}

static struct xp_agent_feature callpath = {
	.name = XP_CALLPATH_FEATURE,
	.welcome = start,
	.appending = note_append,
	.submitting = load_unwinder,
	.announced = announce,
};
XP_AGENT_FEATURE(callpath);
