/* SPDX-License-Identifier: MIT */
/*
 * Copies counters to the host. It uses a compute queue, which sees what kernels have left in their
 * caches, and a regular list: an immediate one may wait for the copy whatever it is told.
 */
#include "injector/agent/late.h"
#include "injector/agent/level-zero/context.h"

struct copy {
	ze_command_list_handle_t list;
	ze_fence_handle_t fence;
	char *bytes;
};

static ze_result_t record_copy(struct xp_ze_device *device, struct copy *copy, const void *from,
			       size_t bytes)
{
	ze_fence_desc_t fence = { .stype = ZE_STRUCTURE_TYPE_FENCE_DESC };
	ze_result_t result = ZE_RESULT_SUCCESS;

	copy->bytes = xp_ze_host_memory(device->context, bytes);
	copy->list = xp_ze_own_list(device, xp_ze_compute_group(device));
	if (!copy->bytes || !copy->list)
		return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
	if (!device->copy_queue)
		result = xp_ze_own_queue(device, &device->copy_queue);
	if (!result)
		result = xp_ze.zeCommandListAppendMemoryCopy(copy->list, copy->bytes, from, bytes,
							     NULL, 0, NULL);
	if (!result)
		result = xp_ze.zeCommandListClose(copy->list);
	return result ?: xp_ze.zeFenceCreate(device->copy_queue, &fence, &copy->fence);
}

static int start_copy(struct xp_kernel *kernel, const void *from, size_t bytes,
		      struct xp_error *error)
{
	struct xp_ze_device *device = ((struct xp_ze_module *)kernel->module)->device;
	struct copy *copy;
	ze_result_t result;

	if (!device)
		return xp_fail(error, ENODEV, "their context is gone");
	if (!kernel->copy)
		kernel->copy = calloc(1, sizeof(*copy));
	copy = kernel->copy;
	if (!copy)
		return xp_fail_memory(error);
	result = copy->fence ? xp_ze.zeFenceReset(copy->fence)
			     : record_copy(device, copy, from, bytes);
	if (!result)
		result = xp_ze.zeCommandQueueExecuteCommandLists(device->copy_queue, 1, &copy->list,
								 copy->fence);
	return xp_ze_check(result, error);
}

static int poll_copy(struct xp_kernel *kernel, const char **out, struct xp_error *error)
{
	const struct copy *copy = kernel->copy;

	*out = copy->bytes;
	return xp_ze_poll_fence(copy->fence, error);
}

static void free_copy(struct copy *copy, ze_context_handle_t context)
{
	if (copy->fence)
		xp_ze.zeFenceDestroy(copy->fence);
	if (copy->list)
		xp_ze.zeCommandListDestroy(copy->list);
	if (copy->bytes)
		xp_ze.zeMemFree(context, copy->bytes);
	free(copy);
}

void xp_ze_module_unload(struct xp_ze_module *module)
{
	const struct xp_ze_device *device = module->device;
	struct xp_kernel *kernel;

	xp_late_unload(&xp_ze_late_api, &module->module);
	if (!device)
		return;
	LIST_REMOVE(module, in_context);
	module->device = NULL;
	if (module->module.generation != xp_generation())
		return;
	SLIST_FOREACH(kernel, &module->module.kernels, in_module)
	if (kernel->copy)
		free_copy(kernel->copy, device->context->handle);
	if (module->shadow)
		xp_ze.zeModuleDestroy(module->shadow);
}

static void destroy(struct xp_module *module)
{
	xp_ze_module_unload((struct xp_ze_module *)module);
	free(module);
}

const struct xp_module_api xp_ze_module_api = { start_copy, poll_copy, destroy };
