/* SPDX-License-Identifier: MIT */
/* The tools that `record` offers. */
#pragma once

#include <stdio.h>

#include "common/array.h"
#include "common/error.h"

enum xp_tool {
	XP_TOOL_TIME = 1 << 0,
	XP_TOOL_COUNT = 1 << 1,
	XP_TOOL_DRIVER = 1 << 2,
};

/* A set of tools is an unsigned int of those bits. */
unsigned int xp_tools_default(void);
bool xp_tools_need_agent(unsigned int tools);

/* Adds the tools of a list such as "time,count" to `tools`. */
int xp_tools_parse(const char *list, unsigned int *tools, struct xp_error *error);
void xp_tools_format(unsigned int tools, struct xp_buffer *out);
void xp_tools_print_help(FILE *out);
