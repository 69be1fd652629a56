/* SPDX-License-Identifier: MIT */
/* The calls that append kernels, copies and fills to a list. */
#include <string.h>

#include "injector/agent/late.h"
#include "injector/agent/level-zero/graph.h"
#include "injector/agent/level-zero/newer.h"
#include "injector/agent/level-zero/switch.h"
#include "injector/agent/selection.h"

/* The call in progress. The tracing layer does not nest them. */
static _Thread_local struct {
	struct xp_ze_list *list;
	size_t commands_before;
	ze_event_handle_t replaced_event;
	struct xp_ze_call call;
	bool is_switch;
	XP_ARRAY(ze_kernel_handle_t) kernels; /* in place of the program's */
} current;

static void hold(struct xp_ze_list *list, const struct xp_ze_command *command)
{
	if (xp_array_push(&list->commands, *command))
		xp_session_count_lost();
	else
		xp_launch_hold(&command->launch);
}

/* An update of a mutable launch must find the program's event where the program put it. */
static void choose_event(struct xp_ze_command *command, ze_event_handle_t *event)
{
	bool is_plain_counter = *event && xp_ze_is_plain_counter(*event);

	if (is_plain_counter && command->name && current.list->may_change_event)
		return;
	if (!*event || is_plain_counter) {
		ze_event_handle_t own = xp_ze_event_take(current.list->device->context);

		command->owns_event = own;
		current.replaced_event = own ? *event : NULL;
		*event = own ?: *event;
	}
	command->event = *event;
}

/* `event` is the call's signal event, or NULL for a launch that shares the next one's. */
static void add(struct xp_launch launch, const char *name, ze_event_handle_t *event)
{
	struct xp_ze_list *list = current.list;
	struct xp_ze_command command = { .launch = launch };
	bool may_be_captured = list->is_immediate && xp_ze_captures_are_open();

	command.launch.call = name;
	command.launch.queue_handle = xp_ze_list_handle(list);
	command.launch.event.api = XP_API_LEVEL_ZERO;
	command.launch.is_untimed |= may_be_captured;
	if (launch.event.kind == XP_LAUNCH_KERNEL) {
		command.name = list->next_name;
		list->next_name = 0;
	}
	xp_features_call(appending, &command.launch);
	if (event && may_be_captured)
		xp_ze_give_back(*event);
	else if (event)
		choose_event(&command, event);
	if (list->is_immediate && !may_be_captured)
		xp_ze_call_add(&current.call, list, &command, list->queue_number);
	else
		hold(list, &command);
	current.call.start_ns = xp_now_ns();
}

/* Takes the turn if it returns true. */
static bool begin(ze_command_list_handle_t handle)
{
	xp_launches_prepare();
	xp_turn_take();
	current.list = xp_ze_list_find(handle);
	/* A regular list may yet run under a collector. */
	if (current.list && current.list->is_immediate && xp_session_is_idle())
		current.list = NULL;
	if (!current.list) {
		xp_turn_end();
		return false;
	}
	current.commands_before = current.list->commands.count;
	current.list->appender = xp_thread_id();
	return true;
}

static void end(void)
{
	uint64_t end_ns = xp_now_ns();
	bool has_waited = current.list && current.list->is_synchronous;

	xp_turn_take();
	if (current.is_switch)
		xp_ze_switch_end(current.list, xp_ze_has_failed);
	if (current.list && xp_ze_has_failed)
		xp_ze_list_cut(current.list, current.commands_before);
	if (current.list && current.replaced_event && !xp_ze_has_failed)
		xp_ze.zeCommandListAppendSignalEvent(xp_ze_list_handle(current.list),
						     current.replaced_event);
	if (!xp_ze_has_failed && !has_waited)
		xp_ze_call_mark_end(&current.call);
	if (current.list && current.list->is_immediate)
		xp_ze_graph_sort_out(current.list, &current.call);
	xp_ze_call_end(&current.call, end_ns, xp_ze_has_failed);
	if (current.list)
		current.list->appender = 0;
	current.list = NULL;
	current.replaced_event = NULL;
	current.is_switch = false;
	xp_array_free(&current.kernels);
	xp_turn_end();
	if (has_waited)
		xp_launches_waited();
}

/* `groups` is NULL where only the device knows them, and `size` where the kernel has it. */
static struct xp_launch describe(ze_kernel_handle_t handle, const ze_group_count_t *groups,
				 const uint32_t *size)
{
	struct xp_launch launch = { 0 };
	struct xp_agent_launch *event = &launch.event;

	xp_ze_describe_kernel(handle, &launch);
	if (size)
		memcpy(event->local_size, size, sizeof(event->local_size));
	if (groups) {
		event->global_size[0] = (uint64_t)groups->groupCountX * event->local_size[0];
		event->global_size[1] = (uint64_t)groups->groupCountY * event->local_size[1];
		event->global_size[2] = (uint64_t)groups->groupCountZ * event->local_size[2];
	}
	return launch;
}

/*
 * The same, and changes `handle` to the one that is to run. A regular list keeps that choice. A
 * mutable launch is never selected: the program's updates name the handle that it holds.
 */
static struct xp_launch kernel(ze_kernel_handle_t *handle, const ze_group_count_t *groups,
			       const uint32_t *size)
{
	struct xp_launch launch = describe(*handle, groups, size);

	if (launch.event.is_passed_over && !current.list->next_name &&
	    xp_selection_take(launch.kernel)) {
		xp_launch_choose(&launch, true);
		*handle = xp_ze_spare_twin(*handle, &launch.kernel);
	}
	if (!current.list->next_name)
		*handle = xp_late_choose(&xp_ze_late_api, *handle, &launch);
	/* The turn keeps its module from here on. */
	xp_late_chosen(&launch);
	return launch;
}

static struct xp_launch copy(uint64_t bytes)
{
	return (struct xp_launch){ .event = { .kind = XP_LAUNCH_COPY, .bytes = bytes } };
}

static struct xp_launch fill(uint64_t bytes)
{
	return (struct xp_launch){ .event = { .kind = XP_LAUNCH_FILL, .bytes = bytes } };
}

static uint64_t volume(const ze_copy_region_t *region)
{
	return region ? (uint64_t)region->width * region->height * MAX(region->depth, 1) : 0;
}

/* `what` is the struct xp_launch, made from `call`. */
#define APPEND(name, type, what)                                             \
	XP_ZE_BEFORE(CommandListAppend##name, type)                          \
	{                                                                    \
		if (!begin(*call->phCommandList))                            \
			return;                                              \
		add(what, "zeCommandListAppend" #name, call->phSignalEvent); \
		xp_turn_end();                                               \
	}                                                                    \
	XP_ZE_AFTER(CommandListAppend##name, type)                           \
	{                                                                    \
		end();                                                       \
	}

XP_ZE_BEFORE(CommandListAppendLaunchKernel, ze_command_list_append_launch_kernel_params_t)
{
	const ze_group_count_t *groups = *call->ppLaunchFuncArgs;
	ze_kernel_handle_t twin = NULL;
	struct xp_kernel *ignored;

	if (!begin(*call->phCommandList))
		return;
	if (!current.list->is_immediate && !current.list->next_name && groups)
		twin = xp_ze_spare_twin(*call->phKernel, &ignored);
	add(twin ? describe(*call->phKernel, groups, NULL) : kernel(call->phKernel, groups, NULL),
	    "zeCommandListAppendLaunchKernel", call->phSignalEvent);
	current.is_switch = twin && current.list->commands.count > current.commands_before &&
			    xp_ze_switch_begin(current.list, twin, call);
	xp_turn_end();
}

XP_ZE_AFTER(CommandListAppendLaunchKernel, void)
{
	end();
}

APPEND(LaunchCooperativeKernel, ze_command_list_append_launch_cooperative_kernel_params_t,
       kernel(call->phKernel, *call->ppLaunchFuncArgs, NULL))
APPEND(LaunchKernelIndirect, ze_command_list_append_launch_kernel_indirect_params_t,
       kernel(call->phKernel, NULL, NULL))
APPEND(LaunchKernelWithParameters, struct xp_ze_launch_with_parameters,
       kernel(call->phKernel, *call->ppGroupCounts, NULL))
APPEND(LaunchKernelWithArguments, struct xp_ze_launch_with_arguments,
       kernel(call->phKernel, call->pgroupCounts, *call->pgroupSizes))

APPEND(MemoryCopy, ze_command_list_append_memory_copy_params_t, copy(*call->psize))
APPEND(MemoryCopyWithParameters, struct xp_ze_copy_with_parameters, copy(*call->psize))
APPEND(MemoryCopyFromContext, ze_command_list_append_memory_copy_from_context_params_t,
       copy(*call->psize))
APPEND(MemoryCopyRegion, ze_command_list_append_memory_copy_region_params_t,
       copy(volume(*call->psrcRegion)))
APPEND(MemoryFill, ze_command_list_append_memory_fill_params_t, fill(*call->psize))
APPEND(MemoryFillWithParameters, struct xp_ze_fill_with_parameters, fill(*call->psize))

APPEND(ImageCopy, ze_command_list_append_image_copy_params_t, copy(0))
APPEND(ImageCopyRegion, ze_command_list_append_image_copy_region_params_t, copy(0))
APPEND(ImageCopyToMemory, ze_command_list_append_image_copy_to_memory_params_t, copy(0))
APPEND(ImageCopyFromMemory, ze_command_list_append_image_copy_from_memory_params_t, copy(0))
APPEND(ImageCopyToMemoryExt, ze_command_list_append_image_copy_to_memory_ext_params_t, copy(0))
APPEND(ImageCopyFromMemoryExt, ze_command_list_append_image_copy_from_memory_ext_params_t, copy(0))

/* One event covers all these kernels, so none of them has times of its own. */
XP_ZE_BEFORE(CommandListAppendLaunchMultipleKernelsIndirect,
	     ze_command_list_append_launch_multiple_kernels_indirect_params_t)
{
	if (!*call->pphKernels || !begin(*call->phCommandList))
		return;
	if (xp_array_extend(&current.kernels, *call->pnumKernels))
		*call->pphKernels = memcpy(current.kernels.items, *call->pphKernels,
					   *call->pnumKernels * sizeof(*current.kernels.items));
	for (uint32_t left = current.kernels.count, i = 0; left--; i++) {
		struct xp_launch launch = kernel(&current.kernels.items[i], NULL, NULL);

		launch.is_untimed = *call->pnumKernels > 1;
		add(launch, "zeCommandListAppendLaunchMultipleKernelsIndirect",
		    left ? NULL : call->phSignalEvent);
	}
	xp_turn_end();
}

XP_ZE_AFTER(CommandListAppendLaunchMultipleKernelsIndirect, void)
{
	end();
}
