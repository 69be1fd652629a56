/* SPDX-License-Identifier: MIT */
/* The part of i915's uAPI that describes the device. */
#pragma once

#include <i915_drm.h>

#include "vgpu/drm/driver.h"

int xp_i915_get_parameter(struct xp_call *call, void *argument);
int xp_i915_query(struct xp_call *call, void *argument);
int xp_i915_read_register(struct xp_call *call, void *argument);
