/* SPDX-License-Identifier: MIT */
/* xeprobe probe: puts probes into a running process, and takes them out again. */
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "user/attach/answer.h"
#include "user/attach/keepers.h"
#include "user/probes/probes.h"

static const struct xp_column columns[] = {
	{ "pid", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "comm", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "container", XP_COLUMN_NAME, XP_SHOW_IF_SET, NULL },
	{ "uid", XP_COLUMN_ID, XP_SHOW_IN_DATA, NULL },
	{ "state", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "probe", XP_COLUMN_NAME, XP_SHOW_IF_SET, NULL },
	{ "params", XP_COLUMN_NAME, XP_SHOW_IF_SET, NULL },
	{ "count", XP_COLUMN_BOOL, XP_SHOW_ALWAYS, NULL },
	{ "kernels", XP_COLUMN_NAME, XP_SHOW_IF_SET, NULL },
	{ "instrumented", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "refused", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "listed_launches", XP_COLUMN_COUNT, XP_SHOW_IN_DATA, NULL },
	{ 0 },
};

static const char sql[] =
	"SELECT pid, comm, container, caller AS uid, probe, parameters AS params, counts AS count, "
	"glob AS kernels, listed AS listed_launches, "
	"CASE WHEN ended_ns NOT NULL THEN 'ended' WHEN NOT has_started THEN 'starting' "
	"     WHEN has_called THEN 'attached' ELSE 'waiting' END AS state, "
	"(SELECT count(DISTINCT name) FROM attached_kernels WHERE process_id = id "
	" AND instrumented) AS instrumented, "
	"(SELECT count(*) FROM (SELECT 1 FROM attached_kernels WHERE process_id = id GROUP BY name "
	" HAVING NOT max(instrumented) AND max(reason) NOT GLOB 'not selected*')) AS refused "
	"FROM attachments JOIN visible ON id = process_id WHERE ?1 IN (0, id) ORDER BY pid";

static int answer_list(struct xp_call *call, struct xp_error *error)
{
	int64_t id;

	return xp_keepers_consult(call, XP_KEEPER_SUMMARISE, NULL, &id, error)
		       ?: xp_call_table(call, error, sql, XP_INT(id));
}

static const struct xp_verb list = {
	.object = "probe",
	.name = "list",
	.summary = "the attachments",
	.keywords = (const struct xp_keyword[]){ XP_PID_KEYWORD(0), { 0 } },
	.columns = columns,
	.answer = answer_list,
};
XP_VERB(list);

/* Only checks it if `out` is NULL. */
static int compile_script(const char *text, struct xp_buffer *out, struct xp_error *error)
{
	struct xp_script *script;
	int err = xp_script_load(text, &script, error);

	if (err == -EINVAL)
		xp_script_print_mistake(script, "script", &(struct xp_error){ 0 });
	if (!err && (!script->events || script->events & ~XP_GPU_EVENTS))
		err = xp_fail(error, EINVAL,
			      "a script that is attached has GPU sites alone; `xeprobe trace` runs "
			      "others");
	if (!err && out)
		xp_script_compile(script, out);
	if (script)
		xp_script_free(script);
	free(script);
	return err ?: out && out->failed ? xp_fail_memory(error) : 0;
}

static int check_attach(const struct xp_question *question, struct xp_error *error)
{
	const char *file = xp_question_text(question, "file");
	const char *script = xp_question_text(question, "script");

	if (file && script)
		return xp_fail(error, EINVAL, "give either a file or a script");
	if (!file && !script && !xp_question_text(question, "count"))
		return xp_fail(error, EINVAL,
			       "there is nothing to attach: give file, script or count");
	return script ? compile_script(script, NULL, error) : 0;
}

static int prepare_attach(struct xp_question *question, struct xp_error *error)
{
	struct xp_order order = {
		.name = xp_question_text(question, "file"),
		.script = xp_question_text(question, "script"),
		.kernels = xp_question_text(question, "kernels"),
		.parameters = xp_question_text(question, "params"),
		.ring_size = xp_question_text(question, "ring-size"),
		.counts = xp_question_text(question, "count"),
	};
	struct xp_buffer text = { 0 };
	int err = 0;

	if (order.name)
		err = xp_probe_file_read(order.name, &text, error) ? -EINVAL : 0;
	else if (order.script)
		err = compile_script(order.script, &text, error);
	order.name = order.script ? "<script>" : order.name;
	order.text = text.items;
	xp_order_put(&order, &question->payload);
	xp_buffer_free(&text);
	return err;
}

static int answer_attach(struct xp_call *call, struct xp_error *error)
{
	int64_t id;
	int err = xp_call_process(call, xp_question_number(&call->question, "pid"),
				  call->tries ? XP_TO_SEE : XP_TO_CHANGE, &id, error);

	if (!err && !call->tries)
		err = xp_keepers_start(call, id, error);
	err = err ?: xp_keepers_await(call, call->out);
	if (err)
		return err;
	fwrite(&(struct xp_record_header){ XP_KEEPER_TABLE, 0 }, sizeof(struct xp_record_header), 1,
	       call->out);
	return xp_call_table(call, error, sql, XP_INT(id));
}

static int print_attach(const struct xp_question *question, const struct xp_buffer *answer,
			FILE *out, struct xp_error *error)
{
	return xp_answer_walk(question, answer, NULL, NULL, out, error);
}

static const struct xp_verb attach = {
	.object = "probe",
	.name = "attach",
	.summary = "instrument kernels from their next launch on",
	.keywords = (const struct xp_keyword[]){ XP_PID_KEYWORD(XP_KEYWORD_REQUIRED),
						 { "file", "FILE.cl", 0 },
						 { "params", "NAME=VALUE,...", 0 },
						 { "script", "PROGRAM", 0 },
						 { "count", NULL, 0 },
						 { "kernels", "GLOB", 0 },
						 { "ring-size", "BYTES", 0 },
						 { 0 } },
	.columns = columns,
	.check = check_attach,
	.prepare = prepare_attach,
	.answer = answer_attach,
	.print = print_attach,
};
XP_VERB(attach);

/* Refuses a path that could not be written, before anything is done that cannot be undone. */
static int check_output(const char *path, struct xp_error *error)
{
	char folder[PATH_MAX];
	struct stat status;
	int err;

	snprintf(folder, sizeof(folder), "%s", path);
	err = stat(path, &status) ? errno : 0;
	if (!err && !S_ISREG(status.st_mode))
		return xp_fail(error, EINVAL, "cannot create %s: it is not a regular file", path);
	return (err && err != ENOENT) || eaccess(dirname(folder), W_OK)
		       ? xp_fail(error, EIO, "cannot create %s: %s", path, strerror(errno))
		       : 0;
}

static int prepare_detach(struct xp_question *question, struct xp_error *error)
{
	const char *path = xp_question_text(question, "output");

	return path ? check_output(path, error) : 0;
}

static int answer_detach(struct xp_call *call, struct xp_error *error)
{
	return xp_keepers_relay(call, XP_KEEPER_DETACH, error);
}

/* The figures are nowhere else any more, so they are printed even if they cannot be saved. */
static int take_last_figures(struct xp_figures *figures, struct xp_error *error)
{
	const char *path = xp_question_text(figures->question, "output");
	XP_AUTO_FREE char *kept = NULL;
	struct xp_store *saved;
	bool is_unsaved =
		path && xp_store_copy(figures->run.report.store, path, &saved, &kept, error);

	if (path && !is_unsaved)
		xp_store_close(saved);
	if (kept)
		xp_say("the earlier file is now %s", kept);
	return xp_figures_print_maps(figures, error) ?: is_unsaved ? XP_PARTLY_DONE : 0;
}

static int print_detach(const struct xp_question *question, const struct xp_buffer *answer,
			FILE *out, struct xp_error *error)
{
	return xp_answer_walk(question, answer, take_last_figures, NULL, out, error);
}

static const struct xp_verb detach = {
	.object = "probe",
	.name = "detach",
	.summary = "give the original code back, and print the maps",
	.keywords = (const struct xp_keyword[]){ XP_PID_KEYWORD(XP_KEYWORD_REQUIRED),
						 { "output", "FILE", 0 },
						 { 0 } },
	.prepare = prepare_detach,
	.answer = answer_detach,
	.print = print_detach,
};
XP_VERB(detach);

XP_OBJECT(probe, "attach probes to a running process, and detach them");
