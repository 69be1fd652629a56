/* SPDX-License-Identifier: MIT */
/*
 * The agent's way into Level Zero. However the loader came into the process and whichever call
 * starts it, it asks the C library whether to use its tracing layer. The agent attaches its tracer
 * at that moment and answers yes. A process without a loader never asks, and nothing is loaded.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/agent.h"
#include "injector/agent/guest.h"
#include "injector/agent/level-zero/tracer.h"
#include "injector/agent/session.h"

/* Not through dlsym(): that allocates, and allocators call getenv() while they start. */
static char *look_up(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = environ; length && entry && *entry; entry++)
		if (**entry == *name && !strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

XP_HOOK char *getenv(const char *name)
{
	XP_KEEP_ERRNO;
	static char yes[] = "1";

	if (!strcmp(name, "ZE_ENABLE_TRACING_LAYER") && look_up(XP_AGENT_SOCKET_VARIABLE) &&
	    xp_ze_attach(__builtin_return_address(0)))
		return yes;
	/* The OpenCL loader starts no layer if it finds no GPU, yet the recording should know of
	 * it. */
	if (!strcmp(name, "OCL_ICD_VENDORS"))
		xp_session_start();
	return look_up(name);
}
