/* SPDX-License-Identifier: MIT */
/* Fills memory through a Level Zero loader that is opened privately, as SYCL's runtime opens it. */
#include <dlfcn.h>
#include <level_zero/ze_api.h>

#include "tests/programs/agent.h"

#define CALL(name, ...) CHECK(((__typeof__(name) *)dlsym(loader, #name))(__VA_ARGS__))

int main(void)
{
	void *loader = dlopen("libze_loader.so.1", RTLD_NOW | RTLD_LOCAL);
	ze_context_desc_t context_description = { .stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC };
	ze_command_queue_desc_t description = { ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
						.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS };
	ze_host_mem_alloc_desc_t host = { .stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC };
	ze_driver_handle_t driver;
	ze_device_handle_t device;
	ze_context_handle_t context;
	ze_command_list_handle_t list;
	uint32_t count = 1, pattern = 42, *memory;

	EXPECT(loader);
	CALL(zeInit, 0);
	CALL(zeDriverGet, &count, &driver);
	CALL(zeDeviceGet, driver, &count, &device);
	CALL(zeContextCreate, driver, &context_description, &context);
	CALL(zeCommandListCreateImmediate, context, device, &description, &list);
	CALL(zeMemAllocHost, context, &host, BYTES, 64, (void **)&memory);
	CALL(zeCommandListAppendMemoryFill, list, memory, &pattern, sizeof(pattern), BYTES, NULL, 0,
	     NULL);
	EXPECT(memory[ITEMS - 1] == pattern);
	return dlclose(loader);
}
