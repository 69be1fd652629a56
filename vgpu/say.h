/* SPDX-License-Identifier: MIT */
/* The virtual GPU has no caller to hand an error to: it shares the command's standard error. */
#pragma once

#include <ctype.h>
#include <stdio.h>

#include "common/error.h"

static inline void xp_vgpu_say(struct xp_error *error)
{
	for (char *c = error->text; *c; c++)
		*c = iscntrl((unsigned char)*c) ? '?' : *c;
	fprintf(stderr, "xeprobe: %s\n", error->text);
}
