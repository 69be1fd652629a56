/* SPDX-License-Identifier: MIT */
/* For a build without the executor: launches complete without running. */
#include "vgpu/eu/launch.h"

int xp_eu_create(unsigned int host_threads, struct xp_eu **out, struct xp_error *error)
{
	(void)host_threads, (void)error;
	*out = NULL;
	return 0;
}

int xp_eu_run(struct xp_eu *eu, const struct xp_eu_launch *launch,
	      const struct xp_eu_options *options, struct xp_eu_result *result,
	      struct xp_error *error)
{
	(void)eu, (void)launch, (void)options, (void)error;
	*result = (struct xp_eu_result){ 0 };
	return 0;
}
