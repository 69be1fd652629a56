/* SPDX-License-Identifier: MIT */
/* Describes a device as xe does: one tile, with one GT. */
#include "vgpu/clock.h"
#include "vgpu/drm/xe.h"

#define VRAM_PAGE_BYTES 65536

static void append_count(struct xp_buffer *out, uint32_t count)
{
	const uint32_t padded[2] = { count };

	xp_buffer_append(out, padded, sizeof(padded));
}

static void append_engine_class(struct xp_buffer *out, uint16_t engine_class, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		const struct drm_xe_engine engine = { .instance = { engine_class,
								    .engine_instance = i } };

		xp_buffer_append(out, &engine, sizeof(engine));
	}
}

static void append_engines(const struct xp_model *model, struct xp_buffer *out)
{
	bool render = xp_model_has(model, XP_MODEL_RENDER);

	append_count(out, render + 1 + model->compute_engines);
	append_engine_class(out, DRM_XE_ENGINE_CLASS_RENDER, render);
	append_engine_class(out, DRM_XE_ENGINE_CLASS_COPY, 1);
	append_engine_class(out, DRM_XE_ENGINE_CLASS_COMPUTE, model->compute_engines);
}

static void append_regions(const struct xp_model *model, struct xp_buffer *out)
{
	uint64_t vram_bytes = (uint64_t)model->memory_gib << 30;
	const struct drm_xe_mem_region regions[] = {
		{ DRM_XE_MEM_REGION_CLASS_SYSMEM, 0, XP_PAGE_BYTES,
		  .total_size = xp_system_memory_bytes() },
		{ DRM_XE_MEM_REGION_CLASS_VRAM, 1, VRAM_PAGE_BYTES, .total_size = vram_bytes,
		  .cpu_visible_size = vram_bytes },
	};
	uint32_t count = vram_bytes ? 2 : 1;

	append_count(out, count);
	xp_buffer_append(out, regions, count * sizeof(*regions));
}

static void append_config(const struct xp_model *model, struct xp_buffer *out)
{
	const uint64_t info[] = {
		[DRM_XE_QUERY_CONFIG_REV_AND_DEVICE_ID] = model->revision << 16 | model->pci_id,
		[DRM_XE_QUERY_CONFIG_FLAGS] =
			model->memory_gib ? DRM_XE_QUERY_CONFIG_FLAG_HAS_VRAM : 0,
		[DRM_XE_QUERY_CONFIG_MIN_ALIGNMENT] =
			model->memory_gib ? VRAM_PAGE_BYTES : XP_PAGE_BYTES,
		[DRM_XE_QUERY_CONFIG_VA_BITS] = __builtin_ctzll(XP_VM_BYTES),
		[DRM_XE_QUERY_CONFIG_MAX_EXEC_QUEUE_PRIORITY] = 1,
	};

	append_count(out, XP_COUNT_OF(info));
	xp_buffer_append(out, info, sizeof(info));
}

static void append_gts(const struct xp_model *model, struct xp_buffer *out)
{
	const struct drm_xe_gt gt = {
		.type = DRM_XE_QUERY_GT_TYPE_MAIN,
		.reference_clock = XP_TIMESTAMP_HZ,
		.near_mem_regions = model->memory_gib ? 2 : 1,
		.far_mem_regions = model->memory_gib ? 1 : 0,
		.ip_ver_major = model->ip_version[0],
		.ip_ver_minor = model->ip_version[1],
		.ip_ver_rev = model->ip_version[2],
	};

	append_count(out, 1);
	xp_buffer_append(out, &gt, sizeof(gt));
}

static void append_topology_mask(struct xp_buffer *out, uint16_t type, size_t ones)
{
	const struct drm_xe_query_topology_mask header = { .type = type, .num_bytes = 16 };

	xp_buffer_append(out, &header, sizeof(header));
	xp_append_mask(out, ones, header.num_bytes);
}

static void append_topology(const struct xp_model *model, struct xp_buffer *out)
{
	bool simd16 = xp_model_has(model, XP_MODEL_SIMD16_EUS);

	append_topology_mask(out, DRM_XE_TOPO_DSS_GEOMETRY,
			     xp_model_has(model, XP_MODEL_RENDER) ? model->cores : 0);
	append_topology_mask(out, DRM_XE_TOPO_DSS_COMPUTE,
			     model->compute_engines ? model->cores : 0);
	append_topology_mask(out, simd16 ? DRM_XE_TOPO_SIMD16_EU_PER_DSS : DRM_XE_TOPO_EU_PER_DSS,
			     model->eus_per_core);
}

/* The one query whose data also holds a question. */
static int append_cycles(const struct xp_call *call, const struct drm_xe_device_query *query,
			 struct xp_buffer *out)
{
	struct drm_xe_query_engine_cycles cycles = { 0 };
	int err = query->size ? xp_call_read(call, query->data, &cycles, sizeof(cycles)) : 0;

	cycles.width = xp_timestamp_bits(call->file->model);
	cycles.cpu_timestamp = xp_clock_read_ns(cycles.clockid);
	cycles.engine_cycles = xp_clock_ticks(call->file->model);
	cycles.cpu_delta = xp_clock_read_ns(cycles.clockid) - cycles.cpu_timestamp;
	xp_buffer_append(out, &cycles, sizeof(cycles));
	return err;
}

int xp_xe_query(struct xp_call *call, void *argument)
{
	static void (*const queries[])(const struct xp_model *model, struct xp_buffer *out) = {
		[DRM_XE_DEVICE_QUERY_ENGINES] = append_engines,
		[DRM_XE_DEVICE_QUERY_MEM_REGIONS] = append_regions,
		[DRM_XE_DEVICE_QUERY_CONFIG] = append_config,
		[DRM_XE_DEVICE_QUERY_GT_LIST] = append_gts,
		[DRM_XE_DEVICE_QUERY_HWCONFIG] = xp_append_hwconfig,
		[DRM_XE_DEVICE_QUERY_GT_TOPOLOGY] = append_topology,
	};
	struct drm_xe_device_query *query = argument;
	struct xp_buffer data = { 0 };
	int length, err = 0;

	if (query->query < XP_COUNT_OF(queries))
		queries[query->query](call->file->model, &data);
	else if (query->query == DRM_XE_DEVICE_QUERY_ENGINE_CYCLES)
		err = append_cycles(call, query, &data);
	else
		return -EINVAL;
	length = xp_call_answer_query(call, query->data, err ? 0 : query->size, &data);
	if (err || length < 0)
		return err ? err : length;
	query->size = length;
	return 0;
}
