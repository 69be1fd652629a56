/* SPDX-License-Identifier: MIT */
#include "user/attach/answer.h"

#include <sqlite3.h>
#include <string.h>

#include "user/collect/description.h"

int xp_script_load(const char *text, struct xp_script **out, struct xp_error *error)
{
	*out = xp_zeroed(1, sizeof(**out));
	if (!*out)
		return xp_fail_memory(error);
	if (!xp_script_parse(*out, text))
		return xp_fail(error, EINVAL, "the script has a mistake: %.900s",
			       (*out)->mistake.text);
	return 0;
}

static int open_recording(struct xp_report *report, struct xp_reader file, struct xp_error *error)
{
	int err = xp_store_create_in_memory("the attachment's recording", &report->store, error);
	unsigned char *copy = err ? NULL : sqlite3_malloc64(file.left);

	if (!copy)
		return err ?: xp_fail_memory(error);
	memcpy(copy, file.next, file.left);
	if (sqlite3_deserialize(xp_store_database(report->store), "main", copy,
				(sqlite3_int64)file.left, (sqlite3_int64)file.left,
				SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE) ||
	    xp_add_sql_functions(report))
		return xp_store_fail(report->store, error);
	return xp_report_read_tools(report, error);
}

static int take_recording(struct xp_figures *figures, const char *script, struct xp_reader file,
			  int (*take)(struct xp_figures *figures, struct xp_error *error),
			  struct xp_error *error)
{
	struct xp_script_run *run = &figures->run;
	int err = open_recording(&run->report, file, error);

	if (!err && *script)
		err = xp_script_load(script, &run->script, error);
	err = err ?: take(figures, error);
	if (run->script)
		xp_script_free(run->script);
	free(run->script);
	xp_report_close(&run->report);
	return err;
}

static void say_lines(const char *text)
{
	for (size_t length; (length = strcspn(text, "\n")); text += length + !!text[length])
		xp_say("%.*s", (int)length, text);
}

static int take_failure(struct xp_reader *record, struct xp_error *error)
{
	struct xp_keeper_failure failure;

	xp_record_get(record, &failure, sizeof(failure));
	xp_error_set(error, "%s", xp_record_get_string(record));
	return xp_error_negative(failure.code);
}

int xp_answer_walk(const struct xp_question *question, const struct xp_buffer *answer,
		   int (*take)(struct xp_figures *figures, struct xp_error *error), void *context,
		   FILE *out, struct xp_error *error)
{
	struct xp_reader stream = { .next = answer->items, .left = answer->count }, record;
	const char *script = "";
	uint32_t type = 0;
	int err = 0;

	while (!err && type != XP_KEEPER_TABLE && xp_record_next(&stream, &type, &record)) {
		struct xp_figures figures = {
			.run.report = { .out = out, .aside = stderr, .format = question->format },
			.question = question,
			.context = context,
		};

		if (type == XP_KEEPER_FAILURE)
			err = take_failure(&record, error);
		else if (type == XP_KEEPER_SAID)
			say_lines(xp_record_get_string(&record));
		else if (type == XP_KEEPER_SCRIPT)
			script = xp_record_get_string(&record);
		else if (type == XP_KEEPER_RECORDING && take)
			err = take_recording(&figures, script, record, take, error);
		else if (type == XP_KEEPER_TABLE)
			fwrite(stream.next, 1, stream.left, out);
	}
	return err;
}

struct xp_reader xp_answer_find(const struct xp_buffer *answer, enum xp_keeper_record type)
{
	struct xp_reader stream = { .next = answer->items, .left = answer->count }, record;

	return xp_description_next(&stream, type, &record) ? record
							   : (struct xp_reader){ .next = "" };
}

int xp_print_no_rows(const struct xp_question *question, FILE *out, struct xp_error *error)
{
	static const struct xp_column none[] = { { 0 } };

	if (question->format != XP_FORMAT_JSON && question->format != XP_FORMAT_PRETTY_JSON)
		return 0;
	return xp_table_end(xp_table_begin(out, question->format, question->verb->object, none), 0,
			    error);
}
