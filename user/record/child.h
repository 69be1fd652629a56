/* SPDX-License-Identifier: MIT */
/*
 * The command that is recorded. It gets xeprobe's input, output and signals, and gives its status.
 * An empty command is no process, and ends well at the first signal.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "common/array.h"
#include "common/error.h"
#include "user/record/witness.h"

/* Without it, AddressSanitizer would refuse to start behind a preloaded library. */
#define XP_ASAN_OPTION "verify_asan_link_order=0"

struct xp_child {
	char *const *command;
	XP_ARRAY(char *) variables; /* "NAME=VALUE", on top of xeprobe's environment */
	int agent_fd;		    /* -1 unless the agent's path leads through it */
	int signal_fd;		    /* readable when xp_child_tend() has something to do */
	int spared_signal;	    /* one that is xeprobe's own, or 0 */
	sigset_t inherited_mask;
	struct sigaction inherited_on_child;
	struct rlimit inherited_files;
	struct xp_witness witness;
	pid_t pid;
	int gate_fd;
	bool has_ended;
	int wait_status;
};

/*
 * Call it first: it notes what the command is to inherit. Fails with -ENOENT or -EACCES, as exec
 * would, if the command cannot be run.
 */
int xp_child_open(struct xp_child *child, char *const *command, struct xp_error *error);
/* A command that was never let go is ended. */
void xp_child_close(struct xp_child *child);

/* Whether this machine's compiler gives zebins only when it is asked to. */
bool xp_compiler_needs_asking(void);

/* Makes the command, and all that it starts, load the agent and report to that socket. */
int xp_child_add_agent(struct xp_child *child, const char *socket_name, struct xp_error *error);

/* Becomes the command. If it cannot, it says why and returns the exit status for that. */
int xp_exec_command(char *const *command);

/* Makes the process, which waits before its exec until it is let go. */
int xp_child_fork(struct xp_child *child, struct xp_error *error);
void xp_child_let_go(struct xp_child *child);

/* Passes on the signals that were sent to xeprobe, and notices the command's end. */
void xp_child_tend(struct xp_child *child);

/* As a shell gives it. */
int xp_child_status(const struct xp_child *child);

/* If a signal ended the command, ends xeprobe by the same. */
void xp_child_imitate(const struct xp_child *child);
