/* SPDX-License-Identifier: MIT */
/* Brings the probes of memory, cache, check and trace, and takes their records to the analyses. */
#include <inttypes.h>
#include <string.h>

#include "common/agent.h"
#include "common/embed.h"
#include "user/accesses/analysis.h"
#include "user/collect/session.h"
#include "user/command/numbers.h"
#include "user/probes/probes.h"

#define TOOLS (XP_TOOL_MEMORY | XP_TOOL_CACHE | XP_TOOL_CHECK | XP_TOOL_TRACE)
#define RING_BYTES "0x10000000"

XP_EMBED(access_records, XP_SOURCE_FOLDER "/common/accesses.h");
XP_EMBED(access_probes, XP_SOURCE_FOLDER "/user/accesses/probes.cl");

enum {
	CACHE_DIMENSION = XP_LONG_ONLY,
	CHECK_LANES = CACHE_DIMENSION + XP_CACHE_DIMENSIONS,
	ERROR_EXITCODE,
};

static const struct xp_option options[] = {
	{ "cache-size", CACHE_DIMENSION + XP_CACHE_BYTES, "BYTES",
	  "of the cache to model (default 64K); 1K,8K or 1K..64K sweeps" },
	{ "cache-line", CACHE_DIMENSION + XP_CACHE_LINE_BYTES, "BYTES",
	  "of its lines (default 64)" },
	{ "cache-ways", CACHE_DIMENSION + XP_CACHE_WAYS, "N",
	  "lines in each of its sets (default 8)" },
	{ "check-lanes", CHECK_LANES, NULL, "also check for races between one thread's lanes" },
	{ "error-exitcode", ERROR_EXITCODE, "N", "exit with N if check finds a defect" },
	{ 0 },
};

struct accesses {
	struct xp_analysis_options options;
	bool has_cache_option;
	bool skips_groups;
	int error_status;
	struct xp_index programs;
};

struct program {
	struct xp_key key; /* the session */
	struct xp_program_memory memory;
	uint64_t lost_events;
};

static int parse(void *state, struct xp_run *run, int key, const char *argument,
		 struct xp_error *error)
{
	struct accesses *accesses = state;

	(void)run;
	if (key == CHECK_LANES) {
		accesses->options.checks_lanes = true;
		return 0;
	}
	if (key != ERROR_EXITCODE) {
		accesses->has_cache_option = true;
		return xp_cache_shapes_parse(&accesses->options.caches, key - CACHE_DIMENSION,
					     argument, error);
	}
	if (!xp_parse_integer(argument, 1, UINT8_MAX, &accesses->error_status))
		return xp_fail(error, EINVAL,
			       "--error-exitcode takes a number from 1 to 255, not '%s'", argument);
	return 0;
}

static int check(void *state, struct xp_run *run, struct xp_error *error)
{
	struct accesses *accesses = state;
	unsigned int tools = accesses->options.tools = run->options->tools & TOOLS;

	if (accesses->has_cache_option && !(tools & XP_TOOL_CACHE))
		return xp_fail(error, EINVAL,
			       "--cache-size, --cache-line and --cache-ways need the cache tool");
	if ((accesses->error_status || accesses->options.checks_lanes) && !(tools & XP_TOOL_CHECK))
		return xp_fail(error, EINVAL,
			       "--error-exitcode and --check-lanes need the check tool");
	return tools & XP_TOOL_CACHE ? xp_cache_shapes_combine(&accesses->options.caches, error)
				     : 0;
}

/* After lost events, it knows nothing of what was allocated before. NULL without memory. */
static struct program *get_program(struct accesses *accesses, const struct xp_session *session)
{
	struct program *program =
		xp_index_get(&accesses->programs, (uintptr_t)session, sizeof(*program));

	if (program && program->lost_events != session->lost_events) {
		program->lost_events = session->lost_events;
		xp_program_memory_forget(&program->memory);
	}
	return program;
}

static void begin(void *context, struct xp_stretch *stretch)
{
	struct accesses *accesses = context;
	struct program *program = get_program(accesses, stretch->session);
	bool is_one = stretch->launches == 1 && stretch->launch_id;
	struct xp_analysed_launch *launch = program && is_one ? malloc(sizeof(*launch)) : NULL;

	if (program && (!launch || accesses->skips_groups))
		xp_program_memory_assume_written(&program->memory);
	if (!launch)
		return;
	*launch = (struct xp_analysed_launch){
		.options = &accesses->options,
		.store = stretch->run->store,
		.id = stretch->launch_id,
		.process_id = stretch->session->process->id,
		.kernel_id = stretch->kernel_id,
		.memory = xp_launch_memory_open(&program->memory, stretch->launch),
	};
	xp_analyses_begin(launch);
	stretch->own = launch;
}

static void feed(void *context, struct xp_stretch *stretch, const void *bytes, size_t size)
{
	(void)context;
	if (stretch->own)
		xp_analyses_feed(stretch->own, bytes, size);
}

static void end(void *context, struct xp_stretch *stretch, bool is_whole)
{
	struct xp_analysed_launch *launch = stretch->own;

	(void)context;
	if (!launch)
		return;
	if (xp_analyses_end(launch, is_whole ? NULL
					     : "not all its records found room; raise --ring-size, "
					       "or try a smaller input"))
		xp_program_memory_assume_written(launch->memory.program);
	xp_launch_memory_close(&launch->memory);
	free(launch);
}

static int prepare(void *state, struct xp_run *run, struct xp_error *error)
{
	struct accesses *accesses = state;
	unsigned int tools = accesses->options.tools;
	struct xp_probe_text probes = {
		"the probes of accesses", NULL, "memory", begin, feed, end, accesses
	};
	struct xp_buffer text = { 0 };
	int err;

	if (!tools)
		return 0;
	xp_buffer_printf(&text, "#define CHECKS %d\n#define TRACES %d\n%s#line 1\n%s",
			 !!(tools & XP_TOOL_CHECK), !!(tools & XP_TOOL_TRACE), access_records,
			 access_probes);
	probes.text = text.items;
	err = text.failed ? xp_fail_memory(error) : xp_probes_add(run, &probes, error);
	xp_buffer_free(&text);
	/* A --ring-size comes later, and wins. */
	err = err ?: xp_run_add_worker_argument(run, "--ring-bytes", error);
	return err ?: xp_run_add_worker_argument(run, RING_BYTES, error);
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	struct accesses *accesses = state;

	(void)child, (void)error;
	xp_array_for_each(word, &run->options->worker_arguments)
		accesses->skips_groups |= !strcmp(*word, "--groups");
	return 0;
}

static void welcome(void *state, struct xp_run *run, struct xp_buffer *out)
{
	(void)state;
	if (run->options->tools & XP_TOOL_CHECK)
		xp_record_end(out, xp_agent_settings_begin(out, XP_ALLOCATIONS_FEATURE));
}

static bool take_event(void *state, struct xp_run *run, struct xp_session *session, uint32_t type,
		       struct xp_reader *record)
{
	struct program *program = get_program(state, session);

	(void)run;
	return program && xp_program_memory_take(&program->memory, type, record);
}

static void end_session(void *state, struct xp_run *run, struct xp_session *session)
{
	struct accesses *accesses = state;
	struct program *program = xp_index_find(&accesses->programs, session, struct program);

	(void)run;
	if (!program)
		return;
	xp_index_remove(&accesses->programs, &program->key);
	xp_program_memory_free(&program->memory);
	free(program);
}

static int finish(void *state, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	const struct accesses *accesses = state;
	int64_t partial, faulty;

	(void)error;
	if (!accesses->options.tools)
		return 0;
	partial = xp_store_write_values(
		run->store,
		"SELECT count(*) FROM launches LEFT JOIN analysed_launches ON launch_id = id "
		"WHERE kind = 'kernel' AND (launch_id ISNULL OR gap NOTNULL)",
		NULL, 0);
	faulty = xp_store_write_values(run->store, "SELECT count(DISTINCT kernel_id) FROM findings",
				       NULL, 0);
	if (partial)
		xp_buffer_printf(line, "; the accesses of %" PRId64 " %s missing or partial",
				 partial, partial == 1 ? "launch are" : "launches are");
	if (faulty) {
		xp_buffer_printf(
			line, "; check found defects in %" PRId64 " %s (`xeprobe report findings`)",
			faulty, faulty == 1 ? "kernel" : "kernels");
		run->exit_status = accesses->error_status ?: run->exit_status;
	} else if (accesses->options.tools & XP_TOOL_CHECK &&
		   xp_store_write_values(run->store, "SELECT 1 FROM analysed_launches", NULL, 0)) {
		xp_buffer_printf(line, "; check found no defect");
	}
	return 0;
}

static void close_accesses(void *state)
{
	struct accesses *accesses = state;

	xp_cache_shapes_free(&accesses->options.caches);
}

/* By its name it prepares before "probes", and ends a session after "maps" has ended its ring. */
static const struct xp_feature feature = {
	.name = "memory",
	.state_bytes = sizeof(struct accesses),
	.options = options,
	.parse = parse,
	.check = check,
	.prepare = prepare,
	.start = start,
	.finish = finish,
	.close = close_accesses,
	.welcome = welcome,
	.first_event = XP_EVENT_ALLOCATED,
	.event_count = XP_EVENT_ALLOCATIONS_END - XP_EVENT_ALLOCATED,
	.event = take_event,
	.end_session = end_session,
};
XP_FEATURE(feature);
