/* SPDX-License-Identifier: MIT */
/* Instrumenting and verifying a module without running it. Each prints a row for each kernel. */
#pragma once

#include "injector/worker/job.h"
#include "user/output/table.h"

/* Writes the rewritten module to `path`, which must not exist. Fails if no kernel gets a twin. */
int xp_binary_instrument(const struct xp_zebin *zebin, const struct xp_job_options *options,
			 const char *path, enum xp_format format, struct xp_error *error);

/* Fails if a twin is rejected, or if there is none. */
int xp_binary_verify(const struct xp_zebin *zebin, const char *glob, enum xp_format format,
		     struct xp_error *error);
