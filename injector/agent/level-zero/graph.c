/* SPDX-License-Identifier: MIT */
#include "injector/agent/level-zero/graph.h"

#include <string.h>

#include "injector/agent/level-zero/newer.h"

/* One as it was captured, or one that can be run. Each command holds its module. */
struct graph {
	struct xp_key key;
	XP_ARRAY(struct xp_ze_command) commands;
};

static struct xp_index graphs;
static unsigned int open_captures;
static ze_result_t (*get_graph)(ze_command_list_handle_t list, void **graph);
static _Thread_local struct xp_ze_call replay;

bool xp_ze_captures_are_open(void)
{
	return open_captures;
}

static void *capture_of(const struct xp_ze_list *list)
{
	void *graph;

	return open_captures && get_graph && !get_graph(xp_ze_list_handle(list), &graph) ? graph
											 : NULL;
}

bool xp_ze_list_is_capturing(const struct xp_ze_list *list)
{
	return capture_of(list);
}

static void add_command(const void *handle, const struct xp_ze_command *command)
{
	struct graph *graph = xp_index_get(&graphs, (uintptr_t)handle, sizeof(*graph));

	if (!graph || xp_array_push(&graph->commands, *command))
		xp_session_count_lost();
	else
		xp_launch_hold(&command->launch);
}

void xp_ze_graph_sort_out(struct xp_ze_list *list, struct xp_ze_call *call)
{
	const void *graph = list->commands.count ? capture_of(list) : NULL;

	xp_array_for_each(command, &list->commands)
		if (graph)
			add_command(graph, command);
		else if (get_graph)
			xp_ze_call_add(call, list, command, list->queue_number);
		else
			xp_session_count_lost();
	xp_ze_list_cut(list, 0);
}

static ze_result_t count_capture(ze_result_t result, int step)
{
	XP_ZE_WITH_TURN;

	if (!result && (open_captures || step > 0))
		open_captures += step;
	return result;
}

static void instantiate(const void *captured, const void *runnable)
{
	XP_ZE_WITH_TURN;
	const struct graph *graph = xp_index_find(&graphs, captured, struct graph);

	for (size_t i = 0; graph && i < graph->commands.count; i++)
		add_command(runnable, &graph->commands.items[i]);
}

static void forget(const void *handle)
{
	XP_ZE_WITH_TURN;
	struct graph *graph = xp_index_find(&graphs, handle, struct graph);

	if (!graph)
		return;
	xp_index_remove(&graphs, &graph->key);
	xp_array_for_each(command, &graph->commands)
		xp_launch_let_go(&command->launch);
	xp_array_free(&graph->commands);
	free(graph);
}

static void begin_replay(ze_command_list_handle_t handle, const void *runnable)
{
	const struct graph *graph;
	struct xp_ze_list *list;

	xp_launches_prepare();
	xp_turn_take();
	list = xp_ze_list_find(handle);
	graph = xp_index_find(&graphs, runnable, struct graph);
	for (size_t i = 0; list && list->is_immediate && graph && i < graph->commands.count; i++)
		xp_ze_call_add(&replay, list, &graph->commands.items[i], list->queue_number);
	replay.start_ns = xp_now_ns();
	xp_turn_end();
}

static void end_replay(bool has_failed)
{
	uint64_t end_ns = xp_now_ns();
	XP_ZE_WITH_TURN;

	if (!has_failed)
		xp_ze_call_mark_end(&replay);
	xp_ze_call_end(&replay, end_ns, has_failed);
}

/* The calls that pass through the loader. */
static void begin_through_loader(void)
{
	XP_ZE_WITH_TURN;

	if (!get_graph)
		get_graph = xp_ze_function("zeCommandListGetGraphExt");
	count_capture(ZE_RESULT_SUCCESS, 1);
}

XP_ZE_AFTER_SUCCESS(CommandListBeginGraphCaptureExt, void)
{
	begin_through_loader();
}

XP_ZE_AFTER_SUCCESS(CommandListBeginCaptureIntoGraphExt, void)
{
	begin_through_loader();
}

XP_ZE_AFTER_SUCCESS(CommandListEndGraphCaptureExt, void)
{
	count_capture(ZE_RESULT_SUCCESS, -1);
}

XP_ZE_AFTER_SUCCESS(GraphInstantiateExt, struct xp_ze_instantiate_graph)
{
	instantiate(*call->phGraph, **call->pphExecutableGraph);
}

XP_ZE_BEFORE(GraphDestroyExt, struct xp_ze_destroy_graph)
{
	forget(*call->phGraph);
}

XP_ZE_BEFORE(ExecutableGraphDestroyExt, struct xp_ze_destroy_graph)
{
	forget(*call->phGraph);
}

XP_ZE_BEFORE(CommandListAppendGraphExt, struct xp_ze_append_graph)
{
	begin_replay(*call->phCommandList, *call->phGraph);
}

XP_ZE_AFTER(CommandListAppendGraphExt, void)
{
	end_replay(xp_ze_has_failed);
}

/* The same calls as the program gets them by name, in their experimental and their final form. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` is a declarator. */
#define BY_NAME(name, parameters, arguments, before, after) \
	static ze_result_t(*real_##name) parameters;        \
	static ze_result_t own_##name parameters            \
	{                                                   \
		XP_KEEP_ERRNO;                              \
		ze_result_t result;                         \
                                                            \
		before;                                     \
		result = real_##name arguments;             \
		after;                                      \
		return result;                              \
	}
#define CAPTURE(name, step) \
	BY_NAME(name, (void *a, void *b, void *c), (a, b, c), , count_capture(result, step))
#define BEGIN(name) BY_NAME(name, (void *a, void *b), (a, b), , count_capture(result, 1))
#define DESTROY(name) BY_NAME(name, (void *graph), (graph), forget(graph), )
#define APPEND(name)                                                                              \
	BY_NAME(name,                                                                             \
		(void *list, void *graph, void *next, void *signal, uint32_t count, void *waits), \
		(list, graph, next, signal, count, waits), begin_replay(list, graph),             \
		end_replay(result))
/* NOLINTEND(bugprone-macro-parentheses) */

BEGIN(zeCommandListBeginGraphCaptureExp)
BEGIN(zeCommandListBeginGraphCaptureExt)
CAPTURE(zeCommandListBeginCaptureIntoGraphExp, 1)
CAPTURE(zeCommandListBeginCaptureIntoGraphExt, 1)
CAPTURE(zeCommandListEndGraphCaptureExp, -1)
CAPTURE(zeCommandListEndGraphCaptureExt, -1)
BY_NAME(zeCommandListInstantiateGraphExp, (void *graph, void **out, void *next), (graph, out, next),
	, if (!result) instantiate(graph, *out))
BY_NAME(zeGraphInstantiateExt, (void *graph, void *next, void **out), (graph, next, out), ,
	if (!result) instantiate(graph, *out))
APPEND(zeCommandListAppendGraphExp)
APPEND(zeCommandListAppendGraphExt)
DESTROY(zeGraphDestroyExp)
DESTROY(zeGraphDestroyExt)
DESTROY(zeExecutableGraphDestroyExp)
DESTROY(zeExecutableGraphDestroyExt)

/* clang-format off */
#define ROW(name) { #name, (void **)&real_##name, own_##name }
/* clang-format on */

static const struct {
	const char *name;
	void **real, *own;
} by_name[] = {
	ROW(zeCommandListBeginGraphCaptureExp),
	ROW(zeCommandListBeginGraphCaptureExt),
	ROW(zeCommandListBeginCaptureIntoGraphExp),
	ROW(zeCommandListBeginCaptureIntoGraphExt),
	ROW(zeCommandListEndGraphCaptureExp),
	ROW(zeCommandListEndGraphCaptureExt),
	ROW(zeCommandListInstantiateGraphExp),
	ROW(zeGraphInstantiateExt),
	ROW(zeCommandListAppendGraphExp),
	ROW(zeCommandListAppendGraphExt),
	ROW(zeGraphDestroyExp),
	ROW(zeGraphDestroyExt),
	ROW(zeExecutableGraphDestroyExp),
	ROW(zeExecutableGraphDestroyExt),
};

XP_ZE_AFTER_SUCCESS(DriverGetExtensionFunctionAddress,
		    ze_driver_get_extension_function_address_params_t)
{
	XP_ZE_WITH_TURN;
	void **function = *call->pppFunctionAddress;

	for (size_t i = 0; *function && i < XP_COUNT_OF(by_name); i++) {
		if (strcmp(*call->pname, by_name[i].name) != 0)
			continue;
		*by_name[i].real = *by_name[i].real ?: *function;
		if (*by_name[i].real == *function)
			*function = by_name[i].own;
		if (!get_graph)
			xp_ze.zeDriverGetExtensionFunctionAddress(
				*call->phDriver, "zeCommandListGetGraphExp", (void **)&get_graph);
	}
}
