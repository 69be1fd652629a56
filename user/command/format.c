/* SPDX-License-Identifier: MIT */
#include "user/command/format.h"

#include <string.h>

#include "user/output/escape.h"

static bool are_errors_indented;

static void print_failure(int status, const char *text)
{
	struct xp_buffer quoted = { 0 };

	xp_escape_json(&quoted, text);
	printf(are_errors_indented ? "{\n  \"schema\": %d,\n  \"error\": %s,\n  \"status\": %d\n}\n"
				   : "{\"schema\":%d,\"error\":%s,\"status\":%d}\n",
	       XP_JSON_SCHEMA, quoted.failed ? "\"out of memory\"" : quoted.items, status);
	xp_buffer_free(&quoted);
}

void xp_errors_use_format(enum xp_format format)
{
	are_errors_indented = format == XP_FORMAT_PRETTY_JSON;
	xp_redirect_failures(are_errors_indented || format == XP_FORMAT_JSON ? print_failure
									     : NULL);
}

void xp_errors_follow_format(int argc, char *const *argv)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		are_errors_indented |= !strcmp(argv[i], "--pretty");
		if (are_errors_indented || !strncmp(argv[i], "-j", 2) || !strcmp(argv[i], "--json"))
			xp_redirect_failures(print_failure);
	}
}

int xp_next_option_or_format(const struct xp_command *command, int argc, char **argv,
			     enum xp_format *format)
{
	for (;;) {
		int key = xp_next_option(command, argc, argv);
		bool is_csv = key == XP_OPTION_CSV;

		if (key != 'j' && key != XP_OPTION_PRETTY && !is_csv)
			return key;
		if (*format != XP_FORMAT_TEXT && is_csv != (*format == XP_FORMAT_CSV))
			exit(xp_usage_error(command, "choose either JSON or CSV"));
		if (is_csv)
			*format = XP_FORMAT_CSV;
		else if (*format != XP_FORMAT_PRETTY_JSON)
			*format = key == 'j' ? XP_FORMAT_JSON : XP_FORMAT_PRETTY_JSON;
	}
}
