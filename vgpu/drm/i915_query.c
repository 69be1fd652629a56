/* SPDX-License-Identifier: MIT */
/* Describes a device as i915 does. */
#include "vgpu/clock.h"
#include "vgpu/drm/i915.h"
#include "vgpu/engine/streamer.h"

int xp_i915_get_parameter(struct xp_call *call, void *argument)
{
	const struct xp_model *model = call->file->model;
	const struct drm_i915_getparam *request = argument;
	const struct {
		int parameter, value;
	} answers[] = {
		{ I915_PARAM_CHIPSET_ID, model->pci_id },
		{ I915_PARAM_REVISION, model->revision },
		{ I915_PARAM_SUBSLICE_TOTAL, model->cores },
		{ I915_PARAM_EU_TOTAL, model->cores * model->eus_per_core },
		{ I915_PARAM_HAS_EXEC_SOFTPIN, 1 },
		{ I915_PARAM_HAS_EXEC_BATCH_FIRST, 1 },
		{ I915_PARAM_HAS_SCHEDULER, I915_SCHEDULER_CAP_ENABLED |
						    I915_SCHEDULER_CAP_PRIORITY |
						    I915_SCHEDULER_CAP_PREEMPTION },
		{ I915_PARAM_MMAP_GTT_VERSION, 4 },
		{ I915_PARAM_CS_TIMESTAMP_FREQUENCY, XP_TIMESTAMP_HZ },
	};

	for (size_t i = 0; i < XP_COUNT_OF(answers); i++)
		if (answers[i].parameter == request->param)
			return xp_call_write(call, (uintptr_t)request->value, &answers[i].value,
					     sizeof(int));
	return -EINVAL;
}

/* i915 shows all the cores as one slice. */
static void append_topology(const struct xp_model *model, struct xp_buffer *out)
{
	const struct drm_i915_query_topology_info info = {
		.max_slices = 1,
		.max_subslices = model->cores,
		.max_eus_per_subslice = model->eus_per_core,
		.subslice_offset = 1,
		.subslice_stride = howmany(model->cores, 8),
		.eu_offset = 1 + howmany(model->cores, 8),
		.eu_stride = howmany(model->eus_per_core, 8),
	};

	xp_buffer_append(out, &info, sizeof(info));
	xp_append_mask(out, 1, 1);
	xp_append_mask(out, model->cores, info.subslice_stride);
	for (size_t i = 0; i < model->cores; i++)
		xp_append_mask(out, model->eus_per_core, info.eu_stride);
}

static void append_engines(const struct xp_model *model, struct xp_buffer *out)
{
	const uint16_t counts[] = {
		[I915_ENGINE_CLASS_RENDER] = xp_model_has(model, XP_MODEL_RENDER),
		[I915_ENGINE_CLASS_COPY] = 1,
		[I915_ENGINE_CLASS_COMPUTE] = model->compute_engines,
	};
	struct drm_i915_query_engine_info info = { 0 };

	for (size_t i = 0; i < XP_COUNT_OF(counts); i++)
		info.num_engines += counts[i];
	xp_buffer_append(out, &info, sizeof(info));
	for (size_t kind = 0; kind < XP_COUNT_OF(counts); kind++) {
		for (uint16_t i = 0; i < counts[kind]; i++) {
			const struct drm_i915_engine_info engine = {
				.engine = { kind, i },
				.flags = I915_ENGINE_INFO_HAS_LOGICAL_INSTANCE,
				.logical_instance = i,
			};

			xp_buffer_append(out, &engine, sizeof(engine));
		}
	}
}

static void append_region(struct xp_buffer *out, uint16_t memory_class, uint64_t bytes)
{
	const struct drm_i915_memory_region_info region = {
		.region.memory_class = memory_class,
		.probed_size = bytes,
		.unallocated_size = bytes,
		.probed_cpu_visible_size = bytes,
		.unallocated_cpu_visible_size = bytes,
	};

	xp_buffer_append(out, &region, sizeof(region));
}

static void append_regions(const struct xp_model *model, struct xp_buffer *out)
{
	const struct drm_i915_query_memory_regions info = { .num_regions =
								    1 + !!model->memory_gib };

	xp_buffer_append(out, &info, sizeof(info));
	append_region(out, I915_MEMORY_CLASS_SYSTEM, xp_system_memory_bytes());
	if (model->memory_gib)
		append_region(out, I915_MEMORY_CLASS_DEVICE, (uint64_t)model->memory_gib << 30);
}

/* Yields the item's new length, which is a negative errno on failure. */
static int answer_item(const struct xp_call *call, const struct drm_i915_query_item *item)
{
	static void (*const queries[])(const struct xp_model *model, struct xp_buffer *out) = {
		[DRM_I915_QUERY_TOPOLOGY_INFO] = append_topology,
		[DRM_I915_QUERY_ENGINE_INFO] = append_engines,
		[DRM_I915_QUERY_MEMORY_REGIONS] = append_regions,
		[DRM_I915_QUERY_HWCONFIG_BLOB] = xp_append_hwconfig,
		[DRM_I915_QUERY_GEOMETRY_SUBSLICES] = append_topology,
	};
	struct xp_buffer data = { 0 };

	if (item->query_id >= XP_COUNT_OF(queries) || !queries[item->query_id])
		return -EINVAL;
	queries[item->query_id](call->file->model, &data);
	return xp_call_answer_query(call, item->data_ptr, MAX(item->length, 0), &data);
}

int xp_i915_query(struct xp_call *call, void *argument)
{
	const struct drm_i915_query *query = argument;
	int err = 0;

	for (uint32_t i = 0; !err && i < query->num_items; i++) {
		struct drm_i915_query_item item;
		uint64_t pointer = query->items_ptr + i * sizeof(item);

		err = xp_call_read(call, pointer, &item, sizeof(item));
		if (err)
			return err;
		item.length = answer_item(call, &item);
		err = xp_call_write(call, pointer, &item, sizeof(item));
	}
	return err;
}

int xp_i915_read_register(struct xp_call *call, void *argument)
{
	struct drm_i915_reg_read *request = argument;

	if ((request->offset & ~(__u64)I915_REG_READ_8B_WA) != XP_REGISTER_TIMESTAMP)
		return -EINVAL;
	request->val = xp_clock_ticks(call->file->model);
	return 0;
}
