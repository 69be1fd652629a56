/* SPDX-License-Identifier: MIT */
/* Kernel names as their authors wrote them. Only one thread of a process may use these. */
#pragma once

#include <stdbool.h>

/*
 * A C++ or SYCL symbol demangled. Any other is unchanged, as is one whose name would take too much
 * room or time. The caller frees it; NULL without memory.
 */
char *xp_readable_name(const char *symbol);

/* Whether `glob` matches either spelling. NULL matches all. */
bool xp_name_matches(const char *glob, const char *symbol);
