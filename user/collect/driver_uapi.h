/* SPDX-License-Identifier: MIT */
/* What each driver's ioctls are called, and which of them concern contexts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/events.h"

struct xp_ioctl_name {
	uint32_t command;
	const char *name;
};

struct xp_ioctl_rule {
	uint32_t command;
	struct xp_bpf_rule rule;
};

struct xp_uapi {
	struct xp_bpf_driver driver;
	const struct xp_ioctl_name *names; /* both lists end with a zeroed row */
	const struct xp_ioctl_rule *rules;
};

extern const struct xp_uapi xp_uapis[];
extern const size_t xp_uapi_count;

/* As in the uAPI, without DRM_IOCTL_. NULL if it is neither DRM's own nor known for the driver. */
const char *xp_ioctl_name(const char *driver, uint32_t command);

/* "compute". NULL for the placeholder that stands for a group of engines. */
const char *xp_engine_class_name(uint16_t class);
