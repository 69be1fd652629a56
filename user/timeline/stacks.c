/* SPDX-License-Identifier: MIT */
#include "user/timeline/stacks.h"

#include <string.h>

#include "common/callpath.h"
#include "user/callpath/callpath.h"
#include "user/collect/session.h"
#include "user/timeline/sampler.h"

#define FEATURE "stacks"

struct program {
	pid_t pid;
	uint64_t sampled_ns;
	struct xp_mappings mappings;
};

struct state {
	struct xp_sampler sampler;
	/* Those that were sampled last. Maps come only when they change, so a live one must stay.
	 */
	struct program programs[4 * XP_SAMPLER_MAX_THREADS];
};

void xp_stacks_follow(struct xp_run *run, pid_t pid, pid_t tid)
{
	if (run->options->tools & XP_TOOL_CALLPATH && run->options->tools & XP_TOOL_TIME)
		xp_sampler_watch(&((struct state *)xp_feature_state(run, FEATURE))->sampler, pid,
				 tid);
}

/* Events come late, so each first thread is followed as soon as its agent has greeted. */
static void start_session(void *state, struct xp_run *run, struct xp_session *session)
{
	(void)state;
	if (run->options->target.kind == XP_TARGET_COMMAND)
		xp_stacks_follow(run, session->process->pid, session->process->pid);
}

static struct xp_mappings *mappings_of(struct state *state, const struct xp_sample *sample)
{
	struct program *program = state->programs;

	for (size_t i = 1; i < XP_COUNT_OF(state->programs) && program->pid != sample->pid; i++)
		if (state->programs[i].pid == sample->pid ||
		    state->programs[i].sampled_ns < program->sampled_ns)
			program = &state->programs[i];
	if (program->pid != sample->pid)
		program->mappings.count = 0;
	program->pid = sample->pid;
	program->sampled_ns = sample->time_ns;
	return &program->mappings;
}

static __u64 read_stack(const void *context, __u64 address)
{
	const struct xp_sample *sample = context;
	uint64_t offset = address - sample->frame.sp;
	__u64 word = 0;

	if (offset < sample->stack_bytes && offset + sizeof(word) <= sample->stack_bytes)
		memcpy(&word, sample->stack + offset, sizeof(word));
	return word;
}

/* Time there belongs to an API call, and these files are slow to read. */
static bool is_gpu_library(const struct xp_file *file)
{
	static const char *const prefixes[] = { "libze_",	   "libOpenCL.",  "libigc.",
						"libigd",	   "libiga64.",	  "libLLVM",
						"libopencl-clang", "libclang-cpp" };

	for (size_t i = 0; file && i < XP_COUNT_OF(prefixes); i++)
		if (!strncmp(file->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return xp_file_is_agent(file);
}

static void store_sample(struct xp_run *run, const struct xp_mappings *mappings,
			 const struct xp_sample *sample)
{
	struct xp_place places[XP_CALLPATH_MAX_FRAMES];
	struct xp_tree *tree = xp_callpath_tree(run);
	struct xp_unwind_frame frame = sample->frame;
	enum xp_unwind_result result = XP_UNWIND_GO_ON;
	size_t depth = 0;
	int64_t path;

	while (result == XP_UNWIND_GO_ON && depth < XP_COUNT_OF(places)) {
		struct xp_place place = xp_mappings_find(mappings, frame.address);
		struct xp_unwind_rule rule;

		if (is_gpu_library(place.file))
			return;
		if (!place.file)
			break;
		places[depth++] = place;
		rule = xp_symbols_rule(&tree->symbols, place);
		result = xp_unwind_step(&frame, &rule, read_stack, sample);
	}
	path = depth ? xp_tree_add_stack(tree, places, depth, result != XP_UNWIND_WHOLE) : 0;
	if (path)
		xp_store_write(run->store, "INSERT OR IGNORE INTO stack_samples VALUES (?, ?, ?)",
			       XP_INT(sample->tid), XP_INT(sample->time_ns), XP_INT(path));
}

static void flush(void *context, struct xp_run *run)
{
	struct state *state = context;
	struct xp_samples samples = xp_sampler_take(&state->sampler);

	xp_array_for_each(sample, &samples) {
		struct xp_mappings *mappings = mappings_of(state, sample);

		if (sample->maps) {
			mappings->count = 0;
			xp_mappings_parse(mappings, xp_callpath_files(run), sample->pid,
					  sample->maps);
			free(sample->maps);
		}
		store_sample(run, mappings, sample);
	}
	xp_array_free(&samples);
}

static int finish(void *context, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	struct state *state = context;

	(void)line, (void)error;
	xp_sampler_stop(&state->sampler);
	flush(state, run);
	if (state->sampler.refusal)
		xp_note(run->store, 0,
			"running threads were not sampled, so a gap names the function that ended "
			"it: "
			"perf_event_open: %s (see kernel.perf_event_paranoid)",
			strerror(state->sampler.refusal));
	return 0;
}

static void close_state(void *context)
{
	struct state *state = context;

	xp_sampler_stop(&state->sampler);
	xp_array_for_each(sample, &state->sampler.samples)
		free(sample->maps);
	xp_array_free(&state->sampler.samples);
	for (size_t i = 0; i < XP_COUNT_OF(state->programs); i++)
		xp_array_free(&state->programs[i].mappings);
}

static const struct xp_feature feature = {
	.name = FEATURE,
	.state_bytes = sizeof(struct state),
	.start_session = start_session,
	.flush = flush,
	.finish = finish,
	.close = close_state,
};
XP_FEATURE(feature);
