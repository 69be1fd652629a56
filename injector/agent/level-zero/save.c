/* SPDX-License-Identifier: MIT */
/* Rescues timestamps that the device will overwrite before the host can read them. */
#include <string.h>

#include "injector/agent/level-zero/graph.h"

struct xp_ze_save *xp_ze_save_get(struct xp_ze_save *save)
{
	if (save)
		save->references++;
	return save;
}

void xp_ze_save_put(struct xp_ze_save *save)
{
	if (!save || --save->references)
		return;
	if (save->list)
		xp_ze.zeCommandListDestroy(save->list);
	if (save->stamps)
		xp_ze.zeMemFree(save->context->handle, save->stamps);
	xp_ze_flush_give_back(save->context, save->flush);
	xp_ze_event_give_back(save->context, save->done);
	free(save);
}

struct xp_ze_save *xp_ze_save_append(const struct xp_ze_list *like, ze_command_list_handle_t to,
				     ze_event_handle_t *events, size_t count)
{
	struct xp_ze_save *save = malloc(sizeof(*save));
	/* The runtime copies timestamps with a kernel. */
	bool can_copy = like->ordinal < 64 && like->device->compute_groups >> like->ordinal & 1;

	if (!save)
		return NULL;
	*save = (struct xp_ze_save){ .context = like->device->context, .references = 1 };
	xp_ze.zeCommandListAppendBarrier(to, NULL, 0, NULL);
	if (count && can_copy && xp_session_wants(XP_AGENT_TIME))
		save->stamps = xp_ze_host_memory(save->context, count * sizeof(*save->stamps));
	if (!save->stamps)
		return save;
	memset(save->stamps, 0, count * sizeof(*save->stamps));
	xp_ze.zeCommandListAppendQueryKernelTimestamps(to, count, events, save->stamps, NULL, NULL,
						       0, NULL);
	save->flush = xp_ze_flush_take(save->context);
	xp_ze.zeCommandListAppendBarrier(to, save->flush, 0, NULL);
	return save;
}

bool xp_ze_save_finish(struct xp_ze_save *save, ze_command_list_handle_t to)
{
	save->done = xp_ze_event_take(save->context);
	return save->done && !xp_ze.zeCommandListAppendBarrier(to, save->done, 0, NULL);
}

/* The command, of those in a regular list, that last signals the event. */
static void save_in_regular_list(struct xp_ze_list *list, ze_command_list_handle_t handle,
				 ze_event_handle_t event)
{
	for (size_t i = list->commands.count; i--;) {
		struct xp_ze_command *command = &list->commands.items[i];

		if (command->event != event)
			continue;
		command->save = xp_ze_save_append(list, handle, &event, 1);
		command->event = NULL;
		return;
	}
}

/*
 * Only before a reset, which counter-based events never have. Copying their timestamps before they
 * are signalled again stalls an in-order list for good, so those are given up.
 */
static void save_before_reset(struct xp_ze_list *list, ze_event_handle_t event)
{
	ze_command_list_handle_t handle = xp_ze_list_handle(list);
	struct xp_ze_run *run = xp_ze_borrower(event);
	struct xp_ze_save *save;

	if (!list->is_immediate) {
		xp_ze_event_distrust(event);
		save_in_regular_list(list, handle, event);
		return;
	}
	if (run && !xp_ze_run_poll(run) && !xp_ze_captures_are_open() &&
	    run->list->device->context == list->device->context) {
		save = xp_ze_save_append(list, handle, &event, 1);
		if (save && xp_ze_save_finish(save, handle))
			xp_ze_run_use_save(run, save, 0);
		xp_ze_save_put(save);
	}
	xp_ze_give_back(event);
}

XP_ZE_BEFORE(CommandListAppendEventReset, ze_command_list_append_event_reset_params_t)
{
	XP_ZE_WITH_TURN;
	struct xp_ze_list *list = xp_ze_list_find(*call->phCommandList);

	if (list && *call->phEvent)
		save_before_reset(list, *call->phEvent);
}
