/* SPDX-License-Identifier: MIT */
/*
 * Some of the runtime's waits spin without ever asking whether the GPU has hung. They are told by
 * processor time, so that a process that is idle, or stopped in a debugger, is left alone.
 */
#include "vgpu/engine/watchdog.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "vgpu/clock.h"
#include "vgpu/engine/queue.h"
#include "vgpu/say.h"

#define PATIENCE_S 10
#define PERIOD_MS 250

/* Returns false when the process has ended, or has given its hung queues up. */
static bool wait_until_stuck(pid_t pid, int pidfd, clockid_t clock)
{
	uint64_t since_ns = xp_clock_read_ns(clock);

	while (!poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, PERIOD_MS)) {
		uint64_t now_ns = xp_clock_read_ns(clock);
		bool asked, hung;

		xp_gpu_lock();
		hung = xp_process_is_hung(pid, &asked);
		xp_gpu_unlock();
		if (!hung)
			return false;
		if (asked)
			since_ns = now_ns;
		if (now_ns > since_ns + PATIENCE_S * XP_NS_PER_S)
			return true;
	}
	return false;
}

static void *watch(void *argument)
{
	pid_t pid = (pid_t)(intptr_t)argument;
	int pidfd = pidfd_open(pid, 0);
	struct xp_error error;
	clockid_t clock;

	if (pidfd < 0)
		return NULL;
	if (!clock_getcpuclockid(pid, &clock) && wait_until_stuck(pid, pidfd, clock)) {
		xp_error_set(&error,
			     "killing process %d, which has spun for %d s since its GPU hung", pid,
			     PATIENCE_S);
		xp_vgpu_say(&error);
		pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
	}
	close(pidfd);
	return NULL;
}

void xp_watchdog_start(pid_t pid)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, watch, (void *)(intptr_t)pid))
		pthread_detach(thread);
}
