/* SPDX-License-Identifier: MIT */
/* The callpath tool: names the stacks that agents send, and ties them to launches. */
#include "user/callpath/callpath.h"

#include <string.h>
#include <unistd.h>

#include "common/agent.h"
#include "common/callpath.h"
#include "user/collect/session.h"

#define MAX_STACKS_OF_TENANT 65536

struct program {
	struct xp_key key; /* its session */
	struct xp_mappings mappings;
	XP_ARRAY(int64_t) paths; /* the agent's stack N is at N - 1 */
};

struct state {
	struct xp_files files;
	struct xp_tree tree;
	struct xp_index programs;
	int64_t last_kernel_id;
	bool has_met_uprobe;
};

static struct state *state_of(struct xp_run *run)
{
	struct state *state = xp_feature_state(run, XP_CALLPATH_FEATURE);

	state->tree.store = run->store;
	return state;
}

struct xp_tree *xp_callpath_tree(struct xp_run *run)
{
	return &state_of(run)->tree;
}

struct xp_files *xp_callpath_files(struct xp_run *run)
{
	return &state_of(run)->files;
}

static struct program *find_program(struct state *state, const struct xp_session *session)
{
	return xp_index_find(&state->programs, (uintptr_t)session, struct program);
}

int64_t xp_callpath_id(struct xp_run *run, const struct xp_session *session, uint64_t stack)
{
	const struct program *program = find_program(state_of(run), session);

	return program && stack && stack <= program->paths.count ? program->paths.items[stack - 1]
								 : 0;
}

static bool on_maps(struct state *state, const struct xp_session *session, const char *text)
{
	struct program *program =
		xp_index_get(&state->programs, (uintptr_t)session, sizeof(*program));

	if (!program)
		return false;
	program->mappings.count = 0;
	program->mappings.are_a_tenants = session->process->tenant;
	return !xp_mappings_parse(&program->mappings, &state->files, session->process->pid, text);
}

/* A loader leaves its own frame by a tail call or keeps it, so the agent names the API function. */
static bool is_below_program(const struct xp_file *file)
{
	static const char *const prefixes[] = { "libze_loader.", "libze_tracing_layer.",
						"libze_validation_layer.", "libOpenCL." };

	for (size_t i = 0; file && i < XP_COUNT_OF(prefixes); i++)
		if (!strncmp(file->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return xp_file_is_agent(file);
}

/* The unwinder does not say whether it reached the outermost frame or lost its way. */
static bool is_outermost(struct xp_tree *tree, struct xp_place place)
{
	struct xp_unwind_rule rule = xp_symbols_rule(&tree->symbols, place);

	return rule.cfa.base && !rule.pc.base;
}

static bool on_stack(struct state *state, struct xp_session *session, struct xp_reader *record)
{
	struct program *program = find_program(state, session);
	struct xp_place places[XP_CALLPATH_MAX_FRAMES];
	struct xp_frame call = { .kind = "api" };
	struct xp_callpath_stack stack;
	uint64_t address = 0;
	size_t depth = 0;
	int64_t path;

	xp_record_get(record, &stack, sizeof(stack));
	if (!program || stack.depth > XP_CALLPATH_MAX_FRAMES)
		return false;
	if (xp_session_exceeds(session, program->paths.count + 1, MAX_STACKS_OF_TENANT, "stacks") ||
	    xp_session_exceeds(session, record->left, sizeof(uint64_t) * stack.depth + NAME_MAX,
			       "bytes in this stack"))
		return false;
	for (size_t i = 0; i < stack.depth; i++) {
		xp_record_get(record, &address, sizeof(address));
		places[depth] = xp_mappings_find(&program->mappings, address - 1);
		depth += depth || !is_below_program(places[depth].file);
	}
	/* A uprobe on a return puts the start of a page of the kernel's in the caller's place. */
	state->has_met_uprobe |= depth == 1 && address && !(address % getpagesize());
	call.name = xp_record_get_string(record);
	path = xp_tree_add_stack(&state->tree, places, depth,
				 stack.is_cut || !depth ||
					 !is_outermost(&state->tree, places[depth - 1]));
	return !xp_array_push(&program->paths, xp_tree_add(&state->tree, path, &call));
}

static bool on_launch(struct xp_run *run, const struct xp_session *session,
		      struct xp_reader *record)
{
	struct xp_callpath_launch event;
	int64_t launch_id, path;

	xp_record_get(record, &event, sizeof(event));
	launch_id = xp_session_launch_id(session, event.number);
	path = xp_callpath_id(run, session, event.stack);
	if (launch_id && path)
		xp_store_write(run->store,
			       "INSERT OR IGNORE INTO launch_paths (launch_id, call_path_id) "
			       "VALUES (?, ?)",
			       XP_INT(launch_id), XP_INT(path));
	return true;
}

static bool take_event(void *state, struct xp_run *run, struct xp_session *session, uint32_t type,
		       struct xp_reader *record)
{
	if (!(run->options->tools & XP_TOOL_CALLPATH))
		return false;
	if (type == XP_CALLPATH_MAPS)
		return on_maps(state, session, xp_record_get_string(record));
	if (type == XP_CALLPATH_STACK)
		return on_stack(state_of(run), session, record);
	return on_launch(run, session, record);
}

static void welcome(void *state, struct xp_run *run, struct xp_buffer *out)
{
	struct xp_callpath_settings settings = { xp_run_may_probe_functions(run) };
	size_t start;

	(void)state;
	if (!(run->options->tools & XP_TOOL_CALLPATH))
		return;
	start = xp_agent_settings_begin(out, XP_CALLPATH_FEATURE);
	xp_buffer_append(out, &settings, sizeof(settings));
	xp_record_end(out, start);
}

static void end_session(void *context, struct xp_run *run, struct xp_session *session)
{
	struct state *state = context;
	struct program *program = find_program(state, session);

	(void)run;
	if (!program)
		return;
	xp_index_remove(&state->programs, &program->key);
	xp_array_free(&program->mappings);
	xp_array_free(&program->paths);
	free(program);
}

static void flush(void *context, struct xp_run *run)
{
	struct state *state = context;

	if (run->options->tools & XP_TOOL_CALLPATH && run->options->tools & XP_TOOL_COUNT)
		state->last_kernel_id =
			xp_tree_add_kernels(xp_callpath_tree(run), state->last_kernel_id);
}

static int finish(void *context, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	struct state *state = context;

	(void)error;
	if (state->has_met_uprobe) {
		xp_note(run->store, 0,
			"call paths end at the loader, where a daemon or another recording has "
			"uprobes; "
			"`xeprobe daemon --no-uprobes` puts none there");
		xp_buffer_printf(line,
				 "; uprobes have cut its call paths (see `xeprobe report health`)");
	}
	if (*state->tree.symbols.failure.text)
		xp_note(run->store, 0, "%s", state->tree.symbols.failure.text);
	return 0;
}

static void close_state(void *context)
{
	struct state *state = context;

	xp_tree_free(&state->tree);
	xp_files_free(&state->files);
}

static const struct xp_feature callpath = {
	.name = XP_CALLPATH_FEATURE,
	.state_bytes = sizeof(struct state),
	.flush = flush,
	.finish = finish,
	.close = close_state,
	.welcome = welcome,
	.first_event = XP_CALLPATH_MAPS,
	.event_count = XP_CALLPATH_EVENTS_END - XP_CALLPATH_MAPS,
	.event = take_event,
	.end_session = end_session,
};
XP_FEATURE(callpath);
