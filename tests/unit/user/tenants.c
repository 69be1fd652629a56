/* SPDX-License-Identifier: MIT */
/* A tenant that passes a limit on its events is cut off, and the recording names the limit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/agent.h"
#include "common/callpath.h"
#include "user/collect/collector-private.h"
#include "user/collect/feature.h"
#include "user/collect/session.h"

#define TENANT 1
#define CAP_SECONDS 20

static struct {
	struct xp_collect_options options;
	struct xp_features features;
	struct xp_collector *collector;
	struct xp_store *store;
} test;

static int greet(void **state)
{
	struct xp_error error;

	(void)state;
	memset(&test, 0, sizeof(test));
	if (xp_features_open(&test.features, &test.options, &error) ||
	    xp_collector_open(&test.options, &test.collector, &error) ||
	    xp_store_create_in_memory("test", &test.store, &error))
		return -1;
	test.features.run.store = test.store;
	xp_collector_set_store(test.collector, test.store);
	return close(xp_process_greet(test.collector, getpid(), TENANT));
}

static int finish(void **state)
{
	(void)state;
	xp_collector_finish(test.collector);
	xp_collector_close(test.collector);
	xp_features_close(&test.features);
	xp_store_close(test.store);
	return 0;
}

static struct xp_session *session(void)
{
	return xp_processes_newest_session(test.collector);
}

static void send_events(size_t count, uint32_t type, const void *fixed, size_t size,
			size_t text_bytes)
{
	XP_AUTO_FREE char *text = xp_zeroed(text_bytes + 2, 1);

	memset(text, 'x', text_bytes);
	while (count--)
		assert_true(xp_ring_put(session()->ring, type, fixed, size, text, text_bytes + 2));
	xp_session_drain(session());
}

static int64_t notes_like(const char *pattern)
{
	return xp_store_write(test.store, "SELECT count(*) FROM notes WHERE text GLOB ?",
			      XP_TEXT(pattern));
}

static void kernels(void **state)
{
	struct xp_agent_kernel kernel = { 0 };

	(void)state;
	send_events(65536, XP_AGENT_KERNEL, &kernel, sizeof(kernel), 1);
	assert_int_equal(notes_like("*"), 0);
	send_events(100, XP_AGENT_KERNEL, &kernel, sizeof(kernel), 1);
	assert_int_equal(notes_like("*limit of 65536 loaded kernels, so the rest*"), 1);
}

static void names(void **state)
{
	struct xp_agent_kernel kernel = { 0 };

	(void)state;
	send_events(1, XP_AGENT_KERNEL, &kernel, sizeof(kernel), 16384);
	assert_int_equal(notes_like("*"), 0);
	send_events(1, XP_AGENT_KERNEL, &kernel, sizeof(kernel), 16385);
	assert_int_equal(notes_like("*limit of 16384 bytes in a kernel's name*"), 1);
}

static void notes(void **state)
{
	(void)state;
	send_events(100000, XP_AGENT_NOTE, NULL, 0, 1);
	assert_int_equal(notes_like("x"), 64);
	assert_int_equal(notes_like("*limit of 64 notes*"), 1);
}

static void copies(void **state)
{
	struct xp_agent_launch copy = { .kind = XP_LAUNCH_COPY, .bytes = (1ull << 40) + 1 };

	(void)state;
	send_events(1, XP_AGENT_LAUNCH, &copy, sizeof(copy), 1);
	assert_int_equal(notes_like("*limit of 1099511627776 bytes in a copy*"), 1);
}

static void launches(void **state)
{
	struct xp_agent_launch copy = { .kind = XP_LAUNCH_COPY };

	(void)state;
	session()->in_flight_count = (1 << 20) - 1;
	send_events(1, XP_AGENT_LAUNCH, &copy, sizeof(copy), 1);
	assert_int_equal(notes_like("*"), 0);
	send_events(1, XP_AGENT_LAUNCH, &copy, sizeof(copy), 1);
	assert_int_equal(notes_like("*limit of 1048576 launches in flight*"), 1);
	session()->in_flight_count = 1;
}

static void stacks(void **state)
{
	struct xp_callpath_stack stack = { 0 };

	(void)state;
	test.options.tools = XP_TOOL_CALLPATH;
	send_events(1, XP_CALLPATH_MAPS, NULL, 0, 0);
	send_events(65536, XP_CALLPATH_STACK, &stack, sizeof(stack), 1);
	assert_int_equal(notes_like("*"), 0);
	send_events(1, XP_CALLPATH_STACK, &stack, sizeof(stack), 1);
	assert_int_equal(notes_like("*limit of 65536 stacks*"), 1);
}

static void modules(void **state)
{
	struct xp_loaded_module earlier = { .tenant = TENANT, .bytes = 1 << 30 };
	struct xp_modules *all = &test.collector->modules;

	(void)state;
	assert_int_equal(xp_array_push(&all->all, &earlier), 0);
	for (int i = 0; i < 2; i++)
		assert_null(xp_modules_add(all, "x", 1, "", getpid(), TENANT));
	all->all.count = 0;
	assert_int_equal(notes_like("*a tenant may send 4096, of 1024 MiB in all"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(kernels, greet, finish),
		cmocka_unit_test_setup_teardown(names, greet, finish),
		cmocka_unit_test_setup_teardown(notes, greet, finish),
		cmocka_unit_test_setup_teardown(copies, greet, finish),
		cmocka_unit_test_setup_teardown(launches, greet, finish),
		cmocka_unit_test_setup_teardown(stacks, greet, finish),
		cmocka_unit_test_setup_teardown(modules, greet, finish),
	};

	setrlimit(RLIMIT_CPU, &(struct rlimit){ CAP_SECONDS, CAP_SECONDS });
	return cmocka_run_group_tests(tests, NULL, NULL);
}
