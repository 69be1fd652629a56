/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads an ioctl's argument into an event, as a rule says. The driver has just read the same
 * memory, so its pages are present. Each function returns false if they were not.
 */
#pragma once

#include "bpf/events.h"
#include "bpf/kernel.h"

#include <i915_drm.h>
#include <xe_drm.h>

#define MAX_EXTENSIONS 8

#define read_user(to, address) (!bpf_probe_read_user(to, sizeof(*(to)), (const void *)(address)))

static __always_inline bool read_engines(struct xp_bpf_event *event, __u64 address, __u32 count,
					 __u32 stride_bytes)
{
	for (__u32 i = 0; i < XP_BPF_MAX_ENGINES && i < count; i++)
		if (!read_user(&event->engines[i], address + i * stride_bytes))
			return false;
	event->engine_count = count;
	return true;
}

static __always_inline bool read_i915_param(struct xp_bpf_event *event, __u64 address)
{
	const __u32 header_bytes = sizeof(struct i915_context_param_engines);
	const __u32 engine_bytes = sizeof(struct i915_engine_class_instance);
	struct drm_i915_gem_context_param param;

	if (!read_user(&param, address))
		return false;
	if (param.param == I915_CONTEXT_PARAM_VM)
		event->vm = param.value;
	if (param.param != I915_CONTEXT_PARAM_ENGINES || param.size < header_bytes)
		return true;
	return read_engines(event, param.value + header_bytes,
			    (param.size - header_bytes) / engine_bytes, engine_bytes);
}

static __always_inline bool read_i915_extensions(struct xp_bpf_event *event, __u64 address)
{
	struct drm_i915_gem_context_create_ext create;
	struct i915_user_extension extension;

	/* The older, shorter struct ends after the flags. */
	if (!read_user(&create.flags, address + offsetof(typeof(create), flags)))
		return false;
	if (!(create.flags & I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS))
		return true;
	if (!read_user(&create, address))
		return false;
	address = create.extensions;
	for (int i = 0; i < MAX_EXTENSIONS && address; i++) {
		if (!read_user(&extension, address))
			return false;
		if (extension.name == I915_CONTEXT_CREATE_EXT_SETPARAM &&
		    !read_i915_param(event, address + sizeof(extension)))
			return false;
		address = extension.next_extension;
	}
	return !address;
}

static __always_inline bool read_xe_instances(struct xp_bpf_event *event, __u64 address)
{
	struct drm_xe_exec_queue_create create;

	return read_user(&create, address) &&
	       read_engines(event, create.instances, (__u32)create.width * create.num_placements,
			    sizeof(struct drm_xe_engine_class_instance));
}

static __always_inline bool read_field(__u32 *to, __u64 address, __u8 end)
{
	__u32 value;

	if (!end)
		return true;
	if (!read_user(&value, address + end - sizeof(value)))
		return false;
	*to = value;
	return true;
}

static __always_inline bool decode(struct xp_bpf_event *event, const struct xp_bpf_rule *rule,
				   __u64 address)
{
	event->handle = event->vm = event->buffers = event->batch_bytes = XP_BPF_UNKNOWN;
	event->engine_count = 0;
	if (!read_field(&event->handle, address, rule->handle) ||
	    !read_field(&event->vm, address, rule->vm) ||
	    !read_field(&event->buffers, address, rule->buffers) ||
	    !read_field(&event->batch_bytes, address, rule->batch_bytes))
		return false;
	switch (rule->nested) {
	case XP_BPF_I915_EXTENSIONS:
		return read_i915_extensions(event, address);
	case XP_BPF_I915_PARAM:
		return read_i915_param(event, address);
	case XP_BPF_XE_INSTANCES:
		return read_xe_instances(event, address);
	default:
		return true;
	}
}
