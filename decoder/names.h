/* SPDX-License-Identifier: MIT */
/* Kernel names as their authors wrote them. */
#pragma once

#include <stdbool.h>

/* A C++ or SYCL symbol demangled, any other unchanged. The caller frees it; NULL without memory. */
char *xp_readable_name(const char *symbol);

/* Whether `glob` matches either spelling. NULL matches all. */
bool xp_name_matches(const char *glob, const char *symbol);
