/* SPDX-License-Identifier: MIT */
/* Finds the subcommand, parses its options from its table, and prints help from the same table. */
#include "user/command/command.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <string.h>

#include "user/command/format.h"

XP_REGISTRY(commands, struct xp_command);

static void (*print_failure)(int status, const char *text);

void xp_say(const char *format, ...)
{
	struct xp_buffer text = { 0 };
	va_list args;

	va_start(args, format);
	xp_buffer_vprintf(&text, format, args);
	va_end(args);
	xp_print_line(stderr, "xeprobe: %s", text.failed ? "out of memory" : text.items);
	xp_buffer_free(&text);
}

void xp_redirect_failures(void (*print)(int status, const char *text))
{
	print_failure = print;
}

int xp_report_failure(int status, const char *text)
{
	if (print_failure)
		print_failure(status, text);
	else
		xp_say("%s", text);
	return status;
}

int xp_report_error(const struct xp_error *error)
{
	return xp_report_failure(XP_EXIT_FAILURE, error->text);
}

int xp_usage_error(const struct xp_command *command, const char *format, ...)
{
	char text[2 * sizeof(struct xp_error)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	xp_report_failure(XP_EXIT_USAGE, text);
	if (!print_failure)
		fprintf(stderr, "    try: xeprobe help%s%s\n", command ? " " : "",
			command ? command->name : "");
	return XP_EXIT_USAGE;
}

static bool is_optional(const struct xp_option *option)
{
	return option->argument && option->argument[0] == '[';
}

static int option_width(const struct xp_option *option)
{
	size_t width = strlen("  -x, --") + strlen(option->name);

	return (int)(option->argument ? width + 1 + strlen(option->argument) : width);
}

static void print_option(const struct xp_option *option, int column)
{
	int width = option->key < XP_LONG_ONLY ? printf("  -%c, ", option->key) : printf("      ");

	width += printf("--%s", option->name);
	if (is_optional(option))
		width += printf("[=%s", option->argument + 1);
	else if (option->argument)
		width += printf(" %s", option->argument);
	printf("%*s%s\n", column - width, "", option->help);
}

static void print_command_help(const struct xp_command *command)
{
	int column = 30;

	for (const struct xp_option *option = command->options; option && option->name; option++)
		column = MAX(column, option_width(option) + 2);
	printf("Usage: xeprobe %s%s%s\n\n%c%s.\n", command->name, *command->synopsis ? " " : "",
	       command->synopsis, toupper(command->summary[0]), command->summary + 1);
	if (command->options)
		printf("\nOptions:\n");
	for (const struct xp_option *option = command->options; option && option->name; option++)
		print_option(option, column);
	if (command->more_help)
		command->more_help(stdout);
}

int xp_next_option(const struct xp_command *command, int argc, char **argv)
{
	struct option longs[XP_MAX_OPTIONS + 2] = { { .name = "help", .val = 'h' } };
	char shorts[3 * XP_MAX_OPTIONS + 4] = "";
	char *end = stpcpy(shorts, command->runs_command ? "+:h" : ":h");
	size_t count = 1;
	int key;

	for (const struct xp_option *option = command->options; option && option->name; option++) {
		int colons = !!option->argument + is_optional(option);

		assert(count <= XP_MAX_OPTIONS);
		longs[count++] = (struct option){ option->name, colons, NULL, option->key };
		if (option->key < XP_LONG_ONLY)
			end += sprintf(end, "%c%.*s", option->key, colons, "::");
	}
	key = getopt_long(argc, argv, shorts, longs, NULL);
	if (key == 'h') {
		print_command_help(command);
		exit(EXIT_SUCCESS);
	}
	if (key == ':')
		exit(xp_usage_error(command, "%s needs an argument", argv[optind - 1]));
	if (key == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
		exit(xp_usage_error(command, "%s has no option -%c", command->name, optopt));
	if (key == '?')
		exit(xp_usage_error(command, "%s has no option %s", command->name,
				    argv[optind - 1]));
	return key;
}

/* The first command in the alphabet after the name `previous`, or NULL. */
static const struct xp_command *next_command(const char *previous)
{
	const struct xp_command *next = NULL;

	xp_registry_for_each(slot, commands) {
		const char *name = (*slot)->name;

		if (strcmp(name, previous) > 0 && (!next || strcmp(name, next->name) < 0))
			next = *slot;
	}
	return next;
}

static const struct xp_command *find_command(const char *name, int argc, char **argv)
{
	xp_registry_for_each(slot, commands)
		if (!strcmp((*slot)->name, name))
			return *slot;
	xp_errors_follow_format(argc, argv);
	xp_usage_error(NULL, "there is no command '%s'", name);
	return NULL;
}

static void print_commands(FILE *out)
{
	fprintf(out, "Usage: xeprobe COMMAND [ARGUMENT...]\n\nA profiler for Intel "
		     "GPUs.\n\nCommands:\n");
	for (const struct xp_command *command = next_command(""); command;
	     command = next_command(command->name))
		fprintf(out, "  %-10s%s\n", command->name, command->summary);
}

static int run_help(int argc, char **argv)
{
	const struct xp_command *command;

	if (argc > 1 && argv[1][0] != '-') {
		command = find_command(argv[1], argc, argv);
		if (!command)
			return XP_EXIT_USAGE;
		print_command_help(command);
		return EXIT_SUCCESS;
	}
	print_commands(stdout);
	return EXIT_SUCCESS;
}

static const struct xp_command help = {
	.name = "help",
	.synopsis = "[COMMAND]",
	.summary = "show the commands, or the options of one",
	.run = run_help,
};
XP_COMMAND(help);

/* bpftool's users write `xeprobe -j proc list`. */
static void take_command_first(int argc, char **argv)
{
	int place = 1;
	char *name;

	while (place + 1 < argc && (!strcmp(argv[place], "-j") || !strcmp(argv[place], "--json") ||
				    !strcmp(argv[place], "--pretty")))
		place++;
	name = argv[place];
	memmove(argv + 2, argv + 1, (place - 1) * sizeof(*argv));
	argv[1] = name;
}

int xp_command_dispatch(int argc, char **argv)
{
	const struct xp_command *command;
	int status;

	if (argc < 2) {
		xp_say("no command was given");
		print_commands(stderr);
		return XP_EXIT_USAGE;
	}
	take_command_first(argc, argv);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		command = &help;
	else
		command = find_command(strcmp(argv[1], "--version") ? argv[1] : "version", argc,
				       argv);
	if (!command)
		return XP_EXIT_USAGE;
	status = command->run(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		xp_say("cannot write to standard output: %s", strerror(errno));
		return status ? status : XP_EXIT_FAILURE;
	}
	return status;
}
