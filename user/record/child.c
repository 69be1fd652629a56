/* SPDX-License-Identifier: MIT */
#include "user/record/child.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/agent.h"
#include "common/file.h"
#include "common/privilege.h"
#include "user/command/command.h"

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

/* 0, or the errno that exec would give. */
static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

static int check_command(const char *name)
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";
	int code = ENOENT;

	if (!*name || strchr(name, '/'))
		return check_file(name);
	for (;; directory++) {
		int length = (int)strcspn(directory, ":");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%s%s", length, directory, length ? "/" : "",
			 name);
		if (!check_file(path))
			return 0;
		if (!access(path, F_OK))
			code = EACCES;
		directory += length;
		if (!*directory)
			return code;
	}
}

int xp_child_open(struct xp_child *child, char *const *command, struct xp_error *error)
{
	int code = command[0] ? check_command(command[0]) : 0;

	*child = (struct xp_child){ command, .agent_fd = -1, .signal_fd = -1, .gate_fd = -1 };
	getrlimit(RLIMIT_NOFILE, &child->inherited_files);
	/* While it is ignored, no worker can be waited for, and those of probes run early. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &child->inherited_on_child);
	if (code)
		return xp_fail(error, code == ENOENT ? ENOENT : EACCES, "cannot run %s: %s",
			       command[0], strerror(code));
	return 0;
}

void xp_child_close(struct xp_child *child)
{
	if (child->gate_fd >= 0) {
		close(child->gate_fd);
		waitpid(child->pid, NULL, 0);
	}
	xp_witness_stop(&child->witness);
	if (child->agent_fd >= 0)
		close(child->agent_fd);
	if (child->signal_fd >= 0)
		close(child->signal_fd);
	xp_array_for_each(variable, &child->variables)
		free(*variable);
	xp_array_free(&child->variables);
}

static int set_variable(struct xp_child *child, const char *name, const char *before,
			const char *value)
{
	char *variable;

	if (asprintf(&variable, "%s=%s%s%s", name, before, *before ? ":" : "", value) < 0)
		return -ENOMEM;
	if (!xp_array_push(&child->variables, variable))
		return 0;
	free(variable);
	return -ENOMEM;
}

/* Keeps what the user has in a list with colons. */
static int extend_variable(struct xp_child *child, const char *name, const char *value)
{
	return set_variable(child, name, getenv(name) ?: "", value);
}

/*
 * Older compilers deliver patch tokens unless they are asked. Newer runtimes turn their cache off
 * at the sight of any IGC_ variable; their compiler is known by the library that comes with it.
 */
bool xp_compiler_needs_asking(void)
{
	return !dlopen("libiga64.so.2", RTLD_LAZY);
}

int xp_child_add_agent(struct xp_child *child, const char *socket_name, struct xp_error *error)
{
	XP_AUTO_FREE char *path = NULL;
	char alias[64];
	const char *agent;
	int err = xp_companion_path(XP_AGENT_LIBRARY, &path, error);

	if (err)
		return err;
	agent = path;
	/* The dynamic linker splits a path at the first two, expands the third, and has no quotes.
	 */
	if (strpbrk(path, " :$")) {
		child->agent_fd = open(path, O_RDONLY | O_CLOEXEC);
		if (child->agent_fd < 0)
			return xp_fail_errno(error, "cannot open %s", path);
		snprintf(alias, sizeof(alias), "/proc/%d/fd/%d", getpid(), child->agent_fd);
		agent = alias;
	}
	if (!getenv("IGC_EnableZEBinary") && xp_compiler_needs_asking() &&
	    (set_variable(child, "IGC_EnableZEBinary", "", "1") ||
	     set_variable(child, XP_AGENT_ZEBIN_VARIABLE, "", "1")))
		return xp_fail_memory(error);
	if (set_variable(child, XP_AGENT_SOCKET_VARIABLE, "", socket_name) ||
	    extend_variable(child, "LD_PRELOAD", agent) ||
	    extend_variable(child, "OPENCL_LAYERS", agent) ||
	    extend_variable(child, "ASAN_OPTIONS", XP_ASAN_OPTION))
		return xp_fail_memory(error);
	return 0;
}

int xp_exec_command(char *const *command)
{
	int code;

	unsetenv(XP_UNTRUSTED_VARIABLE);
	execvp(command[0], command);
	code = errno;
	xp_say("cannot run %s: %s", command[0], strerror(code));
	return code == ENOENT ? XP_EXIT_NOT_FOUND : XP_EXIT_CANNOT_RUN;
}

__attribute__((noreturn)) static void become_command(const struct xp_child *child, int gate_fd)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
		_exit(XP_EXIT_OWN_FAILURE);
	xp_array_for_each(variable, &child->variables)
		putenv(*variable);
	setrlimit(RLIMIT_NOFILE, &child->inherited_files);
	sigaction(SIGCHLD, &child->inherited_on_child, NULL);
	sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
	_exit(xp_exec_command(child->command));
}

static int catch_signals(struct xp_child *child, struct xp_error *error)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < XP_COUNT_OF(passed_on); i++)
		if (passed_on[i] != child->spared_signal)
			sigaddset(&signals, passed_on[i]);
	child->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child->signal_fd < 0)
		return xp_fail_errno(error, "cannot catch signals");
	/* A write that fails must not end xeprobe. */
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &child->inherited_mask);
	return 0;
}

int xp_child_fork(struct xp_child *child, struct xp_error *error)
{
	int gate[2];
	int err = catch_signals(child, error);

	if (err || !child->command[0])
		return err;
	err = xp_witness_start(&child->witness, error);
	if (err)
		return err;
	if (pipe2(gate, O_CLOEXEC))
		return xp_fail_errno(error, "cannot make a pipe");
	child->pid = fork();
	if (!child->pid) {
		close(gate[1]);
		become_command(child, gate[0]);
	}
	if (child->pid < 0) {
		err = xp_fail_errno(error, "cannot start a process");
		close(gate[1]);
	} else {
		child->gate_fd = gate[1];
	}
	close(gate[0]);
	return err;
}

void xp_child_let_go(struct xp_child *child)
{
	struct xp_error ignored; /* the process is dead, and its status will say of what */

	if (!child->pid)
		return;
	xp_write_all(child->gate_fd, "", 1, &ignored);
	close(child->gate_fd);
	child->gate_fd = -1;
}

void xp_child_tend(struct xp_child *child)
{
	struct signalfd_siginfo signal;

	while (read(child->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		int number = (int)signal.ssi_signo;

		if (number == SIGCHLD || child->has_ended)
			continue;
		if (!child->pid) {
			child->has_ended = true;
			continue;
		}
		/* What was sent to the whole group has reached the command already. */
		if ((!xp_witness_saw(&child->witness, number) ||
		     getpgid(child->pid) != getpgrp()) &&
		    signal.ssi_pid != (uint32_t)child->pid)
			kill(child->pid, number);
	}
	if (child->pid && !child->has_ended)
		child->has_ended = waitpid(child->pid, &child->wait_status, WNOHANG) > 0;
}

int xp_child_status(const struct xp_child *child)
{
	return WIFSIGNALED(child->wait_status) ? 128 + WTERMSIG(child->wait_status)
					       : WEXITSTATUS(child->wait_status);
}

void xp_child_imitate(const struct xp_child *child)
{
	int number = WTERMSIG(child->wait_status);
	sigset_t only;

	if (!WIFSIGNALED(child->wait_status))
		return;
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}
