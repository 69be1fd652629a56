/* SPDX-License-Identifier: MIT */
#include "user/selftest/trial.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "user/collect/shelf.h"
#include "user/selftest/canary.h"
#include "user/views/view.h"

#define OUTPUT_MAX_BYTES (1u << 20)
#define POLL_PERIOD_US 2000
#define RECORDING "trial.db"
#define PROBE "selftest.cl"

const char *const xp_trial_apis[] = { "level-zero", "opencl", NULL };

static const char *const mode_words[] = {
	[XP_TRIAL_CHECK_ALL] = NULL,
	[XP_TRIAL_TINY] = "tiny",
	[XP_TRIAL_TIMED] = "time",
};

bool xp_trial_line(const struct xp_trial *trial, const char *label, size_t index,
		   struct xp_error *out)
{
	for (const char *line = trial->output.items; line && *line;
	     line += strcspn(line, "\n"), line += !!*line) {
		if (strncmp(line, label, strlen(label)) != 0 || index--)
			continue;
		line += strlen(label);
		xp_error_set(out, "%.*s", (int)strcspn(line, "\n"), line);
		return true;
	}
	return false;
}

/* In a group of its own, so that all of it can be ended. */
__attribute__((noreturn)) static void become(const char *const *words, int output_fd)
{
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output_fd, STDOUT_FILENO);
	dup2(output_fd, STDERR_FILENO);
	setenv(XP_CANARY_VARIABLE, "0", true);
	setenv(XP_SHELF_VARIABLE, "off", true);
	execv(words[0], (char *const *)words);
	_exit(EXIT_FAILURE);
}

/* A process that is stuck in the driver may never die, so it is not waited for. */
static int await_end(struct xp_trial *trial, pid_t pid, int *status, struct xp_error *error)
{
	for (uint64_t start_ns = xp_now_ns(); !waitpid(pid, status, WNOHANG);) {
		usleep(POLL_PERIOD_US);
		trial->took_ns = xp_now_ns() - start_ns;
		if (trial->took_ns < trial->limit_ns)
			continue;
		kill(-pid, SIGKILL);
		return xp_fail(error, ETIME, "it did not end within %" PRIu64 " s",
			       trial->limit_ns / XP_SECOND_NS);
	}
	return 0;
}

static int judge_output(const struct xp_trial *trial, int status, struct xp_error *error)
{
	struct xp_error label;

	xp_error_set(&label, XP_TRIAL_PROGRAM "%s: ", trial->api);
	if (WIFSIGNALED(status))
		return xp_fail(error, EIO, "it died: %s", strsignal(WTERMSIG(status)));
	if (!status && xp_trial_line(trial, XP_TRIAL_CORRECT, 0, error))
		return 0;
	if (!xp_trial_line(trial, label.text, 0, error) &&
	    !xp_trial_line(trial, "xeprobe: ", 0, error) && !xp_trial_line(trial, "", 0, error))
		xp_error_set(error, "it failed with status %d", WEXITSTATUS(status));
	return -EIO;
}

static int execute(struct xp_trial *trial, const char *const *words, struct xp_error *error)
{
	int fd = memfd_create("xeprobe-trial", MFD_CLOEXEC), status = 0, err;
	pid_t pid = fd < 0 ? -1 : fork();

	if (!pid)
		become(words, fd);
	err = pid < 0 ? xp_fail_errno(error, "cannot start a process")
		      : await_end(trial, pid, &status, error);
	if (fd < 0)
		return err;
	lseek(fd, 0, SEEK_SET);
	err = err ?: xp_read_all(fd, OUTPUT_MAX_BYTES, &trial->output, error);
	close(fd);
	return err ?: judge_output(trial, status, error);
}

static int check_fact(struct xp_report *report, const struct xp_selftest_fact *fact, int64_t gpus,
		      struct xp_error *error)
{
	const struct xp_view *view = fact->view ? xp_view_find(fact->view) : NULL;
	struct xp_value value = XP_NULL;
	struct xp_buffer sql = { 0 };
	struct xp_query query;
	int err;

	if (view)
		xp_buffer_printf(&sql, "WITH seen AS (%s) ", view->sql);
	xp_buffer_printf(&sql, "SELECT CAST(ifnull((%s), -1) AS INTEGER)", fact->sql);
	if (sql.failed)
		return xp_fail_memory(error);
	query = xp_query_start(report, sql.items, NULL, 0);
	if (xp_query_next(&query))
		value = xp_query_value(&query, 0);
	err = xp_query_end(&query, error);
	xp_buffer_free(&sql);
	if (!err && value.integer == -1)
		return xp_fail(error, EDOM, "%s: not measured", fact->what);
	if (!err && value.integer != gpus * fact->expected)
		return xp_fail(error, EDOM, "%s: %" PRId64 ", not %" PRId64, fact->what,
			       value.integer, gpus * fact->expected);
	return err;
}

static int check_facts(struct xp_trial *trial, struct xp_report *report, struct xp_error *error)
{
	const struct xp_selftest_fact *facts = trial->test->facts;
	struct xp_error ignored;
	size_t gpus = 0;
	int err = 0;

	while (xp_trial_line(trial, XP_TRIAL_DEVICE, gpus, &ignored))
		gpus++;
	for (size_t i = 0; !err && i < XP_COUNT_OF(trial->test->facts) && facts[i].what; i++)
		err = check_fact(report, &facts[i], (int64_t)gpus, error);
	return err;
}

/* Sets `was_patched`, and fails with the reason if a kernel that should have been was not. */
static int check_patching(struct xp_trial *trial, struct xp_report *report, struct xp_error *error)
{
	struct xp_query query = xp_query_start(
		report, "SELECT max(instrumented), max(reason) FROM process_kernels", NULL, 0);
	int err = 0;

	if (xp_query_next(&query)) {
		trial->was_patched = xp_query_value(&query, 0).integer;
		if (*xp_query_text(&query, 1))
			err = xp_fail(error, ENOTSUP, "%s", xp_query_text(&query, 1));
	}
	return xp_query_end(&query, error) ?: err;
}

static int check_recording(struct xp_trial *trial, const char *path, struct xp_error *error)
{
	struct xp_report report = { 0 };
	int err = xp_report_open(&report, path, error) ?: check_patching(trial, &report, error);

	if (!err && trial->mode != XP_TRIAL_TIMED)
		err = check_facts(trial, &report, error);
	xp_report_close(&report);
	return err;
}

static int record(struct xp_trial *trial, const char *program, const char *folder,
		  struct xp_error *error)
{
	const struct xp_selftest *test = trial->test;
	char recording[2 * PATH_MAX], probe[2 * PATH_MAX];
	const char *words[XP_COUNT_OF(test->options) + 10] = { "/proc/self/exe", "record", "-o",
							       recording };
	const char **next = words + 4;
	struct xp_error ignored;
	int err = 0;

	snprintf(recording, sizeof(recording), "%s/" RECORDING, folder);
	snprintf(probe, sizeof(probe), "%s/" PROBE, folder);
	for (size_t i = 0; i < XP_COUNT_OF(test->options) && test->options[i]; i++)
		*next++ = test->options[i];
	if (test->probe) {
		*next++ = "--probe";
		*next++ = probe;
		err = xp_write_new_file(probe, test->probe, strlen(test->probe), error);
	}
	*next++ = "--";
	*next++ = program;
	*next = mode_words[trial->mode];
	err = err ?: execute(trial, words, error);
	if (err)
		check_recording(trial, recording, &ignored);
	return err ?: check_recording(trial, recording, error);
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int xp_trial_run(struct xp_trial *trial, struct xp_error *error)
{
	XP_AUTO_FREE char *program = NULL;
	const char *temporary = getenv("TMPDIR");
	char name[64], folder[PATH_MAX];
	int err;

	snprintf(name, sizeof(name), XP_TRIAL_PROGRAM "%s", trial->api);
	err = xp_companion_path(name, &program, error);
	if (err)
		return err;
	if (!trial->test)
		return execute(trial, (const char *[]){ program, mode_words[trial->mode], NULL },
			       error);
	snprintf(folder, sizeof(folder), "%s/xeprobe-trial-XXXXXX",
		 temporary && *temporary ? temporary : P_tmpdir);
	if (!mkdtemp(folder))
		return xp_fail_errno(error, "cannot make %s", folder);
	err = record(trial, program, folder, error);
	nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
	return err;
}

void xp_trial_free(struct xp_trial *trial)
{
	xp_buffer_free(&trial->output);
}
