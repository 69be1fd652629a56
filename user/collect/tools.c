/* SPDX-License-Identifier: MIT */
#include "user/collect/tools.h"

#include <string.h>

static const struct tool {
	const char *name;
	enum xp_tool bit;
	bool is_default;
	bool needs_agent;
	const char *help;
} table[] = {
	{ "time", XP_TOOL_TIME, true, true, "each launch, copy and fill, with its device times" },
	{ "count", XP_TOOL_COUNT, true, true,
	  "how often each instruction ran, in threads and lanes" },
	{ "driver", XP_TOOL_DRIVER, false, false,
	  "DRM ioctls, contexts and submissions, through eBPF; needs root" },
	{ 0 },
};

unsigned int xp_tools_default(void)
{
	unsigned int tools = 0;

	for (const struct tool *tool = table; tool->name; tool++)
		tools |= tool->is_default ? tool->bit : 0;
	return tools;
}

bool xp_tools_need_agent(unsigned int tools)
{
	for (const struct tool *tool = table; tool->name; tool++)
		if (tools & tool->bit && tool->needs_agent)
			return true;
	return false;
}

static unsigned int find(const char *name, size_t length)
{
	for (const struct tool *tool = table; tool->name; tool++)
		if (strlen(tool->name) == length && !strncmp(tool->name, name, length))
			return tool->bit;
	return 0;
}

int xp_tools_parse(const char *list, unsigned int *tools, struct xp_error *error)
{
	static const char separators[] = ", ";
	const char *name = list + strspn(list, separators);

	do {
		size_t length = strcspn(name, separators);
		unsigned int bit = find(name, length);
		struct xp_buffer all = { 0 };

		if (!bit) {
			xp_tools_format(~0u, &all);
			xp_error_set(error, "there is no tool '%.*s'; the tools are %s",
				     (int)length, name, all.failed ? "in the help" : all.items);
			xp_buffer_free(&all);
			return -EINVAL;
		}
		*tools |= bit;
		name += length + strspn(name + length, separators);
	} while (*name);
	return 0;
}

void xp_tools_format(unsigned int tools, struct xp_buffer *out)
{
	const char *separator = "";

	for (const struct tool *tool = table; tool->name; tool++) {
		if (!(tools & tool->bit))
			continue;
		xp_buffer_printf(out, "%s%s", separator, tool->name);
		separator = ",";
	}
}

void xp_tools_print_help(FILE *out)
{
	fprintf(out, "\nTools:\n");
	for (const struct tool *tool = table; tool->name; tool++)
		fprintf(out, "  %-10s%s%s\n", tool->name, tool->help,
			tool->is_default ? " (default)" : "");
}
