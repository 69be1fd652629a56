/* SPDX-License-Identifier: MIT */
/* What launches share: decoded kernels, and the ids of hardware threads. */
#pragma once

#include "vgpu/eu/kernel.h"

/* A thread's id picks its private memory, so no two that are alive may have the same. */
struct xp_eu_ids {
	uint32_t first;
	uint64_t banks;
};

unsigned int xp_eu_host_threads(const struct xp_eu *eu);

int xp_eu_acquire_kernel(struct xp_eu *eu, const struct xp_eu_launch *launch,
			 const struct xp_eu_options *options, struct xp_eu_kernel **out,
			 struct xp_error *error);
void xp_eu_release_kernel(struct xp_eu *eu, const struct xp_eu_kernel *kernel);

/* Takes the ids for one group of the launch. Without `wait` it fails if there are none. */
bool xp_eu_acquire_ids(struct xp_eu *eu, const struct xp_eu_launch *launch, bool wait,
		       struct xp_eu_ids *out);
void xp_eu_release_ids(struct xp_eu *eu, const struct xp_eu_ids *ids);
