/* SPDX-License-Identifier: MIT */
/* xeprobe record: writes what a command, or other processes, did on the GPU to a recording. */
#include <unistd.h>

#include "user/collect/feature.h"
#include "user/command/command.h"
#include "user/command/simulated.h"
#include "user/record/aiming.h"
#include "user/record/child.h"
#include "user/record/job.h"
#include "user/record/recorder.h"

enum {
	SIM = XP_LONG_ONLY,
	RANKS,
};

/* The features' options follow. */
static struct xp_option options[XP_MAX_OPTIONS + 1] = {
	{ "output", 'o', "FILE",
	  "the recording (default " XP_STORE_DEFAULT_PATH "); may hold %{host} and %{rank}" },
	{ "tools", 't', "TOOL,...", "use these tools in place of the default ones" },
	{ "sim", SIM, "[DEVICE]", "run on the virtual GPU (default dg2)" },
	{ "ranks", RANKS, "RANGES", "in a parallel job, record only these ranks, such as 0,4-7" },
};

struct request {
	struct xp_collect_options collect;
	struct xp_features features;
	const char *path;
	struct xp_buffer expanded_path;
	const char *ranks; /* NULL for all */
	bool is_chosen;
	const char *device; /* NULL for the default */
	bool is_simulated;
};

static const struct xp_command record;

__attribute__((constructor)) static void list_options(void)
{
	xp_features_list_options(options, false);
}

static int parse_option(int key, struct request *request, struct xp_error *error)
{
	if (optarg && !*optarg)
		return xp_fail(error, EINVAL, "an option has an empty argument");
	if (key == 't')
		return xp_tools_parse(optarg, &request->collect.tools, error);
	if (key == 'o')
		request->path = optarg;
	else if (key == RANKS && request->ranks)
		return xp_fail(error, EINVAL, "--ranks can be given only once");
	else if (key == RANKS)
		request->ranks = optarg;
	else if (key == SIM)
		request->is_simulated = true, request->device = optarg;
	else
		return xp_features_parse(&request->features, key, optarg, error);
	return 0;
}

/* Sets the words that are --sim to NULL. */
static int parse(int argc, char **argv, struct request *request)
{
	struct xp_collect_options *collect = &request->collect;
	struct xp_error error;

	for (int key; (key = xp_next_option(&record, argc, argv)) != XP_OPTION_DONE;) {
		if (parse_option(key, request, &error))
			return xp_usage_error(&record, "%s", error.text);
		if (key == SIM)
			argv[optind - 1] = NULL;
	}
	if (!(collect->tools & ~XP_TOOL_PROBES))
		collect->tools |= xp_tools_default();
	if (xp_aim_check(collect, optind < argc, &error) ||
	    xp_features_try(&request->features, check, &error))
		return xp_usage_error(&record, "%s", error.text);
	if (optind == argc && collect->target.kind == XP_TARGET_COMMAND)
		return xp_usage_error(&record, "record needs a command to run, or one of -a, -p, "
					       "--cgroup and --container");
	if ((request->ranks && xp_job_is_chosen(request->ranks, &request->is_chosen, &error)) ||
	    xp_job_expand(request->path, &request->expanded_path, &error))
		return xp_usage_error(&record, "%s", error.text);
	return 0;
}

/* A rank that is not chosen becomes its command, and has no xeprobe beside it. */
static int run_unrecorded(char *const *command)
{
	return command[0] ? xp_exec_command(command) : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct request request = { .path = XP_STORE_DEFAULT_PATH, .is_chosen = true };
	struct xp_error error;
	int status = xp_features_open(&request.features, &request.collect, &error)
			     ? xp_report_error(&error)
			     : parse(argc, argv, &request);

	if (!status && request.is_simulated)
		status = xp_become_simulated(request.device, argc, argv);
	else if (!status && !request.is_chosen)
		status = run_unrecorded(argv + optind);
	else if (!status)
		status = xp_record(&request.collect, request.expanded_path.items, argv + optind);
	xp_buffer_free(&request.expanded_path);
	xp_features_close(&request.features);
	return status;
}

static const struct xp_command record = {
	.name = "record",
	.synopsis = "[OPTION...] [-- CMD...]",
	.summary = "record what a command, or a running process, does on the GPU",
	.options = options,
	.runs_command = true,
	.more_help = xp_tools_print_help,
	.run = run,
};
XP_COMMAND(record);
