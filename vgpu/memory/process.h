/* SPDX-License-Identifier: MIT */
/*
 * A client's address space. As with the pinned pages of a real driver, access ignores mprotect,
 * outlives the thread that asked, and never lands in another program after exec or a reused pid.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

struct xp_process {
	atomic_uint references;
	pid_t pid;
	int memory; /* /proc/PID/mem */
};

/* The process of the thread `tid`. */
int xp_process_open(pid_t tid, struct xp_process **out);
struct xp_process *xp_process_get(struct xp_process *process);
void xp_process_put(struct xp_process *process);

/* These fail with -ESRCH once the process has gone, and otherwise with -EFAULT. */
int xp_process_read(const struct xp_process *process, uint64_t address, void *bytes, size_t size);
int xp_process_write(const struct xp_process *process, uint64_t address, const void *bytes,
		     size_t size);

/* Writes up to IOV_MAX pieces. Call it only just after a read that succeeded. */
int xp_process_scatter(const struct xp_process *process, const struct iovec *from,
		       const struct iovec *to, size_t count);
