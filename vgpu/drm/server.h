/* SPDX-License-Identifier: MIT */
/* The GPU's process: plays the kernel driver for every client of the node. */
#pragma once

#include "vgpu/devices.h"
#include "vgpu/drm/fuse.h"

struct xp_driver;

/* The name "" stands for the device's usual driver. */
int xp_driver_find(const char *name, const struct xp_model *model, const struct xp_driver **out,
		   struct xp_error *error);

/*
 * Answers the node's requests. Returns once the process behind the pidfd `command` has ended
 * and nobody has the node open.
 */
int xp_server_run(const struct xp_model *model, const struct xp_driver *driver,
		  const struct xp_node *node, int command, struct xp_error *error);
