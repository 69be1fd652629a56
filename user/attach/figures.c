/* SPDX-License-Identifier: MIT */
/* Prints the maps of an attachment, from its recording. */
#include <string.h>

#include "user/attach/answer.h"
#include "user/query/missing.h"
#include "user/views/view.h"

#define REFUSAL "ran its own code"

/* The script may be another user's, so what it prints must not steer the terminal. */
static int gather(struct xp_script_run *run, struct xp_error *error)
{
	FILE *out = run->report.format == XP_FORMAT_TEXT ? run->report.out : stderr;
	char *printed = NULL;
	size_t bytes;
	int err;

	run->out = open_memstream(&printed, &bytes);
	if (!run->out)
		return xp_fail_memory(error);
	err = xp_script_gather(run, error);
	if (fclose(run->out) || run->is_out_of_memory)
		err = xp_fail_memory(error);
	for (const char *line = printed, *end; !err && *line; line = end + !!*end) {
		end = strchrnul(line, '\n');
		xp_print_line(out, "%.*s", (int)(end - line), line);
	}
	free(printed);
	return err;
}

static int print_script_maps(struct xp_script_run *run, const char *name, struct xp_error *error)
{
	struct xp_script *script = run->script;
	bool is_found = !name;
	int err;

	name = name && name[0] == '@' && name[1] ? name + 1 : name;
	err = gather(run, error);
	for (size_t i = 0; name && i < script->map_count; i++)
		if (strcmp(*script->maps[i].name ? script->maps[i].name : "@", name) != 0)
			xp_script_map_clear(&script->maps[i]);
		else
			is_found = true;
	if (!err && !is_found)
		err = xp_fail(error, ESRCH, "the script has no map '%s'", name);
	err = err ?: xp_script_print_maps(script, run->report.out, run->report.format, error);
	return err ?: xp_say_missing(&run->report, REFUSAL, error);
}

int xp_figures_print_maps(struct xp_figures *figures, struct xp_error *error)
{
	const char *name = xp_question_text(figures->question, "name");
	struct xp_report *report = &figures->run.report;
	bool has_maps;

	if (figures->run.script)
		return print_script_maps(&figures->run, name, error);
	xp_store_write(report->store, "DELETE FROM maps WHERE name != ?", XP_TEXT(name));
	xp_store_write_values(
		report->store,
		"UPDATE process_kernels SET reason = NULL WHERE reason GLOB 'not selected*'", NULL,
		0);
	has_maps = xp_store_write_values(report->store, "SELECT count(*) FROM maps", NULL, 0);
	if (name && !has_maps)
		return xp_fail(error, ESRCH, "the attachment has no map '%s'", name);
	/* If there are maps, the view's own notes name the refusals and lost events. */
	if (report->format != XP_FORMAT_TEXT ||
	    xp_store_write_values(
		    report->store,
		    "SELECT EXISTS (SELECT 1 FROM map_entries JOIN maps ON id = map_id) "
		    "OR EXISTS (SELECT 1 FROM ring_records JOIN maps ON id = map_id)",
		    NULL, 0))
		return xp_view_print(xp_view_find("maps"), report, error)
			       ?: (has_maps ? xp_say_notes(report, error)
					    : xp_say_missing(report, REFUSAL, error));
	if (has_maps)
		xp_say("no entries have been written");
	return xp_say_missing(report, REFUSAL, error);
}
