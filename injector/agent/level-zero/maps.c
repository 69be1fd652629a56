/* SPDX-License-Identifier: MIT */
/* The memory of probes in a Level Zero context. All of it needs the turn. */
#include "injector/agent/maps.h"

#include <string.h>

#include "injector/agent/level-zero/context.h"

struct copier {
	ze_command_queue_handle_t queue;
	ze_command_list_handle_t list;
	ze_fence_handle_t fence;
};

static int open_maps(struct xp_maps *maps, size_t device_bytes, size_t host_bytes,
		     struct xp_error *error)
{
	struct xp_ze_device *device = xp_ze_device_get(maps->context, maps->device);
	ze_device_mem_alloc_desc_t memory = { .stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC };
	ze_fence_desc_t fence = { .stype = ZE_STRUCTURE_TYPE_FENCE_DESC };
	struct copier *copier = maps->copier = calloc(1, sizeof(*copier));
	ze_result_t result;

	if (device)
		maps->host_memory = xp_ze_host_memory(device->context, host_bytes);
	if (!copier || !device || !maps->host_memory)
		return xp_fail_memory(error);
	result = xp_ze.zeMemAllocDevice(maps->context, &memory, device_bytes, 0, maps->device,
					(void **)&maps->device_memory);
	/* No argument of a twin names it. This adds it to every submission in the context. */
	if (!result)
		result = xp_ze.zeContextMakeMemoryResident(maps->context, maps->device,
							   maps->device_memory, device_bytes);
	if (!result)
		result = xp_ze_own_queue(device, &copier->queue);
	return xp_ze_check(result ?: xp_ze.zeFenceCreate(copier->queue, &fence, &copier->fence),
			   error);
}

static int start_copy(struct xp_maps *maps, void *to, const void *from, size_t bytes,
		      struct xp_error *error)
{
	struct xp_ze_device *device = xp_ze_device_get(maps->context, maps->device);
	struct copier *copier = maps->copier;
	ze_result_t result;

	if (copier->list)
		xp_ze.zeCommandListDestroy(copier->list);
	copier->list = device ? xp_ze_own_list(device, xp_ze_compute_group(device)) : NULL;
	if (!copier->list)
		return xp_fail_memory(error);
	result = xp_ze.zeCommandListAppendMemoryCopy(copier->list, to, from, bytes, NULL, 0, NULL);
	result = result ?: xp_ze.zeCommandListClose(copier->list);
	result = result ?: xp_ze.zeFenceReset(copier->fence);
	return xp_ze_check(result
				   ?: xp_ze.zeCommandQueueExecuteCommandLists(
					      copier->queue, 1, &copier->list, copier->fence),
			   error);
}

static int poll_copy(struct xp_maps *maps, struct xp_error *error)
{
	const struct copier *copier = maps->copier;

	return xp_ze_poll_fence(copier->fence, error);
}

/*
 * Both ends are on the device: to the host, an immediate list may wait for the copy. The copy is a
 * kernel, and a list that has one refuses cooperative ones, which the other calls can launch.
 */
static bool append_copy(const struct xp_launch *launch, void *to, const void *from)
{
	ze_command_list_handle_t list = launch->queue_handle;

	if (launch->is_untimed ||
	    (strcmp(launch->call, "zeCommandListAppendLaunchKernel") != 0 &&
	     strcmp(launch->call, "zeCommandListAppendLaunchKernelIndirect") != 0))
		return false;
	return !xp_ze.zeCommandListAppendBarrier(list, NULL, 0, NULL) &&
	       !xp_ze.zeCommandListAppendMemoryCopy(list, to, from, sizeof(uint64_t), NULL, 0,
						    NULL) &&
	       !xp_ze.zeCommandListAppendBarrier(list, NULL, 0, NULL);
}

static void close_maps(struct xp_maps *maps)
{
	struct copier *copier = maps->copier;

	if (copier && copier->list)
		xp_ze.zeCommandListDestroy(copier->list);
	if (copier && copier->fence)
		xp_ze.zeFenceDestroy(copier->fence);
	if (copier && copier->queue)
		xp_ze.zeCommandQueueDestroy(copier->queue);
	if (maps->device_memory)
		xp_ze.zeMemFree(maps->context, maps->device_memory);
	if (maps->host_memory)
		xp_ze.zeMemFree(maps->context, maps->host_memory);
	free(copier);
}

const struct xp_maps_api xp_ze_maps_api = { open_maps,	 start_copy, poll_copy,
					    append_copy, NULL,	     close_maps };

XP_ZE_WATCH_BEFORE(xp_maps_feature, EventHostSignal, void)
{
	xp_maps_note_host_signal();
}
