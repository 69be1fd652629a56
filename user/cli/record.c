/* SPDX-License-Identifier: MIT */
/* xeprobe record: runs a command and writes what it did on the GPU to a recording. */
#include <string.h>
#include <unistd.h>

#include "user/cli/command.h"
#include "user/collect/recorder.h"

enum {
	PLACEMENT = XP_LONG_ONLY,
	PER_LAUNCH,
	SIM
};

static const struct xp_option options[] = {
	{ "output", 'o', "FILE", "write the recording here (default " XP_STORE_DEFAULT_PATH ")" },
	{ "tools", 't', "TOOL,...", "use these tools in place of the default ones" },
	{ "kernels", 'k', "GLOB", "count only the kernels whose names match" },
	{ "placement", PLACEMENT, "HOW", "tuned (default), or naive: an atomic in every block" },
	{ "per-launch", PER_LAUNCH, NULL, "read the counters at every wait, to count each launch" },
	{ "sim", SIM, "[DEVICE]", "run on the virtual GPU (default dg2)" },
	{ 0 },
};

struct request {
	struct xp_collect_options collect;
	const char *path;
	bool is_simulated;
	const char *device; /* NULL for the default */
};

static const struct xp_command record;

static int parse_option(int key, struct request *request)
{
	struct xp_collect_options *collect = &request->collect;
	struct xp_error error;

	if (optarg && !*optarg)
		return xp_usage_error(&record, "an option has an empty argument");
	if (key == 'o')
		request->path = optarg;
	else if (key == 't' && xp_tools_parse(optarg, &collect->tools, &error))
		return xp_usage_error(&record, "%s", error.text);
	else if (key == 'k')
		collect->kernels = optarg;
	else if (key == PLACEMENT)
		collect->placement = optarg;
	else if (key == PER_LAUNCH)
		collect->per_launch = true;
	else if (key == SIM)
		request->is_simulated = true, request->device = optarg;
	return 0;
}

static int parse(int argc, char **argv, struct request *request)
{
	struct xp_collect_options *collect = &request->collect;

	for (int key; (key = xp_next_option(&record, argc, argv)) != XP_OPTION_DONE;)
		if (parse_option(key, request))
			return XP_EXIT_USAGE;
	collect->tools = collect->tools ?: xp_tools_default();
	if (!(collect->tools & XP_TOOL_COUNT) &&
	    (collect->kernels || collect->placement || collect->per_launch))
		return xp_usage_error(&record,
				      "-k, --placement and --per-launch need the count tool");
	collect->placement = collect->placement ?: "tuned";
	if (strcmp(collect->placement, "tuned") != 0 && strcmp(collect->placement, "naive") != 0)
		return xp_usage_error(&record, "there is no placement '%s': it is tuned or naive",
				      collect->placement);
	return optind < argc ? 0 : xp_usage_error(&record, "record needs a command to run");
}

/* Adds the option unless its value is NULL. Returns the place after it. */
static const char **add_option(const char **next, const char *name, const char *value)
{
	if (!value)
		return next;
	next[0] = name;
	next[1] = value;
	return next + 2;
}

/* Becomes `xeprobe sim -- xeprobe record`. */
static int run_simulated(const struct request *request, int word_count, char *const *command)
{
	const struct xp_collect_options *collect = &request->collect;
	XP_AUTO_FREE const char **words = xp_zeroed(word_count + 24, sizeof(*words));
	XP_AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	struct xp_buffer tools = { 0 };
	const char **next;

	xp_tools_format(collect->tools, &tools);
	if (words && self && !tools.failed) {
		next = add_option(words, self, "sim");
		next = add_option(next, "--device", request->device);
		*next++ = "--";
		next = add_option(next, self, "record");
		next = add_option(next, "-o", request->path);
		next = add_option(next, "-t", tools.items);
		next = add_option(next, "-k", collect->kernels);
		if (collect->tools & XP_TOOL_COUNT)
			next = add_option(next, "--placement", collect->placement);
		if (collect->per_launch)
			*next++ = "--per-launch";
		*next++ = "--";
		memcpy(next, command, word_count * sizeof(*command));
		execv(self, (char *const *)words);
	}
	xp_say("cannot start the virtual GPU: %s", strerror(errno));
	xp_buffer_free(&tools);
	return XP_EXIT_OWN_FAILURE;
}

static int run(int argc, char **argv)
{
	struct request request = { .path = XP_STORE_DEFAULT_PATH };
	int status = parse(argc, argv, &request);

	if (status)
		return status;
	if (request.is_simulated)
		return run_simulated(&request, argc - optind, argv + optind);
	return xp_record(&request.collect, request.path, argv + optind);
}

static const struct xp_command record = {
	.name = "record",
	.synopsis = "[OPTION...] -- CMD...",
	.summary = "run a command and record what it does on the GPU",
	.options = options,
	.runs_command = true,
	.more_help = xp_tools_print_help,
	.run = run,
};
XP_COMMAND(record);
