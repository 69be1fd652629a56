/* SPDX-License-Identifier: MIT */
/* The FUSE side of the render node. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Serves the connection `fuse` until the process `gpu` closes its end of `link`. */
int xp_fuse_serve(int fuse, int link, pid_t gpu, struct xp_error *error);
