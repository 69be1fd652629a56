/* SPDX-License-Identifier: MIT */
/* Finds out when a run has ended, and turns its timestamps into the recording's time. */
#include "injector/agent/feature.h"
#include "injector/agent/level-zero/graph.h"
#include "injector/agent/level-zero/switch.h"
#include "injector/agent/level-zero/ticks.h"

static struct xp_index borrowers;

static void take_times(struct xp_ze_run *run)
{
	struct xp_ze_command *command = &run->command;
	const struct xp_ze_device *device = run->list->device;
	ze_kernel_timestamp_result_t stamps = { 0 };
	struct xp_ticks ticks = { device->tick_ns, device->tick_mask, run->moment.ns,
				  run->moment.ticks };

	if (!run->moment.ns || command->launch.is_untimed)
		return;
	if (command->save && command->save->stamps)
		stamps = command->save->stamps[command->place_in_save];
	else if (!command->event || xp_ze.zeEventQueryKernelTimestamp(command->event, &stamps))
		return;
	xp_ticks_convert(&ticks, stamps.global.kernelStart, stamps.global.kernelEnd, xp_now_ns(),
			 &command->launch.gpu_start_ns, &command->launch.gpu_end_ns);
}

/* For a run in an immediate list that is left without an event. */
static bool has_successor_ended(struct xp_ze_run *run)
{
	struct xp_ze_list *list = run->list;

	while ((run = (struct xp_ze_run *)STAILQ_NEXT(&run->command.launch, in_stream)))
		if (run->has_ended || run->trusts_event || run->end || run->command.save)
			return xp_ze_run_poll(run);
	/* The runtime tidies a list whose end it finds, without a lock against an append. */
	if (xp_ze_list_is_capturing(list) || (list->appender && list->appender != xp_thread_id()))
		return false;
	return !xp_ze.zeCommandListHostSynchronize ||
	       xp_ze.zeCommandListHostSynchronize(xp_ze_list_handle(list), 0) !=
		       ZE_RESULT_NOT_READY;
}

static bool has_ended(struct xp_ze_run *run)
{
	const struct xp_ze_command *command = &run->command;

	if (run->end && !xp_ze_is_signalled(run->end))
		return false;
	if (command->save && command->save->done)
		return xp_ze_is_signalled(command->save->done);
	if (run->end || (run->trusts_event && xp_ze_is_signalled(command->event)))
		return true;
	if (!run->list->is_immediate)
		return xp_ze_list_has_ended(run->list);
	return !run->trusts_event && has_successor_ended(run);
}

bool xp_ze_run_poll(struct xp_ze_run *run)
{
	if (!run->has_ended && has_ended(run)) {
		run->has_ended = true;
		take_times(run);
	}
	return run->has_ended;
}

static void drop_event(struct xp_ze_run *run)
{
	if (run->key.value)
		xp_index_remove(&borrowers, &run->key);
	run->key.value = 0;
	run->command.event = NULL;
	run->trusts_event = false;
}

struct xp_ze_run *xp_ze_borrower(ze_event_handle_t event)
{
	return xp_index_find(&borrowers, event, struct xp_ze_run);
}

void xp_ze_give_back(ze_event_handle_t event)
{
	struct xp_ze_run *run = xp_ze_borrower(event);

	xp_ze_switch_forget_event(event);
	if (!run)
		return;
	xp_ze_run_poll(run);
	drop_event(run);
}

void xp_ze_run_use_save(struct xp_ze_run *run, struct xp_ze_save *save, size_t place)
{
	/* Without an event there is nothing of this run's among the stamps. */
	if (!run->command.event)
		run->moment.ns = 0;
	drop_event(run);
	xp_ze_save_put(run->command.save);
	run->command.save = xp_ze_save_get(save);
	run->command.place_in_save = place;
}

static bool poll_run(struct xp_launch *launch)
{
	return xp_ze_run_poll((struct xp_ze_run *)launch);
}

static void free_run(struct xp_launch *launch)
{
	struct xp_ze_run *run = (struct xp_ze_run *)launch;

	/* An event that the device may yet signal must not serve another command. */
	if (run->list->is_immediate && run->command.owns_event && run->has_ended)
		xp_ze_event_give_back(run->list->device->context, run->command.event);
	if (run->has_ended)
		xp_ze_event_give_back(run->list->device->context, run->end);
	drop_event(run);
	xp_ze_save_put(run->command.save);
	free(run);
}

const struct xp_stream_api xp_ze_stream_api = { poll_run, free_run };

struct xp_ze_run *xp_ze_call_add(struct xp_ze_call *call, struct xp_ze_list *list,
				 const struct xp_ze_command *command, uint32_t queue_number)
{
	struct xp_ze_run *run = malloc(sizeof(*run));

	if (!run) {
		xp_session_count_lost();
		return NULL;
	}
	*run = (struct xp_ze_run){
		.command = *command,
		.list = list,
		.moment = xp_ze_device_moment(list->device),
		.trusts_event = list->is_immediate && command->event,
	};
	run->command.launch.event.queue = queue_number;
	xp_ze_save_get(command->save);
	if (command->event && !command->owns_event) {
		xp_ze_give_back(command->event);
		run->key.value = (uintptr_t)command->event;
		run->trusts_event = xp_ze_event_use(command->event) &&
				    (list->is_immediate || !xp_ze_is_signalled(command->event));
		if (xp_index_add(&borrowers, &run->key))
			drop_event(run);
	}
	xp_launch_begin(&run->command.launch);
	*(call->last ? &call->last->next_in_call : &call->first) = run;
	call->last = run;
	return run;
}

void xp_ze_call_mark_end(struct xp_ze_call *call)
{
	struct xp_ze_run *last = call->last;
	ze_event_handle_t end =
		last && !last->trusts_event ? xp_ze_event_take(last->list->device->context) : NULL;

	if (end && !xp_ze.zeCommandListAppendBarrier(xp_ze_list_handle(last->list), end, 0, NULL))
		last->end = end;
}

void xp_ze_call_end(struct xp_ze_call *call, uint64_t end_ns, bool has_failed)
{
	for (struct xp_ze_run *run = call->first, *next; run; run = next) {
		struct xp_launch *launch = &run->command.launch;

		next = run->next_in_call;
		if (has_failed) {
			xp_launch_cancel(launch);
			run->has_ended = true;
			free_run(launch);
		} else {
			xp_launch_submit(launch, &run->list->stream, call->start_ns, end_ns);
		}
	}
	if (call->first && !has_failed)
		xp_features_call(submitted);
	*call = (struct xp_ze_call){ 0 };
}
