/* SPDX-License-Identifier: MIT */
/* Creating, keeping, committing and recovering recordings. test_report.py has the damaged ones. */
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/check.h"
#include "user/store/store.h"

#define PATH XP_STORE_DEFAULT_PATH

static struct xp_error error;

static int enter_empty_directory(void **state)
{
	char *directory = strdup("/tmp/xeprobe-test-XXXXXX");

	*state = directory;
	return !directory || !mkdtemp(directory) || chdir(directory);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
	(void)status, (void)type, (void)where;
	return remove(path);
}

static int remove_directory(void **state)
{
	XP_AUTO_FREE char *directory = *state;

	return chdir("/") || nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static struct xp_store *create(const char *path, const char *expected_copy)
{
	XP_AUTO_FREE char *kept = NULL;
	struct xp_store *store;

	assert_int_equal(xp_store_create(path, &store, &kept, &error), 0);
	assert_string_equal(kept ? kept : "", expected_copy);
	return store;
}

static void add_notes(struct xp_store *store, int count)
{
	for (int i = 0; i < count; i++)
		xp_store_write(store, "INSERT INTO notes (text) VALUES (printf('%.*c', ?, 'x'))",
			       XP_INT(1000));
}

static void record_notes(const char *path, const char *expected_copy, int count)
{
	struct xp_store *store = create(path, expected_copy);

	add_notes(store, count);
	assert_int_equal(xp_store_commit(store, &error), 0);
	xp_store_close(store);
}

static int64_t count_notes(const char *path)
{
	struct xp_store *store;
	int64_t count;

	assert_int_equal(xp_store_open(path, &store, &error), 0);
	count = xp_store_write_values(store, "SELECT count(*) FROM notes", NULL, 0);
	xp_store_close(store);
	return count;
}

/* Commits three notes, then writes more than SQLite's cache holds, so that the file is changed. */
static void record_and_be_killed(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct xp_store *store = create(PATH, "");

		add_notes(store, 3);
		xp_store_commit(store, &error);
		add_notes(store, 10000);
		raise(SIGKILL);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	assert_int_equal(access(PATH "-journal", F_OK), 0);
}

static void every_earlier_recording_is_kept(void **state)
{
	(void)state;
	record_notes(PATH, "", 1);
	record_notes(PATH, PATH ".1", 2);
	record_notes(PATH, PATH ".2", 3);
	assert_int_equal(count_notes(PATH ".1"), 1);
	assert_int_equal(count_notes(PATH ".2"), 2);
	assert_int_equal(count_notes(PATH), 3);
	assert_int_not_equal(access(PATH "-journal", F_OK), 0);
}

static void a_killed_writer_leaves_its_last_commit(void **state)
{
	(void)state;
	record_and_be_killed();
	assert_int_equal(count_notes(PATH), 3);
}

static void a_journal_is_kept_with_its_recording(void **state)
{
	(void)state;
	record_and_be_killed();
	record_notes(PATH, PATH ".1", 1);
	assert_int_equal(access(PATH ".1-journal", F_OK), 0);
	assert_int_equal(count_notes(PATH ".1"), 3);
	assert_int_equal(count_notes(PATH), 1);
}

static void a_journal_that_was_left_behind_spoils_no_other_recording(void **state)
{
	(void)state;
	record_and_be_killed();
	record_notes(PATH, PATH ".1", 20);
	assert_int_equal(unlink(PATH ".1"), 0);
	record_notes(PATH, PATH ".2", 1);
	assert_int_equal(count_notes(PATH ".2"), 20);
}

static void a_recording_in_progress_can_be_read_but_not_replaced(void **state)
{
	struct xp_store *writer = create(PATH, ""), *other;
	char *kept;

	(void)state;
	add_notes(writer, 2);
	assert_int_equal(xp_store_commit(writer, &error), 0);
	assert_int_equal(xp_store_create(PATH, &other, &kept, &error), -EBUSY);
	assert_null(kept);

	assert_int_equal(xp_store_open(PATH, &other, &error), 0);
	assert_int_equal(xp_store_write_values(other, "SELECT count(*) FROM notes", NULL, 0), 2);
	add_notes(writer, 1);
	assert_int_equal(xp_store_commit(writer, &error), 0);
	xp_store_close(other);
	xp_store_close(writer);
	assert_int_equal(count_notes(PATH), 3);
}

static void only_files_are_replaced(void **state)
{
	struct xp_store *store;
	char *kept;

	(void)state;
	assert_int_equal(mkdir("out", 0700), 0);
	assert_int_equal(xp_store_create("out", &store, &kept, &error), -EINVAL);
	assert_string_equal(error.text, "cannot record to out: it is not a regular file");
	assert_int_equal(xp_store_create("no/such", &store, &kept, &error), -ENOENT);
	assert_string_equal(error.text, "cannot create no/such: No such file or directory");
}

static void names_that_sqlite_gives_a_meaning_are_files(void **state)
{
	static const char *const names[] = { ":memory:", "file:a?mode=memory", "caf\xc3\xa9 1.db" };

	(void)state;
	for (size_t i = 0; i < XP_COUNT_OF(names); i++) {
		record_notes(names[i], "", 1);
		assert_int_equal(count_notes(names[i]), 1);
	}
}

static void a_process_keeps_its_id_and_a_reused_pid_gets_another(void **state)
{
	struct xp_store *store = create(PATH, "");
	int64_t id = xp_store_process(store, 7, 100, "sh");

	(void)state;
	assert_int_not_equal(xp_store_process(store, 7, 200, "later"), id);
	assert_int_equal(xp_store_process(store, 7, 100, "it's"), id);
	assert_int_equal(
		xp_store_write(store, "SELECT id FROM processes WHERE comm = ?", XP_TEXT("it's")),
		id);
	xp_store_close(store);
}

static void the_commit_reports_the_first_failed_write(void **state)
{
	struct xp_store *store = create(PATH, "");

	(void)state;
	xp_store_write(store, "INSERT INTO notes (text) VALUES (?)", XP_TEXT(NULL));
	assert_int_equal(xp_store_process(store, 7, 100, "sh"), 0);
	assert_int_not_equal(xp_store_commit(store, &error), 0);
	assert_string_equal(error.text, PATH ": NOT NULL constraint failed: notes.text");
	xp_store_close(store);
}

static void a_file_that_cannot_grow_keeps_its_last_commit(void **state)
{
	struct xp_store *store = create(PATH, "");
	struct rlimit before;
	int err;

	(void)state;
	add_notes(store, 2);
	assert_int_equal(xp_store_commit(store, &error), 0);
	getrlimit(RLIMIT_FSIZE, &before);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 18, before.rlim_max });
	add_notes(store, 1000);
	err = xp_store_commit(store, &error);
	xp_store_close(store);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_not_equal(err, 0);
	assert_int_equal(count_notes(PATH), 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_empty_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_earlier_recording_is_kept),
		TEST(a_killed_writer_leaves_its_last_commit),
		TEST(a_journal_is_kept_with_its_recording),
		TEST(a_journal_that_was_left_behind_spoils_no_other_recording),
		TEST(a_recording_in_progress_can_be_read_but_not_replaced),
		TEST(only_files_are_replaced),
		TEST(names_that_sqlite_gives_a_meaning_are_files),
		TEST(a_process_keeps_its_id_and_a_reused_pid_gets_another),
		TEST(the_commit_reports_the_first_failed_write),
		TEST(a_file_that_cannot_grow_keeps_its_last_commit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
