/* SPDX-License-Identifier: MIT */
/* Turns profiling on in every queue, and keeps that from a program that did not ask for it. */
#include "injector/agent/opencl/layer.h"

/* An entry outlives its queue, and serves again when the runtime reuses the handle. */
static struct xp_index queues;

/* With the lock. */
static struct xp_cl_queue *find_or_add(cl_command_queue handle)
{
	struct xp_cl_queue *queue = xp_index_find(&queues, handle, struct xp_cl_queue);

	if (queue)
		return queue;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;
	xp_stream_init(&queue->stream, &xp_cl_stream_api, NULL);
	queue->key.value = (uintptr_t)handle;
	queue->number = xp_queue_number();
	if (!xp_index_add(&queues, &queue->key))
		return queue;
	free(queue);
	return NULL;
}

struct xp_cl_queue *xp_cl_queue_get(cl_command_queue handle)
{
	struct xp_cl_queue *queue;

	xp_lock();
	queue = find_or_add(handle);
	xp_unlock();
	return queue;
}

/* `count` takes in the zero that ends the properties. */
static cl_command_queue remember(cl_command_queue handle, bool hides_profiling,
				 const cl_queue_properties *properties, size_t count)
{
	struct xp_cl_queue *queue;
	cl_context context = NULL;

	if (!handle)
		return NULL;
	xp_cl.clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(context), &context, NULL);
	xp_lock();
	queue = xp_index_find(&queues, handle, struct xp_cl_queue);
	if (queue)
		queue->number = xp_queue_number();
	else
		queue = find_or_add(handle);
	if (queue) {
		queue->stream.context = context;
		queue->hides_profiling = hides_profiling;
		queue->properties.count = 0;
		for (size_t i = 0; i < count; i++)
			(void)xp_array_push(&queue->properties, properties[i]);
	}
	xp_unlock();
	return handle;
}

static bool lacks_profiling(cl_command_queue_properties flags)
{
	return xp_session_start() && xp_session_wants(XP_AGENT_TIME) &&
	       !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
				     cl_command_queue_properties flags, cl_int *result)
{
	XP_KEEP_ERRNO;
	cl_command_queue handle = NULL;

	if (lacks_profiling(flags))
		handle = xp_cl.clCreateCommandQueue(context, device,
						    flags | CL_QUEUE_PROFILING_ENABLE, result);
	if (handle)
		return remember(handle, true, NULL, 0);
	return remember(xp_cl.clCreateCommandQueue(context, device, flags, result), false, NULL, 0);
}

static cl_command_queue create_through(clCreateCommandQueueWithPropertiesKHR_fn create,
				       cl_context context, cl_device_id device,
				       const cl_queue_properties *properties, cl_int *result)
{
	XP_KEEP_ERRNO;
	cl_queue_properties changed[64] = { CL_QUEUE_PROPERTIES };
	cl_command_queue handle = NULL;
	size_t given = 0, count = 2, flag_words = 0;

	for (; properties && properties[given] && count + 2 < XP_COUNT_OF(changed); given += 2) {
		size_t at = properties[given] == CL_QUEUE_PROPERTIES ? 0 : count;

		changed[at] = properties[given];
		changed[at + 1] = properties[given + 1];
		count += at ? 2 : 0;
		flag_words += !at;
	}
	/* What flags that are given twice mean is the runtime's to say. */
	if ((!properties || !properties[given]) && flag_words <= 1 && lacks_profiling(changed[1])) {
		changed[1] |= CL_QUEUE_PROFILING_ENABLE;
		handle = create(context, device, changed, result);
	}
	if (handle)
		return remember(handle, true, properties, properties ? given + 1 : 0);
	return remember(create(context, device, properties, result), false, NULL, 0);
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
					       const cl_queue_properties *properties,
					       cl_int *result)
{
	return create_through(xp_cl.clCreateCommandQueueWithProperties, context, device, properties,
			      result);
}

static cl_command_queue create_with_extension(cl_context context, cl_device_id device,
					      const cl_queue_properties *properties, cl_int *result)
{
	return create_through(xp_cl_intel.clCreateCommandQueueWithPropertiesKHR, context, device,
			      properties, result);
}

/* NULL unless the queue profiles without the program knowing. */
static const struct xp_cl_queue *find_hiding(cl_command_queue handle)
{
	const struct xp_cl_queue *queue;

	xp_lock();
	queue = xp_index_find(&queues, handle, struct xp_cl_queue);
	xp_unlock();
	return queue && queue->hides_profiling ? queue : NULL;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t room,
			     void *out, size_t *size)
{
	const struct xp_cl_queue *queue = find_hiding(handle);
	cl_int result;

	if (queue && name == CL_QUEUE_PROPERTIES_ARRAY &&
	    !xp_cl.clGetCommandQueueInfo(handle, name, 0, NULL, NULL))
		return xp_cl_answer(queue->properties.items,
				    queue->properties.count * sizeof(cl_queue_properties), room,
				    out, size);
	result = xp_cl.clGetCommandQueueInfo(handle, name, room, out, size);
	if (queue && !result && out && name == CL_QUEUE_PROPERTIES)
		*(cl_command_queue_properties *)out &= ~CL_QUEUE_PROFILING_ENABLE;
	return result;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void *out,
				 size_t *size)
{
	cl_command_queue queue;

	if (!xp_cl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(queue), &queue, NULL) &&
	    find_hiding(queue))
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	return xp_cl.clGetEventProfilingInfo(event, name, room, out, size);
}

void xp_cl_hook_queues(cl_icd_dispatch *hooks, struct xp_cl_extensions *extensions)
{
	hooks->clCreateCommandQueue = create_queue;
	hooks->clCreateCommandQueueWithProperties = create_with_properties;
	hooks->clGetCommandQueueInfo = get_queue_info;
	hooks->clGetEventProfilingInfo = get_profiling_info;
	extensions->clCreateCommandQueueWithPropertiesKHR = create_with_extension;
}
