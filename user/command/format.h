/* SPDX-License-Identifier: MIT */
/* The options of every command that prints rows. */
#pragma once

#include "user/command/command.h"
#include "user/output/table.h"

enum xp_format_option {
	XP_OPTION_PRETTY = XP_LONG_ONLY + 256,
	XP_OPTION_CSV,
};

/* clang-format off */
#define XP_FORMAT_OPTIONS \
	{ "json", 'j', NULL, "print JSON" }, \
	{ "pretty", XP_OPTION_PRETTY, NULL, "print indented JSON" }, \
	{ "csv", XP_OPTION_CSV, NULL, "print CSV" }
/* clang-format on */

/*
 * If the words ask for JSON, failures are printed as {"schema": 1, "error": TEXT, "status": N} on
 * standard output. Call it first, since a mistake may come before -j.
 */
void xp_errors_follow_format(int argc, char *const *argv);
/* The same, once the format is known. */
void xp_errors_use_format(enum xp_format format);

/* As xp_next_option(), but it takes XP_FORMAT_OPTIONS itself. Start `format` as XP_FORMAT_TEXT. */
int xp_next_option_or_format(const struct xp_command *command, int argc, char **argv,
			     enum xp_format *format);
