/* SPDX-License-Identifier: MIT */
/* xeprobe trace: runs a script on a command, or on processes that are running. */
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "user/command/format.h"
#include "user/command/simulated.h"
#include "user/record/aiming.h"
#include "user/script/tracing.h"

enum {
	SIM = XP_LONG_ONLY,
	PRETTY,
};

static const struct xp_option options[] = {
	{ "program", 'e', "PROGRAM", "the script itself, in place of a file" },
	{ "list", 'l', NULL, "list the sites and the values that they have" },
	{ "json", 'j', NULL, "print the maps as JSON" },
	{ "pretty", PRETTY, NULL, "print them as indented JSON" },
	{ "output", 'o', "FILE", "print to this file, apart from the command's output" },
	XP_AIM_OPTIONS("trace"),
	{ "sim", SIM, "[DEVICE]", "run on the virtual GPU (default dg2)" },
	{ 0 },
};

struct request {
	const char *program, *path, *output, *device;
	struct xp_collect_options collect;
	enum xp_format format;
	bool is_listing, is_simulated;
	int scripts;
};

static const struct xp_command trace;

static int list(enum xp_format format)
{
	static const char *const gpu_sites[][2] = {
		{ "entry", "the start of each work-item" },
		{ "exit", "its end" },
		{ "block", "the start of each basic block" },
		{ "edge", "each way from one block to the next" },
		{ "instruction", "each instruction" },
		{ "opcode:GLOB", "the instructions of that name" },
		{ "offset:N", "the instruction at that offset" },
		{ "line:[FILE:]N", "a source line" },
		{ "load[:SPACE]", "each load; SPACE is global, local or private" },
		{ "store[:SPACE]", "each store" },
		{ "atomic[:SPACE]", "each atomic" },
		{ "access[:SPACE]", "all three" },
		{ "barrier", "the wait at a barrier" },
		{ "fence", "a memory fence" },
	};
	static const struct xp_column columns[] = {
		{ "kind", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
		{ "name", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
		{ "meaning", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
		{ 0 },
	};
	struct xp_table *table = xp_table_begin(stdout, format, "sites", columns);
	struct xp_error error;
	char name[64];

	for (size_t i = 0; i < XP_COUNT_OF(gpu_sites); i++)
		xp_table_row(table, (struct xp_value[]){ XP_TEXT("gpu"), XP_TEXT(gpu_sites[i][0]),
							 XP_TEXT(gpu_sites[i][1]) });
	for (const struct xp_host_site *site = xp_host_sites; site->name; site++) {
		snprintf(name, sizeof(name), site->sql ? "%s[%s]" : "%s%s", site->name,
			 site->filter);
		xp_table_row(table, (struct xp_value[]){ XP_TEXT("host"), XP_TEXT(name),
							 XP_TEXT(site->help) });
	}
	for (const struct xp_builtin *value = xp_builtins; value->name; value++)
		xp_table_row(table, (struct xp_value[]){ XP_TEXT("value"), XP_TEXT(value->name),
							 XP_TEXT(value->help) });
	return xp_table_end(table, 0, &error) ? xp_report_error(&error) : 0;
}

/* Options may follow the script's file. Sets the words that are --sim to NULL. */
static int parse(int argc, char **argv, struct request *request, struct xp_error *error)
{
	for (;;) {
		int before = optind, key = xp_next_option(&trace, argc, argv);

		if (key == XP_OPTION_DONE &&
		    (request->scripts || optind == argc || optind > before))
			return 0;
		if (key == XP_OPTION_DONE)
			request->path = argv[optind++], request->scripts++;
		else if (key == 'e')
			request->program = optarg, request->scripts++;
		else if (key == 'l')
			request->is_listing = true;
		else if (key == 'o')
			request->output = optarg;
		else if (key == SIM)
			request->is_simulated = true, request->device = optarg,
			argv[optind - 1] = NULL;
		else if (key == PRETTY)
			request->format = XP_FORMAT_PRETTY_JSON;
		else if (key == 'j')
			request->format = request->format == XP_FORMAT_TEXT ? XP_FORMAT_JSON
									    : request->format;
		else if (xp_aim(&request->collect, key, optarg, error))
			return -EINVAL;
	}
}

static int run_script(struct request *request, struct xp_script *script, char *const *command)
{
	bool has_target = request->collect.target.kind != XP_TARGET_COMMAND;
	FILE *out;
	int status;

	if (has_target && script->events & XP_ON(WAIT))
		return xp_usage_error(&trace, "the site wait needs a command of its own; for "
					      "running processes use driver_wait");
	if (!*command && !has_target && script->events & ~(XP_ON(BEGIN) | XP_ON(END)))
		return xp_usage_error(&trace, "this script needs a command to run, after --, or "
					      "one of -a, -p, --cgroup and --container");
	/* From here on standard output may have the command's, or maps. */
	xp_errors_use_format(XP_FORMAT_TEXT);
	out = request->output ? fopen(request->output, "we") : stdout;
	if (!out) {
		xp_say("cannot create %s: %s", request->output, strerror(errno));
		return XP_EXIT_OWN_FAILURE;
	}
	status = xp_script_trace(script, &request->collect, out, request->format, command);
	if (request->output)
		fclose(out);
	return status;
}

static int read_script(const char *path, struct xp_buffer *text, struct xp_error *error)
{
	int err = xp_read_file(path, XP_SCRIPT_MAX_BYTES, text, error);

	if (!err && text->count && strlen(text->items) != text->count)
		return xp_fail(error, EINVAL, "%s has zero bytes; a script must be text in UTF-8",
			       path);
	return err;
}

static int report_mistake(const struct request *request, const struct xp_script *script)
{
	struct xp_error error;

	xp_script_print_mistake(script, request->path ?: "-e", &error);
	return request->format == XP_FORMAT_TEXT ? XP_EXIT_USAGE
						 : xp_report_failure(XP_EXIT_USAGE, error.text);
}

static int load_and_run(struct request *request, char *const *command)
{
	XP_AUTO_FREE struct xp_script *script = xp_zeroed(1, sizeof(*script));
	struct xp_buffer text = { 0 };
	struct xp_error error;
	int status;

	if (!script)
		return xp_report_failure(XP_EXIT_OWN_FAILURE, "out of memory");
	if (request->path && read_script(request->path, &text, &error))
		status = xp_report_failure(XP_EXIT_USAGE, error.text);
	else if (!xp_script_parse(script, request->program ?: text.items ?: ""))
		status = report_mistake(request, script);
	else
		status = run_script(request, script, command);
	xp_script_free(script);
	xp_buffer_free(&text);
	return status;
}

static int run(int argc, char **argv)
{
	struct request request = { .format = XP_FORMAT_TEXT };
	struct xp_error error;

	xp_errors_follow_format(argc, argv);
	if (parse(argc, argv, &request, &error))
		return xp_usage_error(&trace, "%s", error.text);
	/* That -j may have been the command's. */
	xp_errors_use_format(request.format);
	if (xp_aim_check(&request.collect, optind < argc, &error))
		return xp_usage_error(&trace, "%s", error.text);
	if (request.is_listing)
		return request.scripts ? xp_usage_error(&trace, "-l takes no script or pattern")
				       : list(request.format);
	if (request.scripts != 1)
		return xp_usage_error(&trace, "trace needs one script: -e PROGRAM, or a file");
	return request.is_simulated ? xp_become_simulated(request.device, argc, argv)
				    : load_and_run(&request, argv + optind);
}

static const struct xp_command trace = {
	.name = "trace",
	.synopsis = "[OPTION...] {-e PROGRAM | FILE} [-- CMD...]",
	.summary = "run a script at sites in kernels, and on launches and ioctls",
	.options = options,
	.runs_command = true,
	.run = run,
};
XP_COMMAND(trace);
