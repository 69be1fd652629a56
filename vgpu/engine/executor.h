/* SPDX-License-Identifier: MIT */
/* The executor that all engines share, and the files that tell what it ran. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "vgpu/eu/launch.h"

/* Each file may be NULL. */
struct xp_executor_options {
	FILE *truth;
	FILE *accesses;
	FILE *blocks;
	bool fixed_order;
};

int xp_executor_start(const struct xp_executor_options *options, struct xp_error *error);

/* As xp_eu_run. The launch's lines are in the files when it returns. */
int xp_executor_run(const struct xp_eu_launch *launch, pid_t pid, const atomic_bool *cancel,
		    struct xp_error *error);
