/* SPDX-License-Identifier: MIT */
/* The words of the language: the host's sites, the built-in values and the aggregates. */
#include "user/script/script.h"

#define ACCESS XP_ON(GPU_ACCESS)
#define GPU XP_GPU_EVENTS
#define HOST XP_HOST_EVENTS

#define EACH "INSERT INTO pending SELECT ?1, process_id, tid, end_ns, "
#define IOCTLS(table)                                         \
	EACH "end_ns - start_ns, ioctl, 0, error FROM " table \
	     " CROSS JOIN ioctl_names ON ioctl_names.id = name_id"

const struct xp_host_site xp_host_sites[] = {
	[XP_ON_BEGIN] = { "BEGIN", "", "before all else", NULL },
	[XP_ON_END] = { "END", "", "after all else", NULL },
	[XP_ON_INTERVAL] = { "interval", ":{s|ms}:N", "each period", NULL },
	[XP_ON_LAUNCH] = { "launch", "@KERNEL", "each launch of a kernel",
			   EACH
			   "gpu_end_ns - gpu_start_ns, "
			   "ifnull(name, ''), 0, 0 FROM ready_launches "
			   "LEFT JOIN kernels ON kernels.id = kernel_id WHERE kind = 'kernel'" },
	[XP_ON_COPY] = { "copy", ":FUNCTION", "each copy or fill",
			 EACH "gpu_end_ns - gpu_start_ns, call, "
			      "ifnull(bytes, 0), 0 FROM ready_launches WHERE kind != 'kernel'" },
	[XP_ON_WAIT] = { "wait", ":FUNCTION", "each call of the runtime that waits",
			 EACH "end_ns - start_ns, function, 0, 0 "
			      "FROM api_calls JOIN api_functions ON api_functions.id = function_id "
			      "WHERE kind = 'wait'" },
	[XP_ON_IOCTL] = { "ioctl", ":NAME", "each DRM ioctl; needs root", IOCTLS("ioctl_calls") },
	[XP_ON_SUBMIT] = { "submit", ":NAME", "each ioctl that submits work; needs root",
			   IOCTLS("ioctl_calls") " WHERE kind = 'submit'" },
	[XP_ON_DRIVER_WAIT] = { "driver_wait", ":NAME", "each ioctl that waits; needs root",
				IOCTLS("waits") },
	{ 0 },
};

const struct xp_builtin xp_builtins[] = {
	{ "pid", HOST | GPU, false, "pid", NULL, "the process" },
	{ "comm", HOST | GPU, true, "comm", NULL, "its name" },
	{ "container", HOST | GPU, true, "container", NULL, "its container, or \"\"" },
	{ "kernel", XP_ON(LAUNCH) | GPU, true, "name", "xp_kernel()", "the kernel's name" },
	{ "size", XP_ON(COPY) | ACCESS, false, "size", "xp_size()", "bytes copied or accessed" },
	{ "tid", HOST, false, "tid", NULL, "the host's thread" },
	{ "name", HOST, true, "name", NULL, "the kernel, function or ioctl" },
	{ "duration", HOST, false, "duration", NULL, "nanoseconds that it took" },
	{ "error", XP_DRIVER_EVENTS, false, "error", NULL, "an ioctl's errno, or 0" },
	{ "elapsed", ~GPU, false, NULL, NULL, "nanoseconds since the start" },
	{ "address", ACCESS, false, NULL, "xp_address()", "of an access" },
	{ "data", ACCESS, false, NULL, "xp_data(0)", "its first element" },
	{ "opcode", GPU, true, NULL, "xp_opcode()", "the instruction's name" },
	{ "offset", GPU, false, NULL, "xp_offset()", "its offset in the kernel" },
	{ "line", GPU, false, NULL, "xp_line()", "its source line, or 0" },
	{ "block", GPU, false, NULL, "xp_block()", "its basic block" },
	{ "lane", GPU, false, NULL, "xp_lane()", "within the hardware thread" },
	{ "global_id", GPU, false, NULL, "get_global_id(0)", "in the first dimension" },
	{ "local_id", GPU, false, NULL, "get_local_id(0)", "in the first dimension" },
	{ "group_id", GPU, false, NULL, "get_group_id(0)", "in the first dimension" },
	{ 0 },
};

const char *const xp_aggregate_names[XP_AGGREGATES] = {
	"", "value", "count", "sum", "min", "max", "avg", "hist",
};
