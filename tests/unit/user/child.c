/* SPDX-License-Identifier: MIT */
/* What the recorded command inherits. test_record.py has the cases that need no eBPF. */
#include "user/record/child.h"

#include <poll.h>

#include "tests/unit/check.h"

/* A collector that serves the machine raises its own limit before the command is forked. */
static void the_command_keeps_its_limit_on_files(void **state)
{
	char *command[] = { "sh", "-c", "exit $(ulimit -Sn)", NULL };
	struct xp_child child;
	struct xp_error error;
	struct rlimit files;

	(void)state;
	getrlimit(RLIMIT_NOFILE, &files);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, files.rlim_max }), 0);
	assert_ok(xp_child_open(&child, command, &error), &error);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 200, files.rlim_max }), 0);
	assert_ok(xp_child_fork(&child, &error), &error);
	for (xp_child_let_go(&child); !child.has_ended; xp_child_tend(&child))
		poll(&(struct pollfd){ .fd = child.signal_fd, .events = POLLIN }, 1, -1);
	xp_child_close(&child);
	assert_int_equal(xp_child_status(&child), 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_command_keeps_its_limit_on_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
