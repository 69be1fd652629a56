/* SPDX-License-Identifier: MIT */
/* The YAML in a zebin's .ze_info section, which lists its kernels and what each needs to run. */
#pragma once

#include "decoder/zebin.h"

/* Appends a kernel to `zebin` for each one in the text, with what the text says about it. */
int xp_zeinfo_read(struct xp_zebin *zebin, const char *text, size_t size, struct xp_error *error);
