/* SPDX-License-Identifier: MIT */
/* What the agent keeps in each of the program's contexts. All of it needs the turn. */
#pragma once

#include "common/index.h"
#include "injector/agent/launch.h"
#include "injector/agent/level-zero/tracer.h"

/* The two clocks at one moment. */
struct xp_ze_moment {
	uint64_t ns, ticks;
};

struct xp_ze_device {
	SLIST_ENTRY(xp_ze_device) in_context;
	struct xp_ze_context *context;
	ze_device_handle_t handle;
	uint64_t compute_groups; /* a bit for each group of queues that runs kernels */
	ze_command_queue_handle_t copy_queue;
	ze_command_list_handle_t scratch; /* an empty list that never runs, or NULL */
	double tick_ns;
	uint64_t tick_mask; /* kernel timestamps wrap after this */
	struct xp_ze_moment moment;
};

struct xp_ze_events {
	ze_event_handle_t *items;
	size_t count, capacity;
};

struct xp_ze_context {
	struct xp_key key;
	ze_context_handle_t handle;
	SLIST_HEAD(, xp_ze_device) devices;
	XP_ARRAY(ze_device_handle_t) members; /* empty if it has all the driver's devices */
	LIST_HEAD(, xp_ze_list) lists;
	LIST_HEAD(, xp_ze_module) modules;
	XP_ARRAY(ze_event_pool_handle_t) pools;
	struct xp_ze_events events, idle_events, idle_flushes;
};

/* NULL if the agent has nothing in it. */
struct xp_ze_context *xp_ze_context_find(ze_context_handle_t handle);

/* NULL when memory runs out. */
struct xp_ze_device *xp_ze_device_get(ze_context_handle_t context, ze_device_handle_t handle);

/* A recent one. Its `ns` is 0 if the device does not tell its time. */
struct xp_ze_moment xp_ze_device_moment(struct xp_ze_device *device);

/* An unsignalled event with timestamps, or NULL. */
ze_event_handle_t xp_ze_event_take(struct xp_ze_context *context);
/* Accepts NULL. */
void xp_ze_event_give_back(struct xp_ze_context *context, ze_event_handle_t event);
/* The same for one whose signal makes the device write its caches back for the host to read. */
ze_event_handle_t xp_ze_flush_take(struct xp_ze_context *context);
void xp_ze_flush_give_back(struct xp_ze_context *context, ze_event_handle_t event);

/* Host memory that the device can write, or NULL. */
void *xp_ze_host_memory(struct xp_ze_context *context, size_t bytes);
/* An empty regular list, or NULL. */
ze_command_list_handle_t xp_ze_own_list(struct xp_ze_device *device, uint32_t ordinal);
/* The first group of queues that runs kernels. */
uint32_t xp_ze_compute_group(const struct xp_ze_device *device);
/* Makes an asynchronous queue in that group. */
ze_result_t xp_ze_own_queue(const struct xp_ze_device *device, ze_command_queue_handle_t *out);

/* Words a result that is no success. */
int xp_ze_check(ze_result_t result, struct xp_error *error);
/* -EAGAIN until the fence is signalled. */
int xp_ze_poll_fence(ze_fence_handle_t fence, struct xp_error *error);

struct xp_ze_module {
	struct xp_module module;
	struct xp_key key;
	LIST_ENTRY(xp_ze_module) in_context;
	struct xp_ze_device *device; /* NULL once the context is gone */
	ze_module_handle_t shadow;
};

extern const struct xp_module_api xp_ze_module_api;

/* Frees what the module has in its context. */
void xp_ze_module_unload(struct xp_ze_module *module);

/* For struct xp_late_api. */
struct xp_module *xp_ze_module_rebuild(struct xp_module *module);

/* The program is done with the module. */
void xp_ze_module_forget(struct xp_ze_module *module);

/* NULL if it was made past the tracer. */
struct xp_ze_module *xp_ze_module_find(ze_module_handle_t handle);

/* Fills in the kernel and the size of its groups. A kernel with a spare twin is passed over. */
void xp_ze_describe_kernel(ze_kernel_handle_t handle, struct xp_launch *launch);

/* The twin that stands by for selected launches of that handle, with its kernel, or NULL. */
ze_kernel_handle_t xp_ze_spare_twin(ze_kernel_handle_t handle, struct xp_kernel **kernel);
