/* SPDX-License-Identifier: MIT */
/* A script of `xeprobe trace`: parsed, compiled to a probe, run on one event, and printed. */
#include "tests/fuzz/fuzz.h"
#include "user/script/run.h"

static struct xp_report report;
static struct xp_query event;
static FILE *nowhere;

static void set_up(void)
{
	struct xp_error error;

	nowhere = fopen("/dev/null", "we");
	REQUIRE(nowhere && !xp_store_create_in_memory("events", &report.store, &error));
	event = xp_query_start(&report,
			       "SELECT 7 AS pid, 'app' AS comm, NULL AS container, 'k' AS name, "
			       "64 AS size, 8 AS tid, NULL AS duration, 0 AS error",
			       NULL, 0);
	REQUIRE(xp_query_next(&event));
}

static void run(struct xp_script *script)
{
	struct xp_script_run state = { .script = script, .out = nowhere, .event = &event };
	struct xp_buffer probe = { 0 };
	struct xp_error error;

	xp_script_compile(script, &probe);
	xp_buffer_free(&probe);
	for (; state.elapsed_ns < 2; state.elapsed_ns++)
		xp_array_for_each(clause, &script->clauses)
			if (clause->event < XP_ON_GPU)
				xp_script_run_clause(&state, clause);
	REQUIRE(!xp_script_print_maps(script, nowhere, XP_FORMAT_TEXT, &error));
	REQUIRE(!xp_script_print_maps(script, nowhere, XP_FORMAT_JSON, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	/* Too large to allocate for each input. */
	static struct xp_script script;
	char *text = strndup((const char *)bytes, size);

	if (!nowhere)
		set_up();
	memset(&script, 0, sizeof(script));
	if (xp_script_parse(&script, text)) {
		run(&script);
	} else {
		REQUIRE(script.mistake_at >= text && script.mistake_at <= strchr(text, '\0'));
		xp_script_print_mistake(&script, "script", &(struct xp_error){ 0 });
	}
	xp_script_free(&script);
	free(text);
	return 0;
}
