/* SPDX-License-Identifier: MIT */
/* The messages between the process that speaks FUSE and the GPU's process, one to a packet. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* More than the argument of any DRM ioctl. */
#define XP_LINK_MAX_ARGUMENT_BYTES 512

enum xp_link_kind {
	XP_LINK_OPEN,	   /* the answer names the new file */
	XP_LINK_RELEASE,   /* the last descriptor and mapping of a file have gone */
	XP_LINK_IOCTL,	   /* the argument travels both ways */
	XP_LINK_INTERRUPT, /* the thread that waits for `id` has a signal; not answered */
};

/* An answer is the request, with `result` filled in. */
struct xp_link_message {
	enum xp_link_kind kind;
	int result;
	uint64_t id;
	uint64_t file;
	pid_t tid;
	uint32_t command;
	uint64_t argument[XP_LINK_MAX_ARGUMENT_BYTES / sizeof(uint64_t)];
};
