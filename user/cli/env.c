/* SPDX-License-Identifier: MIT */
/* xeprobe env: what loads the agent into a program that xeprobe does not start itself. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/agent.h"
#include "common/file.h"
#include "user/collect/listener.h"
#include "user/command/command.h"
#include "user/objects/protocol.h"
#include "user/output/escape.h"
#include "user/record/child.h"

#define AGENT_IN_CONTAINER "/opt/xeprobe/" XP_AGENT_LIBRARY

struct variable {
	const char *name, *value;
	bool is_list; /* with colons, to which the value is added */
};

static const struct xp_command env;

static void print_export(const struct variable *variable)
{
	struct xp_buffer value = { 0 };

	xp_escape_shell(&value, variable->value);
	printf("export %s=", variable->name);
	if (variable->is_list)
		printf("${%s:+\"$%s\":}", variable->name, variable->name);
	printf("%s\n", value.failed ? "" : value.items);
	xp_buffer_free(&value);
}

static void print_for_shell(const char *agent, const struct variable *variables)
{
	(void)agent;
	for (const struct variable *next = variables; next->name; next++)
		print_export(next);
	/* The other forms cannot add to a list, and would replace the program's own options. */
	print_export(&(struct variable){ "ASAN_OPTIONS", XP_ASAN_OPTION, true });
}

static void print_for_systemd(const char *agent, const struct variable *variables)
{
	(void)agent;
	printf("[Service]\n");
	for (const struct variable *next = variables; next->name; next++) {
		printf("Environment=\"%s=", next->name);
		for (const char *c = next->value; *c; c++)
			printf("%s%c", *c == '%' ? "%" : *c == '"' || *c == '\\' ? "\\" : "", *c);
		printf("\"\n");
	}
}

static void print_options(const char *agent, const struct variable *variables)
{
	struct xp_buffer path = { 0 };

	xp_escape_shell(&path, agent);
	printf("-v %s:" AGENT_IN_CONTAINER ":ro -v " XP_MACHINE_DIRECTORY ":" XP_MACHINE_DIRECTORY
	       ":ro",
	       path.failed ? "" : path.items);
	for (const struct variable *next = variables; next->name; next++)
		printf(" -e %s=%s", next->name, next->value);
	printf("\n");
	xp_buffer_free(&path);
}

static void print_mount(const char *host, const char *inside, const char *end)
{
	struct xp_buffer path = { 0 };

	xp_escape_json(&path, host);
	printf("        {\"hostPath\": %s", path.failed ? "null" : path.items);
	xp_buffer_free(&path);
	printf(", \"containerPath\": \"%s\", \"options\": [\"ro\", \"bind\"]}%s\n", inside, end);
}

static void print_cdi(const char *agent, const struct variable *variables)
{
	printf("{\n  \"cdiVersion\": \"0.3.0\",\n  \"kind\": \"xeprobe.local/agent\",\n"
	       "  \"devices\": [{\n    \"name\": \"all\",\n    \"containerEdits\": {\n"
	       "      \"env\": [\n");
	for (const struct variable *next = variables; next->name; next++)
		printf("        \"%s=%s\"%s\n", next->name, next->value, next[1].name ? "," : "");
	printf("      ],\n      \"mounts\": [\n");
	print_mount(agent, AGENT_IN_CONTAINER, ",");
	print_mount(XP_MACHINE_DIRECTORY, XP_MACHINE_DIRECTORY, "");
	printf("      ]\n    }\n  }]\n}\n");
}

static const struct form {
	const char *name, *help;
	bool is_for_container;
	void (*print)(const char *agent, const struct variable *variables);
} forms[] = {
	{ "shell", "commands for a POSIX shell (the default)", false, print_for_shell },
	{ "systemd", "a drop-in file for a service", false, print_for_systemd },
	{ "container", "-v and -e options for docker run and podman run", true, print_options },
	{ "cdi", "a CDI spec of the device xeprobe.local/agent=all", true, print_cdi },
};

enum {
	ZEBINS = XP_LONG_ONLY,
	NO_ZEBINS,
};

static const struct xp_option options[] = {
	{ "zebins", ZEBINS, NULL, "ask the compiler for zebins, as Debian 12's needs" },
	{ "no-zebins", NO_ZEBINS, NULL, "do not; the default goes by this machine's compiler" },
	{ 0 },
};

static void print_forms(FILE *out)
{
	fprintf(out, "\nForms:\n");
	for (size_t i = 0; i < XP_COUNT_OF(forms); i++)
		fprintf(out, "  %-11s%s\n", forms[i].name, forms[i].help);
}

/* NULL unless the environment names a daemon. An agent needs the whole path. */
static char *find_own_socket(void)
{
	const char *directory = xp_daemon_directory(NULL);
	XP_AUTO_FREE char *here = directory && *directory != '/' ? getcwd(NULL, 0) : NULL;
	char *path;

	if (!directory ||
	    asprintf(&path, "%s%s%s/socket", here ?: "", here ? "/" : "", directory) < 0)
		return NULL;
	return path;
}

static int print(const struct form *form, bool wants_zebins)
{
	XP_AUTO_FREE char *agent = NULL;
	struct xp_error error;
	int err = xp_companion_path(XP_AGENT_LIBRARY, &agent, &error);
	XP_AUTO_FREE char *socket = form->is_for_container ? NULL : find_own_socket();
	const char *loaded = form->is_for_container ? AGENT_IN_CONTAINER : agent;
	const struct variable variables[] = {
		{ XP_AGENT_SOCKET_VARIABLE, socket ?: XP_MACHINE_SOCKET, false },
		{ "LD_PRELOAD", loaded, true },
		{ "OPENCL_LAYERS", loaded, true },
		{ wants_zebins ? "IGC_EnableZEBinary" : NULL, "1", false },
		{ XP_AGENT_ZEBIN_VARIABLE, "1", false },
		{ 0 },
	};

	if (!err && strpbrk(agent, form->is_for_container ? ":\n" : " :$\n"))
		err = xp_fail(&error, EINVAL,
			      "%s cannot be named in a list of paths: move xeprobe to a folder "
			      "without a space, a colon or a dollar sign in its path",
			      agent);
	if (err)
		return xp_report_error(&error);
	/* A runtime refuses to mount what is not there. */
	if (form->is_for_container && !mkdir(XP_MACHINE_DIRECTORY, 0755))
		chmod(XP_MACHINE_DIRECTORY, 0755);
	form->print(agent, variables);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	int zebins = 0;

	for (int key; (key = xp_next_option(&env, argc, argv)) != XP_OPTION_DONE;)
		zebins = key;
	if (argc > optind + 1)
		return xp_usage_error(&env, "env prints one form at a time");
	for (size_t i = 0; i < XP_COUNT_OF(forms); i++)
		if (optind == argc || !strcmp(argv[optind], forms[i].name))
			return print(&forms[i],
				     zebins ? zebins == ZEBINS : xp_compiler_needs_asking());
	return xp_usage_error(&env, "there is no form '%s': it is shell, systemd, container or cdi",
			      argv[optind]);
}

static const struct xp_command env = {
	.name = "env",
	.synopsis = "[OPTION...] [FORM]",
	.summary = "print what loads the agent into a shell, a service or a container",
	.options = options,
	.more_help = print_forms,
	.run = run,
};
XP_COMMAND(env);
