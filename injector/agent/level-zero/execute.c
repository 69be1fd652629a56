/* SPDX-License-Identifier: MIT */
/*
 * The calls that run regular lists. A list that is submitted again before it has ended would
 * overwrite its events, so a short list of the agent's goes in between and saves their timestamps.
 */
#include "injector/agent/level-zero/newer.h"
#include "injector/agent/level-zero/switch.h"
#include "injector/agent/selection.h"

/* Each save holds a list and memory, so a program that is this far ahead is held up briefly. */
#define MAX_SAVES_AHEAD 128
#define SAVE_PATIENCE_NS (50 * XP_MILLISECOND_NS)

struct queue {
	struct xp_key key;
	uint32_t number;
	ze_context_handle_t context;
};

static struct xp_index queues;
static _Atomic bool has_saved;
static unsigned int skips;

static _Thread_local struct {
	XP_ARRAY(ze_command_list_handle_t) lists;
	struct xp_ze_call call;
} current;

XP_ZE_AFTER_SUCCESS(CommandQueueCreate, ze_command_queue_create_params_t)
{
	XP_ZE_WITH_TURN;
	ze_command_queue_handle_t handle = **call->pphCommandQueue;
	struct queue *queue = xp_index_get(&queues, (uintptr_t)handle, sizeof(*queue));

	if (queue)
		*queue = (struct queue){ queue->key, xp_queue_number(), *call->phContext };
}

XP_ZE_BEFORE(CommandQueueDestroy, ze_command_queue_destroy_params_t)
{
	XP_ZE_WITH_TURN;
	struct queue *queue = xp_index_find(&queues, *call->phCommandQueue, struct queue);

	if (queue)
		xp_index_remove(&queues, &queue->key);
	free(queue);
}

static bool awaits_save(const struct xp_ze_run *run, const struct xp_ze_list *list)
{
	return run->list == list && !run->has_ended &&
	       !(run->command.save && run->command.save->done);
}

struct runs {
	struct xp_ze_run **items;
	size_t count, capacity;
};

/* The runs of the list's latest submission, which may be in this very call. Counts the earlier. */
static size_t find_unsaved(struct xp_ze_list *list, struct runs *out)
{
	struct xp_launch *launch;
	size_t others = 0;

	STAILQ_FOREACH(launch, &list->stream.launches, in_stream)
	{
		if (awaits_save((struct xp_ze_run *)launch, list))
			(void)xp_array_push(out, (struct xp_ze_run *)launch);
		else
			others++;
	}
	for (struct xp_ze_run *run = current.call.first; run; run = run->next_in_call)
		if (awaits_save(run, list))
			(void)xp_array_push(out, run);
	return others / list->commands.count;
}

static struct xp_ze_save *record_save(struct xp_ze_list *list, const struct runs *runs)
{
	XP_AUTO_FREE ze_event_handle_t *events = xp_zeroed(runs->count + 1, sizeof(*events));
	ze_command_list_handle_t own = events ? xp_ze_own_list(list->device, list->ordinal) : NULL;
	struct xp_ze_save *save;

	if (!own)
		return NULL;
	for (size_t i = 0; i < runs->count; i++)
		events[i] = runs->items[i]->command.event ?: list->end;
	save = xp_ze_save_append(list, own, events, runs->count);
	if (!save) {
		xp_ze.zeCommandListDestroy(own);
		return NULL;
	}
	save->list = own;
	if (!xp_ze.zeCommandListAppendEventReset(own, list->end) && xp_ze_save_finish(save, own) &&
	    !xp_ze.zeCommandListClose(own) && !xp_array_push(&current.lists, own))
		return save;
	xp_ze_save_put(save);
	return NULL;
}

static bool save_earlier_run(struct xp_ze_list *list)
{
	struct runs runs = { 0 };
	size_t saves_ahead = find_unsaved(list, &runs);
	struct xp_ze_save *save = record_save(list, &runs);

	for (size_t i = 0; save && i < runs.count; i++)
		xp_ze_run_use_save(runs.items[i], save, i);
	xp_array_free(&runs);
	if (!save)
		return false;
	xp_ze_save_put(list->last_save);
	list->last_save = save;
	has_saved = true;
	for (uint64_t start_ns = xp_now_ns(); saves_ahead > MAX_SAVES_AHEAD &&
					      !xp_stream_poll(&list->stream) &&
					      xp_pause(start_ns, SAVE_PATIENCE_NS);)
		;
	return true;
}

/* Sees to it that the list's events can be written again. */
static void make_ready(struct xp_ze_list *list, const void *queue)
{
	xp_stream_poll(&list->stream);
	if (list->last_queue == queue &&
	    (list->last_submitted_ns == UINT64_MAX || !STAILQ_EMPTY(&list->stream.launches)) &&
	    save_earlier_run(list))
		return;
	/* On another queue nothing orders the two runs, so the first must end now. */
	xp_ze_list_end_runs(list);
	xp_ze.zeEventHostReset(list->end);
}

static void begin(const void *queue, uint32_t queue_number, uint32_t *count,
		  ze_command_list_handle_t **handles)
{
	/* With room for a save before each list, no push below can fail. */
	if (!*handles || !xp_array_extend(&current.lists, 2 * (size_t)*count))
		return;
	current.lists.count = 0;
	for (uint32_t i = 0; i < *count; i++) {
		struct xp_ze_list *list = xp_ze_list_find((*handles)[i]);

		if (list && list->end) {
			if (xp_selection_feature.is_on)
				xp_ze_switches_set(list);
			make_ready(list, queue);
			list->last_queue = queue;
			list->last_submitted_ns = UINT64_MAX;
			xp_array_for_each(command, &list->commands) {
				struct xp_ze_command run = xp_ze_switch_resolve(command);

				xp_ze_call_add(&current.call, list, &run, queue_number);
			}
		}
		current.lists.items[current.lists.count++] = (*handles)[i];
	}
	*count = current.lists.count;
	*handles = current.lists.items;
	current.call.start_ns = xp_now_ns();
}

static void end(void)
{
	uint64_t end_ns = xp_now_ns();
	XP_ZE_WITH_TURN;

	for (struct xp_ze_run *run = current.call.first; run; run = run->next_in_call) {
		run->list->last_submitted_ns = end_ns;
		if (xp_ze_has_failed)
			run->list->last_queue = NULL;
	}
	xp_ze_call_end(&current.call, end_ns, xp_ze_has_failed);
	xp_array_free(&current.lists);
}

static void begin_on_queue(const ze_command_queue_execute_command_lists_params_t *call)
{
	XP_ZE_WITH_TURN;
	const struct queue *queue = xp_index_find(&queues, *call->phCommandQueue, struct queue);

	begin(*call->phCommandQueue, queue ? queue->number : 0, call->pnumCommandLists,
	      call->pphCommandLists);
}

static void begin_on_list(const struct xp_ze_append_lists *call)
{
	XP_ZE_WITH_TURN;
	const struct xp_ze_list *list = xp_ze_list_find(*call->phCommandListImmediate);

	if (list)
		begin(list, list->queue_number, call->pnumCommandLists, call->pphCommandLists);
}

static _Thread_local uint64_t wait_start_ns;

XP_ZE_BEFORE(CommandQueueSynchronize, void)
{
	wait_start_ns = xp_now_ns();
}

/*
 * Newer runtimes chain lists by patching their ends, so a list that is submitted again too early
 * jumps past all that was queued in between, the agent's saves included.
 */
static void end_skipped_runs(ze_command_queue_handle_t handle)
{
	XP_ZE_WITH_TURN;
	const struct queue *queue = xp_index_find(&queues, handle, struct queue);
	struct xp_ze_context *context = queue ? xp_ze_context_find(queue->context) : NULL;
	struct xp_ze_list *list;
	struct xp_launch *launch;

	if (!context)
		return;
	LIST_FOREACH(list, &context->lists, in_context)
	{
		if (!list->last_save || list->last_queue != handle ||
		    list->last_submitted_ns > wait_start_ns)
			continue;
		xp_stream_poll(&list->stream);
		if (!STAILQ_EMPTY(&list->stream.launches) && !skips++)
			xp_session_note("a command list was submitted again while it ran, and the "
					"runtime skipped work: not all of its launches took place");
		STAILQ_FOREACH(launch, &list->stream.launches, in_stream)
		((struct xp_ze_run *)launch)->has_ended = true;
		list->last_queue = NULL;
		xp_ze_list_end_runs(list);
	}
}

XP_ZE_AFTER_SUCCESS(CommandQueueSynchronize, ze_command_queue_synchronize_params_t)
{
	if (has_saved)
		end_skipped_runs(*call->phCommandQueue);
	xp_launches_waited();
}

#define EXECUTE(name, type, begin_call) \
	XP_ZE_BEFORE(name, type)        \
	{                               \
		xp_launches_prepare();  \
		begin_call(call);       \
	}                               \
	XP_ZE_AFTER(name, type)         \
	{                               \
		end();                  \
	}

EXECUTE(CommandQueueExecuteCommandLists, ze_command_queue_execute_command_lists_params_t,
	begin_on_queue)
EXECUTE(CommandListImmediateAppendCommandListsExp, struct xp_ze_append_lists, begin_on_list)
EXECUTE(CommandListImmediateAppendCommandListsWithParameters, struct xp_ze_append_lists,
	begin_on_list)
