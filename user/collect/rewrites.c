/* SPDX-License-Identifier: MIT */
#include "user/collect/rewrites.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

#define ARGUMENT_FILE_MAX_BYTES (16u << 20)

/* The worker loads the same libraries, IGA among them. */
static int add_library(struct dl_phdr_info *library, size_t size, void *key)
{
	(void)size;
	xp_key_add_file(key, library->dlpi_name);
	return 0;
}

static bool takes_mere_text(const char *option)
{
	return !strcmp(option, "--probe-name") || !strcmp(option, "--kernels");
}

/* A word, or else what follows its "=", may name a file that the worker reads. */
static void add_argument(struct xp_buffer *key, const char *word)
{
	const char *equals = strchr(word, '=');
	const char *path = equals && access(word, F_OK) ? equals + 1 : word;
	struct xp_error ignored;
	struct stat status;
	bool is_file = !stat(path, &status) && S_ISREG(status.st_mode);
	/* A descriptor's name differs from run to run, and says nothing. */
	size_t length = is_file && (!strncmp(path, "/proc/", 6) || !strncmp(path, "/dev/fd/", 8))
				? (size_t)(path - word)
				: strlen(word);

	xp_buffer_printf(key, "%zu %.*s %jd ", length, (int)length, word,
			 is_file ? (intmax_t)status.st_size : -1);
	if (is_file && xp_read_file(path, ARGUMENT_FILE_MAX_BYTES, key, &ignored))
		key->failed = true;
}

void xp_rewrites_open(struct xp_rewrites *rewrites, const char *worker_program,
		      const struct xp_collect_options *options)
{
	struct xp_buffer *key = &rewrites->conditions;
	struct xp_error ignored;

	if (options->shuns_cache) {
		rewrites->shelf.fd = -1;
		return;
	}
	xp_shelf_open(&rewrites->shelf, "rewrites", &ignored);
	xp_buffer_printf(key, "%s %zu ", XP_VERSION, options->worker_arguments.count);
	xp_key_add_file(key, worker_program);
	xp_key_add_installation(key);
	dl_iterate_phdr(add_library, key);
	xp_array_for_each(word, &options->worker_arguments)
		if (word > options->worker_arguments.items && takes_mere_text(word[-1]))
			xp_buffer_printf(key, "%zu %s ", strlen(*word), *word);
		else
			add_argument(key, *word);
}

void xp_rewrites_close(struct xp_rewrites *rewrites)
{
	xp_shelf_close(&rewrites->shelf);
	xp_buffer_free(&rewrites->conditions);
}

bool xp_rewrites_find(struct xp_rewrites *rewrites, const char *module, size_t bytes,
		      struct xp_buffer *key, struct xp_buffer *output)
{
	if (rewrites->shelf.fd < 0 || rewrites->conditions.failed)
		return false;
	xp_buffer_append(key, rewrites->conditions.items, rewrites->conditions.count);
	xp_buffer_append(key, module, bytes);
	return xp_shelf_get(&rewrites->shelf, key, output);
}

void xp_rewrites_keep(struct xp_rewrites *rewrites, const struct xp_buffer *key,
		      const struct xp_buffer *output)
{
	/* The one reason for a refusal that may not hold next time. */
	static const char passing[] = "out of memory";

	if (key->count && !memmem(output->items, output->count, passing, strlen(passing)))
		xp_shelf_put(&rewrites->shelf, key, output->items, output->count);
}
