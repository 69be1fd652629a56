/* SPDX-License-Identifier: MIT */
/* xeprobe report: prints one view of a recording. */
#include <unistd.h>

#include "user/cli/format.h"
#include "user/views/view.h"

static const struct xp_command command;

static const struct xp_option options[] = {
	{ "input", 'i', "FILE", "the recording (default: " XP_STORE_DEFAULT_PATH ")" },
	{ "kernels", 'k', "GLOB", "only the kernels whose name matches" },
	{ "assembly", 'a', NULL, "in `lines` as text, show each line's instructions" },
	XP_FORMAT_OPTIONS,
	{ 0 },
};

static void list_views(FILE *out)
{
	fprintf(out, "\nViews:\n");
	for (const struct xp_view *view = xp_view_next(NULL); view; view = xp_view_next(view))
		fprintf(out, "  %-13s%s\n", view->name, view->summary);
}

static int print(const char *path, const struct xp_view *view, struct xp_report *report)
{
	struct xp_error error;
	int err = xp_report_open(report, path, &error);

	if (!err)
		err = xp_view_print(view, report, &error);
	xp_report_close(report);
	return err ? xp_report_error(&error) : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct xp_report report = { .out = stdout, .aside = stderr };
	const struct xp_view *view;
	const char *path = NULL, *name;
	int key;

	while ((key = xp_next_option_or_format(&command, argc, argv, &report.format)) !=
	       XP_OPTION_DONE) {
		if (key == 'i' && path)
			return xp_usage_error(&command, "report reads one recording at a time");
		if (key == 'k' && report.kernel_glob)
			return xp_usage_error(&command, "-k can be given only once");
		if (key == 'i')
			path = optarg;
		else if (key == 'k')
			report.kernel_glob = optarg;
		else
			report.with_assembly = true;
	}
	name = optind < argc ? argv[optind++] : "summary";
	view = xp_view_find(name);
	if (!view && !access(name, F_OK))
		return xp_usage_error(&command,
				      "there is no view '%s'; a recording is given with -i", name);
	if (!view)
		return xp_usage_error(&command, "there is no view '%s'", name);
	if (optind < argc)
		return xp_usage_error(&command,
				      "'%s' is one argument too many; a recording is given with -i",
				      argv[optind]);
	if (report.kernel_glob && !view->has_kernels)
		return xp_usage_error(&command, "-k does not apply: %s is not about kernels", name);
	return print(path ? path : XP_STORE_DEFAULT_PATH, view, &report);
}

static const struct xp_command command = {
	.name = "report",
	.synopsis = "[VIEW] [-i FILE] [-k GLOB] [-j | --csv]",
	.summary = "show what a recording holds",
	.options = options,
	.more_help = list_views,
	.run = run,
};
XP_COMMAND(command);
