/* SPDX-License-Identifier: MIT */
/*
 * Shows, from the bytes of a rewritten module alone, that a twin does what its original does and
 * otherwise only adds to the counters. It does not show that the counts are right. It shares the
 * decoder with the rewriter, and nothing else.
 */
#pragma once

#include "decoder/zebin.h"

/* The kernel that `twin` is the twin of, or NULL if it is none. */
const struct xp_zebin_kernel *xp_verify_original(const struct xp_zebin *zebin,
						 const struct xp_zebin_kernel *twin);

/* Fails with -EINVAL, naming the place and the rule that is broken. */
int xp_verify_twin(const struct xp_zebin *zebin, const struct xp_zebin_kernel *original,
		   const struct xp_zebin_kernel *twin, struct xp_error *error);
