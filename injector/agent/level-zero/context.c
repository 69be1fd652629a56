/* SPDX-License-Identifier: MIT */
#include "injector/agent/level-zero/context.h"

#include "injector/agent/counters.h"
#include "injector/agent/feature.h"
#include "injector/agent/level-zero/list.h"

#define POOL_EVENTS 256
#define MAX_QUEUE_GROUPS 64
/* The clocks drift apart by some microseconds in this time. */
#define MOMENT_LIFE_NS (250 * XP_MILLISECOND_NS)
/* Kernel drivers may give the device's clock with no more than these, whatever its events hold. */
#define CLOCK_BITS 36
#define MOMENT_TRIES 4
#define MOMENT_GOOD_NS (20 * XP_MICROSECOND_NS)

static struct xp_index contexts;

struct xp_ze_context *xp_ze_context_find(ze_context_handle_t handle)
{
	return xp_index_find(&contexts, handle, struct xp_ze_context);
}

static struct xp_ze_context *get_context(ze_context_handle_t handle)
{
	struct xp_ze_context *context =
		xp_index_get(&contexts, (uintptr_t)handle, sizeof(*context));

	if (context)
		context->handle = handle;
	return context;
}

/* A pool that names no device is made on all of the driver's, even those outside its context. */
XP_ZE_AFTER_SUCCESS(ContextCreateEx, ze_context_create_ex_params_t)
{
	XP_ZE_WITH_TURN;
	struct xp_ze_context *context = get_context(**call->pphContext);

	for (uint32_t i = 0; context && *call->pphDevices && i < *call->pnumDevices; i++)
		(void)xp_array_push(&context->members, (*call->pphDevices)[i]);
}

static void describe_device(struct xp_ze_device *device)
{
	/* With this type, timerResolution is in ticks per second. */
	ze_device_properties_t properties = { .stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 };
	ze_command_queue_group_properties_t groups[MAX_QUEUE_GROUPS] = { 0 };
	uint32_t count = MAX_QUEUE_GROUPS;

	for (uint32_t i = 0; i < count; i++)
		groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
	xp_ze.zeDeviceGetCommandQueueGroupProperties(device->handle, &count, groups);
	for (uint32_t i = 0; i < MIN(count, MAX_QUEUE_GROUPS); i++)
		if (groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
			device->compute_groups |= UINT64_C(1) << i;
	if (xp_ze.zeDeviceGetProperties(device->handle, &properties) ||
	    !properties.timerResolution || !properties.kernelTimestampValidBits)
		return;
	device->tick_ns = (double)XP_SECOND_NS / (double)properties.timerResolution;
	device->tick_mask =
		(UINT64_C(1) << MIN(properties.kernelTimestampValidBits, CLOCK_BITS)) - 1;
}

struct xp_ze_device *xp_ze_device_get(ze_context_handle_t context, ze_device_handle_t handle)
{
	struct xp_ze_context *owner = get_context(context);
	struct xp_ze_device *device;

	if (!owner)
		return NULL;
	SLIST_FOREACH(device, &owner->devices, in_context)
	if (device->handle == handle)
		return device;
	device = malloc(sizeof(*device));
	if (!device)
		return NULL;
	*device = (struct xp_ze_device){ .context = owner, .handle = handle };
	describe_device(device);
	SLIST_INSERT_HEAD(&owner->devices, device, in_context);
	return device;
}

/* The host time that the runtime gives is on another clock, so ours is read around the call. */
struct xp_ze_moment xp_ze_device_moment(struct xp_ze_device *device)
{
	uint64_t shortest_ns = UINT64_MAX;

	if (!device->tick_mask || !xp_session_wants(XP_AGENT_TIME) ||
	    xp_now_ns() - device->moment.ns < MOMENT_LIFE_NS)
		return device->moment;
	for (int i = 0; i < MOMENT_TRIES && shortest_ns > MOMENT_GOOD_NS; i++) {
		uint64_t before_ns = xp_now_ns(), host, ticks, took_ns;

		if (xp_ze.zeDeviceGetGlobalTimestamps(device->handle, &host, &ticks))
			break;
		took_ns = xp_now_ns() - before_ns;
		if (took_ns < shortest_ns)
			device->moment = (struct xp_ze_moment){ before_ns + took_ns / 2, ticks };
		shortest_ns = MIN(shortest_ns, took_ns);
	}
	return device->moment;
}

static int add_pool(struct xp_ze_context *context)
{
	ze_event_pool_desc_t description = {
		.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
		.flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
		.count = POOL_EVENTS,
	};
	ze_event_pool_handle_t pool;

	if (xp_ze.zeEventPoolCreate(context->handle, &description, context->members.count,
				    context->members.items, &pool))
		return -EIO;
	return xp_array_push(&context->pools, pool);
}

static ze_event_handle_t take_event(struct xp_ze_context *context, struct xp_ze_events *idle,
				    ze_event_scope_flags_t scope)
{
	size_t pool = context->events.count / POOL_EVENTS;
	ze_event_desc_t description = { .stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
					.index = context->events.count % POOL_EVENTS,
					.signal = scope };
	ze_event_handle_t event;

	if (idle->count)
		return idle->items[--idle->count];
	if ((pool == context->pools.count && add_pool(context)) ||
	    xp_ze.zeEventCreate(context->pools.items[pool], &description, &event) ||
	    xp_array_push(&context->events, event))
		return NULL;
	return event;
}

static void give_back(struct xp_ze_events *idle, ze_event_handle_t event)
{
	if (event && !xp_ze.zeEventHostReset(event))
		(void)xp_array_push(idle, event);
}

ze_event_handle_t xp_ze_event_take(struct xp_ze_context *context)
{
	return take_event(context, &context->idle_events, 0);
}

void xp_ze_event_give_back(struct xp_ze_context *context, ze_event_handle_t event)
{
	give_back(&context->idle_events, event);
}

ze_event_handle_t xp_ze_flush_take(struct xp_ze_context *context)
{
	return take_event(context, &context->idle_flushes, ZE_EVENT_SCOPE_FLAG_HOST);
}

void xp_ze_flush_give_back(struct xp_ze_context *context, ze_event_handle_t event)
{
	give_back(&context->idle_flushes, event);
}

void *xp_ze_host_memory(struct xp_ze_context *context, size_t bytes)
{
	ze_host_mem_alloc_desc_t description = { .stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC };
	void *memory;

	return xp_ze.zeMemAllocHost(context->handle, &description, bytes, 64, &memory) ? NULL
										       : memory;
}

ze_command_list_handle_t xp_ze_own_list(struct xp_ze_device *device, uint32_t ordinal)
{
	ze_command_list_desc_t description = { .stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
					       .commandQueueGroupOrdinal = ordinal };
	ze_command_list_handle_t list;

	return xp_ze.zeCommandListCreate(device->context->handle, device->handle, &description,
					 &list)
		       ? NULL
		       : list;
}

uint32_t xp_ze_compute_group(const struct xp_ze_device *device)
{
	return device->compute_groups ? __builtin_ctzll(device->compute_groups) : 0;
}

ze_result_t xp_ze_own_queue(const struct xp_ze_device *device, ze_command_queue_handle_t *out)
{
	ze_command_queue_desc_t description = { .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
						.ordinal = xp_ze_compute_group(device),
						.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS };

	return xp_ze.zeCommandQueueCreate(device->context->handle, device->handle, &description,
					  out);
}

int xp_ze_check(ze_result_t result, struct xp_error *error)
{
	return result ? xp_fail(error, EIO, "Level Zero error %#x", result) : 0;
}

int xp_ze_poll_fence(ze_fence_handle_t fence, struct xp_error *error)
{
	ze_result_t result = xp_ze.zeFenceQueryStatus(fence);

	return result == ZE_RESULT_NOT_READY ? -EAGAIN : xp_ze_check(result, error);
}

static void free_context(struct xp_ze_context *context)
{
	for (struct xp_ze_device *device = SLIST_FIRST(&context->devices), *next; device;
	     device = next) {
		next = SLIST_NEXT(device, in_context);
		if (device->copy_queue)
			xp_ze.zeCommandQueueDestroy(device->copy_queue);
		if (device->scratch)
			xp_ze.zeCommandListDestroy(device->scratch);
		free(device);
	}
	xp_array_for_each(event, &context->events)
		xp_ze.zeEventDestroy(*event);
	xp_array_for_each(pool, &context->pools)
		xp_ze.zeEventPoolDestroy(*pool);
	xp_array_free(&context->events);
	xp_array_free(&context->idle_events);
	xp_array_free(&context->idle_flushes);
	xp_array_free(&context->pools);
	xp_array_free(&context->members);
	xp_index_remove(&contexts, &context->key);
	free(context);
}

XP_ZE_BEFORE(ContextDestroy, ze_context_destroy_params_t)
{
	XP_ZE_WITH_TURN;
	struct xp_ze_context *context = xp_ze_context_find(*call->phContext);

	if (!context)
		return;
	while (!LIST_EMPTY(&context->lists))
		xp_ze_list_forget(LIST_FIRST(&context->lists));
	xp_launches_settle(context);
	xp_features_call(settle, context->handle);
	xp_counters_abandon(context, "the copy had not ended when their context was destroyed");
	while (!LIST_EMPTY(&context->modules)) {
		struct xp_ze_module *module = LIST_FIRST(&context->modules);

		xp_ze_module_unload(module);
		xp_ze_module_forget(module);
	}
	xp_modules_bury();
	free_context(context);
}
