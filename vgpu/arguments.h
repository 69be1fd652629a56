/* SPDX-License-Identifier: MIT */
/* The positions in the argv that `xeprobe sim` gives xeprobe-vgpu. An option not given is "". */
#pragma once

enum xp_vgpu_argument {
	XP_VGPU_DEVICE = 1,
	XP_VGPU_DRIVER,
	XP_VGPU_TRUTH,
	XP_VGPU_ACCESS_LOG,
	XP_VGPU_BLOCK_LOG,
	XP_VGPU_FIXED_ORDER,
	XP_VGPU_COMMAND, /* and all that follow */
};
