/* SPDX-License-Identifier: MIT */
/* Reaches a client's memory through /proc. */
#include "vgpu/memory/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

static int read_process_id(pid_t tid, pid_t *out)
{
	static const char key[] = "\nTgid:";
	struct xp_buffer status = { 0 };
	struct xp_error error;
	const char *line;
	char path[32];
	int err;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	err = xp_read_file(path, SIZE_MAX, &status, &error);
	line = err ? NULL : strstr(status.items, key);
	if (line)
		*out = (pid_t)strtol(line + strlen(key), NULL, 10);
	xp_buffer_free(&status);
	return line ? 0 : -ESRCH;
}

int xp_process_open(pid_t tid, struct xp_process **out)
{
	struct xp_process process = { .references = 1 };
	int err = read_process_id(tid, &process.pid);
	char path[32];

	if (err)
		return err;
	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	process.memory = open(path, O_RDWR | O_CLOEXEC);
	if (process.memory < 0)
		return xp_error_negative(errno);
	*out = malloc(sizeof(process));
	if (!*out) {
		close(process.memory);
		return -ENOMEM;
	}
	**out = process;
	return 0;
}

struct xp_process *xp_process_get(struct xp_process *process)
{
	process->references++;
	return process;
}

void xp_process_put(struct xp_process *process)
{
	if (!process || --process->references)
		return;
	close(process->memory);
	free(process);
}

static int outcome(ssize_t done, size_t size)
{
	if (done == (ssize_t)size)
		return 0;
	return done ? -EFAULT : -ESRCH;
}

int xp_process_read(const struct xp_process *process, uint64_t address, void *bytes, size_t size)
{
	return outcome(pread(process->memory, bytes, size, (off_t)address), size);
}

int xp_process_write(const struct xp_process *process, uint64_t address, const void *bytes,
		     size_t size)
{
	return outcome(pwrite(process->memory, bytes, size, (off_t)address), size);
}

/* /proc takes a system call for each piece, so it gets only those that are write-protected. */
int xp_process_scatter(const struct xp_process *process, const struct iovec *from,
		       const struct iovec *to, size_t count)
{
	ssize_t done = process_vm_writev(process->pid, from, count, to, count, 0);
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		done -= (ssize_t)from[i].iov_len;
		if (done < 0)
			err = xp_process_write(process, (uintptr_t)to[i].iov_base, from[i].iov_base,
					       from[i].iov_len);
	}
	return err;
}
