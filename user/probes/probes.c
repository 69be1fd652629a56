/* SPDX-License-Identifier: MIT */
/* The options for probes, and the files that workers get. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "user/command/numbers.h"
#include "user/probes/probes-private.h"

#define OWN_HEADERS "<xeprobe/"
#define RING_MIN_BYTES 64
#define RING_MAX_BYTES (1u << 30)

enum {
	PROBE = XP_LONG_ONLY,
	PARAMETER,
	RING_SIZE,
};

static const struct xp_option options[] = {
	{ "probe", PROBE, "FILE.cl", "also run the probes in this file; may be repeated" },
	{ "param", PARAMETER, "NAME=VALUE", "set a parameter of the probes" },
	{ "ring-size", RING_SIZE, "BYTES", "room in each ring of the probes (default 16M)" },
	{ 0 },
};

/* Also where that is in a comment, which only costs time. */
static bool includes_others(const char *text)
{
	while ((text = strchr(text, '#'))) {
		text += 1 + strspn(text + 1, " \t");
		if (strncmp(text, "include", strlen("include")) != 0)
			continue;
		text += strlen("include");
		text += strspn(text, " \t");
		if (strncmp(text, OWN_HEADERS, strlen(OWN_HEADERS)) != 0)
			return true;
	}
	return false;
}

/* Without a byte order mark, and with the line ends of Unix. */
static int load_text(struct xp_run *run, struct xp_probe_file *file, const char *text,
		     struct xp_error *error)
{
	XP_AUTO_FREE char *clean = xp_zeroed(strlen(text) + 1, 1);
	size_t size = 0;

	if (!clean)
		return xp_fail_memory(error);
	for (text += xp_byte_order_mark_bytes(text); *text; text++)
		if (text[0] != '\r' || text[1] != '\n')
			clean[size++] = *text == '\r' ? '\n' : *text;
	/* Only the compiler knows which files those are, so no key could hold them. */
	run->options->shuns_cache |= includes_others(clean);
	file->fd = memfd_create("xeprobe-probe", MFD_CLOEXEC);
	if (file->fd < 0)
		return xp_fail_errno(error, "cannot make a file for the worker");
	snprintf(file->path, sizeof(file->path), "/proc/%d/fd/%d", getpid(), file->fd);
	return xp_write_all(file->fd, clean, size, error);
}

int xp_probe_file_read(const char *path, struct xp_buffer *text, struct xp_error *error)
{
	int err = xp_read_file(path, XP_PROBE_FILE_MAX_BYTES, text, error);

	if (!err && text->count && strlen(text->items) != text->count)
		err = xp_fail(error, EINVAL, "%s has zero bytes; a probe must be text in UTF-8",
			      path);
	return err;
}

/* Once, so that all workers see the same text, and so that it may come from a pipe. */
static int load_file(struct xp_run *run, struct xp_probe_file *file, struct xp_error *error)
{
	struct xp_buffer text = { 0 };
	int err = xp_probe_file_read(file->given.name, &text, error);

	err = err ?: load_text(run, file, text.items ?: "", error);
	xp_buffer_free(&text);
	return err;
}

int xp_probes_add(struct xp_run *run, const struct xp_probe_text *text, struct xp_error *error)
{
	struct xp_probe_file *file = xp_array_extend(&xp_probes_of(run)->files, 1);

	if (!file)
		return xp_fail_memory(error);
	*file = (struct xp_probe_file){ .given = *text, .fd = -1 };
	if (!text->tool)
		run->options->tools |= XP_TOOL_PROBES;
	return text->text ? load_text(run, file, text->text, error) : 0;
}

static int parse_ring_size(struct xp_probes *probes, const char *argument, struct xp_error *error)
{
	char *end;
	double bytes = strtod(argument, &end);
	const char *rest = end;

	bytes *= (double)xp_take_unit(&rest);
	if (*rest || !(bytes >= RING_MIN_BYTES && bytes <= RING_MAX_BYTES))
		return xp_fail(error, EINVAL, "--ring-size takes a size from %d to 1G, not '%s'",
			       RING_MIN_BYTES, argument);
	snprintf(probes->ring_bytes, sizeof(probes->ring_bytes), "%u",
		 rounddown((uint32_t)bytes, 8));
	return 0;
}

static int parse(void *state, struct xp_run *run, int key, const char *argument,
		 struct xp_error *error)
{
	struct xp_probes *probes = state;

	if (key == PROBE)
		return xp_probes_add(run, &(struct xp_probe_text){ .name = argument }, error);
	if (key == RING_SIZE)
		return parse_ring_size(probes, argument, error);
	if (!strchr(argument, '='))
		return xp_fail(error, EINVAL, "--param takes NAME=VALUE, not '%s'", argument);
	return xp_array_push(&probes->assignments, argument) ? xp_fail_memory(error) : 0;
}

static int add_arguments(struct xp_run *run, const char *option, const char *value,
			 struct xp_error *error)
{
	return xp_run_add_worker_argument(run, option, error)
		       ?: xp_run_add_worker_argument(run, value, error);
}

static int prepare(void *state, struct xp_run *run, struct xp_error *error)
{
	struct xp_probes *probes = state;
	int err = 0;

	if (!probes->files.count)
		return probes->assignments.count || *probes->ring_bytes
			       ? xp_fail(error, EINVAL, "--param and --ring-size need probes")
			       : 0;
	if (*probes->ring_bytes)
		err = add_arguments(run, "--ring-bytes", probes->ring_bytes, error);
	xp_array_for_each(file, &probes->files) {
		if (!err && file->fd < 0)
			err = load_file(run, file, error);
		err = err ?: add_arguments(run, "--probe-name", file->given.name, error);
		err = err ?: add_arguments(run, "--probe", file->path, error);
	}
	err = err ?: xp_probes_compile(probes, run, error);
	xp_array_for_each(assignment, &probes->assignments)
		err = err ?: xp_probes_set(probes, *assignment, error);
	return err ?: add_arguments(run, "--probe-layout", probes->layout, error);
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	struct xp_probes *probes = state;

	(void)child, (void)error;
	xp_array_for_each(map, &probes->maps)
		xp_map_declare(run->store, map);
	return 0;
}

static void welcome(void *state, struct xp_run *run, struct xp_buffer *out)
{
	const struct xp_probes *probes = state;
	size_t start;

	(void)run;
	if (!probes->files.count)
		return;
	start = xp_agent_settings_begin(out, XP_MAPS_FEATURE);
	xp_buffer_append(out, &probes->settings, sizeof(probes->settings));
	xp_buffer_append(out, probes->values.items,
			 probes->values.count * sizeof(*probes->values.items));
	xp_record_end(out, start);
}

static void close_probes(void *state)
{
	struct xp_probes *probes = state;

	xp_array_for_each(file, &probes->files)
		if (file->fd >= 0)
			close(file->fd);
	xp_array_free(&probes->files);
	xp_array_free(&probes->assignments);
	xp_array_free(&probes->maps);
	xp_array_free(&probes->values);
	xp_buffer_free(&probes->answer);
}

static const struct xp_feature feature = {
	.name = "probes",
	.state_bytes = sizeof(struct xp_probes),
	.options = options,
	.parse = parse,
	.prepare = prepare,
	.start = start,
	.welcome = welcome,
	.close = close_probes,
};
XP_FEATURE(feature);
