/* SPDX-License-Identifier: MIT */
/*
 * A function that can fail returns 0 or a negative errno. The layer that knows the cause words it,
 * once, in a struct xp_error; only a command prints it.
 */
#pragma once

#include <errno.h>

#include "common/util.h"

struct xp_error {
	char text[1024];
};

void xp_error_set(struct xp_error *error, const char *format, ...) XP_PRINTF(2, 3);

/* Puts a place, such as a file name, and ": " before the message. */
void xp_error_prefix(struct xp_error *error, const char *format, ...) XP_PRINTF(2, 3);

/* Words the error and yields -code: `return xp_fail(error, EINVAL, "…")`. */
#define xp_fail(error, code, ...) (xp_error_set(error, __VA_ARGS__), -(code))

/* The same after a failed system call: "…: No such file or directory" and -errno. */
#define xp_fail_errno(error, ...) xp_error_negative(xp_error_set_errno(error, __VA_ARGS__))

#define xp_fail_memory(error) xp_fail(error, ENOMEM, "out of memory")

int xp_error_set_errno(struct xp_error *error, const char *format, ...) XP_PRINTF(2, 3);

static inline int xp_error_negative(int code)
{
	return code > 0 ? -code : -EIO;
}
