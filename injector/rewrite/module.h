/* SPDX-License-Identifier: MIT */
/* Writes a zebin that holds everything of the original, the twins, and their counters. */
#pragma once

#include "injector/rewrite/patch.h"

/* Fails, saying why, if the names that instrumentation adds are taken. */
int xp_module_check_names(const struct xp_zebin *zebin, struct xp_error *error);

/*
 * Whether the module must be rewritten even without a twin. In a zebin, Debian 12's compiler takes
 * every constant string for one of printf's, and its runtime gives those an address on the host, so
 * a kernel that reads one faults. xp_module_write() moves them to the other constants, unless the
 * module prints.
 */
bool xp_module_needs_repair(const struct xp_zebin *zebin);

int xp_module_write(const struct xp_zebin *zebin, const struct xp_twin *twins, size_t twin_count,
		    uint32_t counters_bytes, struct xp_buffer *out, struct xp_error *error);
