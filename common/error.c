/* SPDX-License-Identifier: MIT */
#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void set_with_cause(struct xp_error *error, const char *cause, const char *format,
			   va_list args)
{
	size_t length;

	vsnprintf(error->text, sizeof(error->text), format, args);
	length = strlen(error->text);
	snprintf(error->text + length, sizeof(error->text) - length, ": %s", cause);
}

void xp_error_set(struct xp_error *error, const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	errno = saved;
}

void xp_error_prefix(struct xp_error *error, const char *format, ...)
{
	struct xp_error cause = *error;
	va_list args;

	va_start(args, format);
	set_with_cause(error, cause.text, format, args);
	va_end(args);
}

int xp_error_set_errno(struct xp_error *error, const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	set_with_cause(error, strerror(code), format, args);
	va_end(args);
	return code;
}
