/* SPDX-License-Identifier: MIT */
/* The Level Zero calls behind the scenarios of sim_ze.c. Any failure ends the program. */
#pragma once

#include <err.h>
#include <level_zero/ze_api.h>
#include <string.h>

#include "common/file.h"

#define GROUP_SIZE 32
#define EXPECT(condition) \
	((condition) ? (void)0 : errx(1, "line %d: %s is false", __LINE__, #condition))
#define ZE(call) EXPECT((call) == ZE_RESULT_SUCCESS)

enum memory_kind {
	DEVICE,
	HOST,
	SHARED,
	MEMORY_KINDS
};

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_module_handle_t module;
static uint32_t queue_groups;
static bool importing;

static void start(const char *path)
{
	ze_module_desc_t description = { .stype = ZE_STRUCTURE_TYPE_MODULE_DESC };
	struct xp_buffer file = { 0 };
	struct xp_error error;

	EXPECT(!xp_read_file(path, SIZE_MAX, &file, &error));
	ZE(zeInit(0));
	ZE(zeDriverGet(&(uint32_t){ 1 }, &driver));
	ZE(zeDeviceGet(driver, &(uint32_t){ 1 }, &device));
	ZE(zeDeviceGetCommandQueueGroupProperties(device, &queue_groups, NULL));
	ZE(zeContextCreate(driver, &(ze_context_desc_t){ .stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC },
			   &context));
	description.format =
		strstr(path, ".spv") ? ZE_MODULE_FORMAT_IL_SPIRV : ZE_MODULE_FORMAT_NATIVE;
	description.inputSize = file.count;
	description.pInputModule = (uint8_t *)file.items;
	ZE(zeModuleCreate(context, device, &description, &module, NULL));
	xp_buffer_free(&file);
}

/* From here on, host memory is the program's own, which the GPU reaches as userptr. */
static void userptr(void)
{
	importing = true;
}

static void *import(size_t size)
{
	void *memory = aligned_alloc(4096, roundup(size, 4096));
	ze_result_t (*function)(ze_driver_handle_t, void *, size_t);

	ZE(zeDriverGetExtensionFunctionAddress(driver, "zexDriverImportExternalPointer",
					       (void **)&function));
	ZE(function(driver, memory, size));
	return memory;
}

static void *allocate(enum memory_kind kind, size_t size)
{
	const ze_device_mem_alloc_desc_t on_device = {
		.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC
	};
	const ze_host_mem_alloc_desc_t on_host = { .stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC };
	void *memory;

	if (kind == DEVICE)
		ZE(zeMemAllocDevice(context, &on_device, size, 0, device, &memory));
	else if (kind == HOST && importing)
		memory = import(size);
	else if (kind == HOST)
		ZE(zeMemAllocHost(context, &on_host, size, 0, &memory));
	else
		ZE(zeMemAllocShared(context, &on_device, &on_host, size, 0, device, &memory));
	return kind == DEVICE ? memory : memset(memory, 0, size);
}

struct work {
	ze_command_queue_handle_t queue;
	ze_command_list_handle_t list;
};

static ze_command_list_handle_t make_list(uint32_t group)
{
	const ze_command_list_desc_t description = { ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
						     .commandQueueGroupOrdinal = group };
	ze_command_list_handle_t list;

	ZE(zeCommandListCreate(context, device, &description, &list));
	return list;
}

static struct work begin(uint32_t group)
{
	const ze_command_queue_desc_t queue = { ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
						.ordinal = group };
	struct work work = { .list = make_list(group) };

	ZE(zeCommandQueueCreate(context, device, &queue, &work.queue));
	return work;
}

static void submit(struct work work)
{
	ZE(zeCommandListClose(work.list));
	ZE(zeCommandQueueExecuteCommandLists(work.queue, 1, &work.list, NULL));
}

static void finish(struct work work)
{
	ZE(zeCommandQueueSynchronize(work.queue, UINT64_MAX));
	ZE(zeCommandListDestroy(work.list));
	ZE(zeCommandQueueDestroy(work.queue));
}

static void copy(struct work work, void *to, const void *from, size_t size)
{
	ZE(zeCommandListAppendBarrier(work.list, NULL, 0, NULL));
	ZE(zeCommandListAppendMemoryCopy(work.list, to, from, size, NULL, 0, NULL));
	ZE(zeCommandListAppendBarrier(work.list, NULL, 0, NULL));
}

static ze_kernel_handle_t prepare(const char *name, void *data, uint32_t group_size)
{
	const ze_kernel_desc_t description = { ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name };
	ze_kernel_handle_t kernel;

	ZE(zeKernelCreate(module, &description, &kernel));
	ZE(zeKernelSetGroupSize(kernel, group_size, 1, 1));
	ZE(zeKernelSetArgumentValue(kernel, 0, sizeof(data), &data));
	return kernel;
}

static void launch(struct work work, const char *name, void *data, uint32_t items,
		   ze_event_handle_t done)
{
	const ze_group_count_t groups = { howmany(items, GROUP_SIZE), 1, 1 };

	ZE(zeCommandListAppendLaunchKernel(work.list, prepare(name, data, MIN(items, GROUP_SIZE)),
					   &groups, done, 0, NULL));
}

static ze_event_handle_t make_event(ze_event_pool_flags_t flags)
{
	const ze_event_pool_desc_t pool_description = { ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
							ZE_EVENT_POOL_FLAG_HOST_VISIBLE | flags,
							1 };
	const ze_event_desc_t description = { ZE_STRUCTURE_TYPE_EVENT_DESC,
					      .signal = ZE_EVENT_SCOPE_FLAG_HOST };
	ze_event_pool_handle_t pool;
	ze_event_handle_t event;

	ZE(zeEventPoolCreate(context, &pool_description, 1, &device, &pool));
	ZE(zeEventCreate(pool, &description, &event));
	return event;
}
