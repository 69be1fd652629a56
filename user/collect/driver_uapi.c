// SPDX-License-Identifier: MIT
/* One row for each uAPI. The build lists the names from the uAPIs' own headers. */
#include "user/collect/driver_uapi.h"

#include <i915_drm.h>
#include <string.h>
#include <xe_drm.h>

#include "common/util.h"

#define XP_IOCTL(name) { DRM_IOCTL_##name, #name },
#define FIELD(type, field) (offsetof(struct type, field) + sizeof(uint32_t))

static const struct xp_ioctl_name drm_names[] = {
#include <drm_ioctls.h>
	{ 0 },
};

static const struct xp_ioctl_name i915_names[] = {
#include <i915_ioctls.h>
	{ 0 },
};

static const struct xp_ioctl_rule i915_rules[] = {
	{ DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT,
	  { .type = XP_BPF_CONTEXT_CREATE,
	    .nested = XP_BPF_I915_EXTENSIONS,
	    .handle = FIELD(drm_i915_gem_context_create_ext, ctx_id) } },
	{ DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM,
	  { .type = XP_BPF_CONTEXT_CHANGE,
	    .nested = XP_BPF_I915_PARAM,
	    .handle = FIELD(drm_i915_gem_context_param, ctx_id) } },
	{ DRM_IOCTL_I915_GEM_CONTEXT_DESTROY,
	  { .type = XP_BPF_CONTEXT_DESTROY,
	    .handle = FIELD(drm_i915_gem_context_destroy, ctx_id) } },
	{ DRM_IOCTL_I915_GEM_EXECBUFFER2,
	  { .type = XP_BPF_SUBMIT,
	    .handle = FIELD(drm_i915_gem_execbuffer2, rsvd1),
	    .buffers = FIELD(drm_i915_gem_execbuffer2, buffer_count),
	    .batch_bytes = FIELD(drm_i915_gem_execbuffer2, batch_len) } },
	{ 0 },
};

static const struct xp_ioctl_name xe_names[] = {
#include <xe_ioctls.h>
	{ 0 },
};

/* An exec queue is xe's context. A submission names no buffers, as they are bound beforehand. */
static const struct xp_ioctl_rule xe_rules[] = {
	{ DRM_IOCTL_XE_EXEC_QUEUE_CREATE,
	  { .type = XP_BPF_CONTEXT_CREATE,
	    .nested = XP_BPF_XE_INSTANCES,
	    .handle = FIELD(drm_xe_exec_queue_create, exec_queue_id),
	    .vm = FIELD(drm_xe_exec_queue_create, vm_id) } },
	{ DRM_IOCTL_XE_EXEC_QUEUE_DESTROY,
	  { .type = XP_BPF_CONTEXT_DESTROY,
	    .handle = FIELD(drm_xe_exec_queue_destroy, exec_queue_id) } },
	{ DRM_IOCTL_XE_EXEC,
	  { .type = XP_BPF_SUBMIT, .handle = FIELD(drm_xe_exec, exec_queue_id) } },
	{ 0 },
};

const struct xp_uapi xp_uapis[] = {
	{ { "i915" }, i915_names, i915_rules },
	{ { "xe" }, xe_names, xe_rules },
};
const size_t xp_uapi_count = XP_COUNT_OF(xp_uapis);

/*
 * Several names may share a number and differ in size or direction. The kernel goes by the number,
 * so a struct that has grown since the header was written still gets the newest of those names.
 */
static const char *find_name(const struct xp_ioctl_name *names, uint32_t command)
{
	const char *nearest = NULL;

	for (; names->name; names++) {
		if (names->command == command)
			return names->name;
		if (_IOC_NR(names->command) == _IOC_NR(command))
			nearest = names->name;
	}
	return nearest;
}

const char *xp_ioctl_name(const char *driver, uint32_t command)
{
	if (_IOC_NR(command) < DRM_COMMAND_BASE || _IOC_NR(command) >= DRM_COMMAND_END)
		return find_name(drm_names, command);
	for (size_t i = 0; i < xp_uapi_count; i++)
		if (strcmp(driver, xp_uapis[i].driver.name) == 0)
			return find_name(xp_uapis[i].names, command);
	return NULL;
}

const char *xp_engine_class_name(uint16_t class)
{
	/* i915 and xe number them alike; the last is xe's alone. */
	static const char *const names[] = {
		"render", "copy", "video", "enhance", "compute", "bind"
	};

	return class < XP_COUNT_OF(names) ? names[class] : NULL;
}
