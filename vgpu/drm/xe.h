/* SPDX-License-Identifier: MIT */
/* The part of xe's uAPI that describes the device. */
#pragma once

#include <xe_drm.h>

#include "vgpu/drm/driver.h"

int xp_xe_query(struct xp_call *call, void *argument);
