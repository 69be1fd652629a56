/* SPDX-License-Identifier: MIT */
/* A worker that takes too long is ended, and the reason names the limit. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "common/clock.h"
#include "user/collect/worker.h"

static void is_ended_after_five_minutes(void **state)
{
	struct xp_collect_options options = { 0 };
	struct xp_buffer output = { 0 };
	struct xp_worker worker;
	struct xp_error error;
	pid_t pid;

	(void)state;
	assert_int_equal(xp_array_push(&options.worker_arguments, "60"), 0);
	assert_int_equal(xp_worker_start(&worker, "/bin/sleep", &options, "", 0, &error), 0);
	pid = worker.pid;
	worker.start_ns -= 240 * XP_SECOND_NS;
	assert_int_equal(xp_worker_poll(&worker, &output, &error), -EAGAIN);
	worker.start_ns -= 60 * XP_SECOND_NS;
	assert_int_equal(xp_worker_poll(&worker, &output, &error), -ETIME);
	assert_string_equal(error.text, "the worker took more than 300 s over its module");
	assert_int_equal(kill(pid, 0), -1);
	xp_array_free(&options.worker_arguments);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(is_ended_after_five_minutes) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
