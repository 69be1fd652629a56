/* SPDX-License-Identifier: MIT */
/*
 * Knows when a thread is in the callback of an event or of a memory object. OpenCL leaves it
 * undefined to wait or to make a queue there, so the agent must not do that inside their calls.
 */
#include "injector/agent/opencl/layer.h"

struct callback {
	void (*of_event)(cl_event event, cl_int status, void *data);
	void (*of_memory)(cl_mem memory, void *data);
	void *data;
};

static _Thread_local unsigned int depth;

bool xp_cl_is_in_callback(void)
{
	return depth;
}

static struct callback *keep(struct callback callback)
{
	XP_KEEP_ERRNO;
	struct callback *kept = malloc(sizeof(*kept));

	if (kept)
		*kept = callback;
	return kept;
}

/* The runtime calls each callback once, unless it has refused it. */
static cl_int drop_if_refused(cl_int result, struct callback *kept)
{
	if (result)
		free(kept);
	return result;
}

static void call_for_event(cl_event event, cl_int status, void *kept)
{
	struct callback callback = *(struct callback *)kept;

	free(kept);
	depth++;
	callback.of_event(event, status, callback.data);
	depth--;
}

static void call_for_memory(cl_mem memory, void *kept)
{
	struct callback callback = *(struct callback *)kept;

	free(kept);
	depth++;
	callback.of_memory(memory, callback.data);
	depth--;
}

static cl_int watch_event(cl_event event, cl_int status, void (*notify)(cl_event, cl_int, void *),
			  void *data)
{
	struct callback *kept = notify ? keep((struct callback){ notify, NULL, data }) : NULL;

	if (!kept)
		return xp_cl.clSetEventCallback(event, status, notify, data);
	return drop_if_refused(xp_cl.clSetEventCallback(event, status, call_for_event, kept), kept);
}

static cl_int watch_memory(cl_mem memory, void (*notify)(cl_mem, void *), void *data)
{
	struct callback *kept = notify ? keep((struct callback){ NULL, notify, data }) : NULL;

	if (!kept)
		return xp_cl.clSetMemObjectDestructorCallback(memory, notify, data);
	return drop_if_refused(
		xp_cl.clSetMemObjectDestructorCallback(memory, call_for_memory, kept), kept);
}

void xp_cl_hook_callbacks(cl_icd_dispatch *hooks)
{
	hooks->clSetEventCallback = watch_event;
	hooks->clSetMemObjectDestructorCallback = watch_memory;
}
