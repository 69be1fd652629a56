/* SPDX-License-Identifier: MIT */
/* `trace` is a recording in memory, which the script reads as it grows. */
#include "user/script/tracing.h"

#include <signal.h>

#include "common/clock.h"
#include "user/probes/probes.h"
#include "user/query/missing.h"
#include "user/record/recorder.h"
#include "user/script/run.h"

/* By then an event has come from the kernel or an agent, so that it can be put in order. */
#define LAG_NS (200 * XP_MILLISECOND_NS)

struct tracing {
	struct xp_script_run run; /* without a script under `record` */
	FILE *out;
	enum xp_format format;
	bool has_command, has_concluded;
	int failure;
	struct xp_error error;
};

static int check_output(struct tracing *tracing, struct xp_error *error)
{
	if (tracing->run.is_out_of_memory)
		return xp_fail_memory(error);
	if (fflush(tracing->out) || ferror(tracing->out))
		return xp_fail(error, EIO, "cannot write the script's output");
	return 0;
}

static int conclude(struct tracing *tracing, struct xp_error *error)
{
	tracing->has_concluded = true;
	tracing->run.has_exited = false;
	xp_script_fire(&tracing->run, XP_ON_END, "");
	tracing->run.has_exited = true;
	return xp_script_print_maps(tracing->run.script, tracing->out, tracing->format, error)
		       ?: check_output(tracing, error);
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	struct tracing *tracing = state;

	(void)child;
	if (!tracing->run.script)
		return 0;
	tracing->run.report.store = run->store;
	tracing->run.start_ns =
		xp_store_write_values(run->store, "SELECT start_ns FROM recording", NULL, 0);
	if (xp_add_sql_functions(&tracing->run.report))
		return xp_store_fail(run->store, error);
	xp_script_open_events(&tracing->run);
	/* The driver has started, by its name: what BEGIN prints tells that all is watched. */
	xp_script_fire(&tracing->run, XP_ON_BEGIN, "");
	fflush(tracing->run.out);
	return 0;
}

/* After exit() this only empties the recording, for as long as the command goes on. */
static int step(struct tracing *tracing, bool is_last, struct xp_error *error)
{
	struct xp_script_run *run = &tracing->run;
	int64_t elapsed_ns = (int64_t)(xp_now_ns() - (is_last ? 0 : LAG_NS)) - run->start_ns;
	int err = xp_script_gather_lines(run, error);

	if (!err && !run->has_exited && run->script->intervals_use_gpu_maps &&
	    xp_script_due_interval(run, elapsed_ns))
		err = xp_script_gather_maps(run, error);
	err = xp_script_feed(run, elapsed_ns, is_last, error) ?: err;
	if (!err && !tracing->has_concluded && (is_last || run->has_exited))
		err = xp_script_gather_maps(run, error)
			      ?: conclude(tracing, error) ?: xp_script_say_drops(run, error);
	return err ?: check_output(tracing, error);
}

/* The other features have flushed before, by their names. A command is never ended. */
static void flush(void *state, struct xp_run *run)
{
	struct tracing *tracing = state;
	struct xp_error error;
	int err;

	(void)run;
	if (!tracing->run.script)
		return;
	err = step(tracing, false, &error);
	if (err && !tracing->failure) {
		tracing->failure = err;
		tracing->error = error;
		tracing->has_concluded = tracing->run.has_exited = true;
	}
	if (tracing->has_concluded && !tracing->has_command)
		raise(SIGTERM);
}

static int say_gaps(struct xp_script_run *run, struct xp_error *error)
{
	int err = xp_say_missing(&run->report,
				 run->script->events & XP_GPU_EVENTS ? "ran without probes" : NULL,
				 error);

	if (run->untimed)
		xp_say("duration was read as 0 where the device gave no time, %lld times",
		       (long long)run->untimed);
	return err;
}

static int finish(void *state, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	struct tracing *tracing = state;

	(void)line;
	if (!tracing->run.script)
		return 0;
	if (tracing->failure) {
		*error = tracing->error;
		return tracing->failure;
	}
	if (run->is_cut)
		xp_say("a process died before all its figures were read");
	return step(tracing, true, error) ?: say_gaps(&tracing->run, error);
}

static const struct xp_feature feature = {
	.name = "trace",
	.state_bytes = sizeof(struct tracing),
	.start = start,
	.flush = flush,
	.finish = finish,
};
XP_FEATURE(feature);

static int add_probes(const struct xp_script *script, struct xp_run *run, struct xp_error *error)
{
	struct xp_buffer text = { 0 };
	int err;

	if (!(script->events & XP_GPU_EVENTS))
		return 0;
	xp_script_compile(script, &text);
	err = text.failed ? xp_fail_memory(error)
			  : xp_probes_add(run,
					  &(struct xp_probe_text){ .name = "<GPU clauses>",
								   .text = text.items },
					  error);
	xp_buffer_free(&text);
	return err;
}

static int watch(const struct tracing *tracing, struct xp_collect_options *options,
		 char *const *command)
{
	const struct xp_script *script = tracing->run.script;
	struct xp_features features = { 0 };
	struct xp_error error;
	int status = XP_EXIT_OWN_FAILURE;

	if (script->events & XP_DRIVER_EVENTS)
		options->tools |= XP_TOOL_DRIVER;
	if (!options->tools || script->events & (XP_AGENT_EVENTS | XP_GPU_EVENTS))
		options->tools |= XP_TOOL_TIME;
	if (xp_features_open(&features, options, &error) ||
	    add_probes(script, &features.run, &error) ||
	    xp_features_try(&features, check, &error)) {
		xp_report_error(&error);
	} else {
		*(struct tracing *)xp_feature_state(&features.run, feature.name) = *tracing;
		status = xp_record(options, NULL, command);
	}
	xp_features_close(&features);
	return status;
}

int xp_script_trace(struct xp_script *script, struct xp_collect_options *options, FILE *out,
		    enum xp_format format, char *const *command)
{
	struct tracing tracing = {
		.run.script = script, .out = out, .format = format, .has_command = *command
	};
	struct xp_error error;

	tracing.run.out = format == XP_FORMAT_TEXT ? out : stderr;
	if (*command || options->target.kind != XP_TARGET_COMMAND)
		return watch(&tracing, options, command);
	xp_script_fire(&tracing.run, XP_ON_BEGIN, "");
	return conclude(&tracing, &error) ? xp_report_error(&error) : 0;
}
