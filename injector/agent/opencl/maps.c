/* SPDX-License-Identifier: MIT */
/*
 * The memory of probes in an OpenCL context. No argument of a twin names it, so it is resident only
 * as one of the twin's CL_KERNEL_EXEC_INFO_SVM_PTRS: a list that the program may replace. The
 * list of USM pointers would not do: the runtime ignores it for a launch that an event holds back.
 */
#include "injector/agent/opencl/maps.h"

#include <string.h>

#include "injector/agent/maps.h"

struct copier {
	cl_command_queue queue;
	cl_event event;
	clMemFreeINTEL_fn free_memory;
};

static cl_icd_dispatch next;
static _Thread_local bool is_cloning;

static void *extension(cl_device_id device, const char *name)
{
	cl_platform_id platform = NULL;

	xp_cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(platform), &platform, NULL);
	return xp_cl.clGetExtensionFunctionAddressForPlatform(platform, name);
}

static int open_maps(struct xp_maps *maps, size_t device_bytes, size_t host_bytes,
		     struct xp_error *error)
{
	clDeviceMemAllocINTEL_fn on_device = extension(maps->device, "clDeviceMemAllocINTEL");
	clHostMemAllocINTEL_fn on_host = extension(maps->device, "clHostMemAllocINTEL");
	struct copier *copier = maps->copier = calloc(1, sizeof(*copier));
	cl_int result;

	if (!copier)
		return xp_fail_memory(error);
	copier->free_memory = extension(maps->device, "clMemFreeINTEL");
	if (!on_device || !on_host || !copier->free_memory)
		return xp_fail(error, ENOTSUP, "the runtime lacks cl_intel_unified_shared_memory");
	copier->queue = xp_cl.clCreateCommandQueue(maps->context, maps->device, 0, &result);
	if (!result)
		maps->host_memory = on_host(maps->context, NULL, host_bytes, 0, &result);
	if (!result)
		maps->device_memory =
			on_device(maps->context, maps->device, NULL, device_bytes, 0, &result);
	return xp_cl_check(result, error);
}

static int start_copy(struct xp_maps *maps, void *to, const void *from, size_t bytes,
		      struct xp_error *error)
{
	struct copier *copier = maps->copier;

	return xp_cl_check(xp_cl_intel.clEnqueueMemcpyINTEL(copier->queue, CL_FALSE, to, from,
							    bytes, 0, NULL, &copier->event)
				   ?: xp_cl.clFlush(copier->queue),
			   error);
}

static int poll_copy(struct xp_maps *maps, struct xp_error *error)
{
	struct copier *copier = maps->copier;
	cl_int status = CL_COMPLETE;
	cl_int result = xp_cl.clGetEventInfo(copier->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
					     sizeof(status), &status, NULL);

	if (!result && status > CL_COMPLETE)
		return -EAGAIN;
	xp_cl.clReleaseEvent(copier->event);
	copier->event = NULL;
	return xp_cl_check(result ?: status, error);
}

/* A barrier would order a queue that the program wants out of order, and could block it. */
static bool append_copy(const struct xp_launch *launch, void *to, const void *from)
{
	cl_command_queue queue = launch->queue_handle;
	cl_command_queue_properties properties;

	return !xp_cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(properties),
					    &properties, NULL) &&
	       !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) &&
	       !xp_cl_intel.clEnqueueMemcpyINTEL(queue, CL_FALSE, to, from, sizeof(uint64_t), 0,
						 NULL, NULL);
}

/* The queue goes last: it may be all that keeps the context alive. */
static void close_maps(struct xp_maps *maps)
{
	struct copier *copier = maps->copier;

	if (!copier)
		return;
	if (copier->event)
		xp_cl.clReleaseEvent(copier->event);
	if (maps->device_memory)
		copier->free_memory(maps->context, maps->device_memory);
	if (maps->host_memory)
		copier->free_memory(maps->context, maps->host_memory);
	if (copier->queue)
		xp_cl.clReleaseCommandQueue(copier->queue);
	free(copier);
}

static void set_pointers(struct xp_kernel *kernel, cl_kernel twin, const void *pointers,
			 size_t bytes)
{
	XP_AUTO_FREE char *all = xp_zeroed(bytes + sizeof(void *), 1);
	cl_int result = CL_OUT_OF_HOST_MEMORY;

	if (all) {
		memcpy(all, pointers, bytes);
		memcpy(all + bytes, &kernel->module->maps->device_memory, sizeof(void *));
		result = xp_cl.clSetKernelExecInfo(twin, CL_KERNEL_EXEC_INFO_SVM_PTRS,
						   bytes + sizeof(void *), all);
	}
	if (result)
		xp_kernel_give_up_twin(kernel, "clSetKernelExecInfo", result);
}

/* A clone has the list of its source. */
static void attach(struct xp_kernel *kernel, void *twin)
{
	if (!is_cloning)
		set_pointers(kernel, twin, "", 0);
}

const struct xp_maps_api xp_cl_maps_api = { open_maps,	 start_copy, poll_copy,
					    append_copy, attach,     close_maps };

void xp_cl_keep_maps(struct xp_kernel *kernel, cl_kernel twin, cl_kernel_exec_info name,
		     size_t size, const void *value)
{
	if (xp_maps_of(kernel) && name == CL_KERNEL_EXEC_INFO_SVM_PTRS)
		set_pointers(kernel, twin, size ? value : "", size);
}

/* A list that is refused for one of its pointers has emptied the old one all the same. */
static cl_int set_information(cl_kernel handle, cl_kernel_exec_info name, size_t size,
			      const void *value)
{
	XP_KEEP_ERRNO;
	cl_int result = next.clSetKernelExecInfo(handle, name, size, value);
	struct xp_kernel *kernel;

	if (xp_cl_spare_twin(handle, &kernel))
		return result;
	if (!result || (value && size && size % sizeof(void *) == 0))
		xp_cl_keep_maps(kernel, handle, name, result ? 0 : size, value);
	return result;
}

static cl_event create_user_event(cl_context context, cl_int *result)
{
	cl_event event = next.clCreateUserEvent(context, result);

	xp_maps_count_holds(event != NULL);
	return event;
}

static cl_int set_user_event(cl_event event, cl_int status)
{
	cl_int result = next.clSetUserEventStatus(event, status);

	xp_maps_count_holds(-!result);
	return result;
}

static cl_kernel clone_kernel(cl_kernel source, cl_int *result)
{
	cl_kernel clone;

	is_cloning = true;
	clone = next.clCloneKernel(source, result);
	is_cloning = false;
	return clone;
}

static void hook(cl_icd_dispatch *hooks)
{
	next = *hooks;
	hooks->clSetKernelExecInfo = set_information;
	hooks->clCloneKernel = clone_kernel;
	hooks->clCreateUserEvent = create_user_event;
	hooks->clSetUserEventStatus = set_user_event;
}

static const struct xp_cl_watcher watcher = { &xp_maps_feature, hook, NULL };
XP_CL_WATCHER(watcher);
