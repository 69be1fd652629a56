/* SPDX-License-Identifier: MIT */
/* Code past the limit on a process's mappings has no file, and the rest keeps its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#include "user/callpath/files.h"

#define LIMIT 8192
#define PAGE 4096ul

static void too_many_are_no_error(void **state)
{
	struct xp_files files = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct xp_mappings mappings = { 0 };
	struct xp_buffer text = { 0 };

	(void)state;
	for (size_t page = 1; page <= LIMIT + 10; page++)
		xp_buffer_printf(&text, "%lx-%lx r-xp 0 08:01 7 /gone/code.so\n", page * PAGE,
				 (page + 1) * PAGE);
	assert_int_equal(xp_mappings_parse(&mappings, &files, getpid(), text.items), 0);
	assert_string_equal(xp_mappings_find(&mappings, LIMIT * PAGE).file->name, "code.so");
	assert_null(xp_mappings_find(&mappings, (LIMIT + 1) * PAGE).file);
	xp_buffer_free(&text);
	xp_array_free(&mappings);
	xp_files_free(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(too_many_are_no_error) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
