/* SPDX-License-Identifier: MIT */
/* Intel's assembler library, opened at run time so that it is the one of the user's driver. */
#pragma once

#include "common/array.h"
#include "common/error.h"
#include "decoder/platform.h"

/* Appends one line of assembly for each instruction. Branch targets are byte offsets. */
int xp_iga_disassemble(const struct xp_platform *platform, const void *bytes, size_t size,
		       struct xp_buffer *out, struct xp_error *error);

/* Appends the machine code for `text`, in IGA's syntax, uncompacted unless the text says so. */
int xp_assemble(const struct xp_platform *platform, const char *text, struct xp_buffer *out,
		struct xp_error *error);

/* Fails with -ELIBACC, naming the package, if the library is not installed. */
int xp_iga_load(struct xp_error *error);
