/* SPDX-License-Identifier: MIT */
/*
 * An OpenCL layer that ends the program at a call which the specification leaves undefined inside
 * the callback of an event or a memory object, though runtimes may bear it.
 */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>

struct callback {
	void (*of_event)(cl_event event, cl_int status, void *data);
	void (*of_memory)(cl_mem memory, void *data);
	void *data;
};

static cl_icd_dispatch next, hooks;
static _Thread_local unsigned int depth;

static void forbid(const char *call)
{
	if (!depth)
		return;
	fprintf(stderr, "%s was called in a callback\n", call);
	abort();
}

static struct callback *keep(struct callback callback)
{
	struct callback *kept = malloc(sizeof(*kept));

	if (!kept)
		abort();
	*kept = callback;
	return kept;
}

static void call_for_event(cl_event event, cl_int status, void *kept)
{
	const struct callback *callback = kept;

	depth++;
	callback->of_event(event, status, callback->data);
	depth--;
	free(kept);
}

static void call_for_memory(cl_mem memory, void *kept)
{
	const struct callback *callback = kept;

	depth++;
	callback->of_memory(memory, callback->data);
	depth--;
	free(kept);
}

static cl_int watch_event(cl_event event, cl_int status, void (*notify)(cl_event, cl_int, void *),
			  void *data)
{
	return next.clSetEventCallback(event, status, call_for_event,
				       keep((struct callback){ notify, NULL, data }));
}

static cl_int watch_memory(cl_mem memory, void (*notify)(cl_mem, void *), void *data)
{
	return next.clSetMemObjectDestructorCallback(memory, call_for_memory,
						     keep((struct callback){ NULL, notify, data }));
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
				     cl_command_queue_properties flags, cl_int *result)
{
	forbid("clCreateCommandQueue");
	return next.clCreateCommandQueue(context, device, flags, result);
}

static cl_int finish(cl_command_queue queue)
{
	forbid("clFinish");
	return next.clFinish(queue);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	forbid("clWaitForEvents");
	return next.clWaitForEvents(count, events);
}

__attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info param_name,
							     size_t param_value_size,
							     void *param_value,
							     size_t *param_value_size_ret)
{
	cl_layer_api_version *version = param_value;

	if (param_name != CL_LAYER_API_VERSION || param_value_size < sizeof(*version))
		return CL_INVALID_VALUE;
	*version = CL_LAYER_API_VERSION_100;
	if (param_value_size_ret)
		*param_value_size_ret = sizeof(*version);
	return CL_SUCCESS;
}

__attribute__((visibility("default"))) cl_int
clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
	    const cl_icd_dispatch **layer_dispatch_ret)
{
	*num_entries_ret = sizeof(hooks) / sizeof(void *);
	if (num_entries < *num_entries_ret)
		return CL_INVALID_VALUE;
	hooks = next = *target_dispatch;
	hooks.clSetEventCallback = watch_event;
	hooks.clSetMemObjectDestructorCallback = watch_memory;
	hooks.clCreateCommandQueue = create_queue;
	hooks.clFinish = finish;
	hooks.clWaitForEvents = wait_for_events;
	*layer_dispatch_ret = &hooks;
	return CL_SUCCESS;
}
