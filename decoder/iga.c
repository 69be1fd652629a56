/* SPDX-License-Identifier: MIT */
/*
 * Debian 12 has no headers for IGA, and upstream's are C++, so the few calls are declared here.
 * Only text crosses this boundary: IGA's numbers for opcodes and registers change between its
 * versions, while their names do not.
 */
#include "decoder/iga.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define IGA_NUMERIC_LABELS 0x1
#define IGA_HEX_FLOATS 0x4
#define IGA_ERROR_ON_COMPACT_FAIL 0x4

struct iga_context;

struct iga_context_options {
	size_t size;
	uint32_t platform;
};

struct iga_assemble_options {
	uint32_t size, warnings, encoder, syntax, reserved[2], token_count, swsb_mode;
};

struct iga_disassemble_options {
	uint32_t size, formatting, reserved[2], decoder, base_pc;
};

struct iga_diagnostic {
	uint32_t line, column, offset, extent;
	const char *message;
};

static struct {
	const char *(*version_string)(void);
	int (*context_create)(const struct iga_context_options *options, struct iga_context **out);
	int (*context_release)(struct iga_context *context);
	int (*context_assemble)(struct iga_context *context,
				const struct iga_assemble_options *options, const char *text,
				void **bytes, uint32_t *size);
	int (*context_disassemble)(struct iga_context *context,
				   const struct iga_disassemble_options *options, const void *bytes,
				   uint32_t size, void *name_label, void *name_label_context,
				   char **text);
	int (*context_get_errors)(struct iga_context *context, const struct iga_diagnostic **errors,
				  uint32_t *count);
} iga;

static struct xp_error load_error;

#define BIND(library, name) (iga.name = dlsym(library, "iga_" #name))

static void load(void)
{
	void *library = dlopen("libiga64.so.2", RTLD_NOW);

	if (!library)
		library = dlopen("libiga64.so.1", RTLD_NOW);
	if (!library || !BIND(library, version_string) || !BIND(library, context_create) ||
	    !BIND(library, context_release) || !BIND(library, context_assemble) ||
	    !BIND(library, context_disassemble) || !BIND(library, context_get_errors))
		xp_error_set(&load_error,
			     "cannot load Intel's assembler library, which comes with the GPU "
			     "compiler (Debian: libigc2 or libigc1): %s",
			     dlerror());
}

int xp_iga_load(struct xp_error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return load_error.text[0] ? xp_fail(error, ELIBACC, "%s", load_error.text) : 0;
}

static int open_context(const struct xp_platform *platform, struct iga_context **out,
			struct xp_error *error)
{
	struct iga_context_options options = { sizeof(options), platform->iga_id };
	int err = xp_iga_load(error);

	if (err)
		return err;
	if (iga.context_create(&options, out))
		return xp_fail(error, ENOTSUP,
			       "Intel's assembler library (IGA %s) is too old for %s code; install "
			       "the compiler that goes with this GPU's driver",
			       iga.version_string(), platform->name);
	return 0;
}

static struct iga_diagnostic first_error(struct iga_context *context)
{
	const struct iga_diagnostic *errors;
	uint32_t count;

	if (iga.context_get_errors(context, &errors, &count) || !count)
		return (struct iga_diagnostic){ .message = "IGA gives no reason" };
	return errors[0];
}

int xp_iga_disassemble(const struct xp_platform *platform, const void *bytes, size_t size,
		       struct xp_buffer *out, struct xp_error *error)
{
	struct iga_disassemble_options options = {
		.size = sizeof(options),
		.formatting = IGA_NUMERIC_LABELS | IGA_HEX_FLOATS,
	};
	struct iga_context *context;
	char *text;
	int err = open_context(platform, &context, error);

	if (err)
		return err;
	if (iga.context_disassemble(context, &options, bytes, size, NULL, NULL, &text)) {
		struct iga_diagnostic cause = first_error(context);

		err = xp_fail(error, EINVAL, "no valid %s instruction at 0x%x: %.*s",
			      platform->name, cause.offset, (int)strcspn(cause.message, "\n"),
			      cause.message);
	} else {
		xp_buffer_append(out, text, strlen(text));
	}
	iga.context_release(context);
	return out->failed ? xp_fail_memory(error) : err;
}

int xp_assemble(const struct xp_platform *platform, const char *text, struct xp_buffer *out,
		struct xp_error *error)
{
	struct iga_assemble_options options = {
		.size = sizeof(options),
		.encoder = IGA_ERROR_ON_COMPACT_FAIL,
		.token_count = 16,
	};
	struct iga_context *context;
	uint32_t size;
	void *bytes;
	int err = open_context(platform, &context, error);

	if (err)
		return err;
	if (iga.context_assemble(context, &options, text, &bytes, &size)) {
		struct iga_diagnostic cause = first_error(context);
		const char *line = text;

		for (uint32_t i = 1; i < cause.line && strchr(line, '\n'); i++)
			line = strchr(line, '\n') + 1;
		err = xp_fail(error, EINVAL, "cannot assemble '%.*s' for %s: %s",
			      (int)strcspn(line, "\n"), line, platform->name, cause.message);
	} else {
		xp_buffer_append(out, bytes, size);
	}
	iga.context_release(context);
	return out->failed ? xp_fail_memory(error) : err;
}
