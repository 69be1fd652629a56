/* SPDX-License-Identifier: MIT */
/* A source file in lines, numbered as the compiler numbers them. */
#pragma once

#include "common/array.h"

struct xp_source {
	struct xp_buffer text;
	XP_ARRAY(const char *) lines;
};

/* Splits `text` in place at LF, CRLF and CR, and skips a byte order mark. 0 or -ENOMEM. */
int xp_source_split(struct xp_source *source);
void xp_source_free(struct xp_source *source);

/* Without its ending. NULL if there is no such line; the first is 1. */
const char *xp_source_line(const struct xp_source *source, int64_t line);
