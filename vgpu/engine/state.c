/* SPDX-License-Identifier: MIT */
/* Commands that set the state in which later walkers run. */
#include "vgpu/engine/commands.h"

static int base_addresses(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint64_t *const bases[] = {
		[1] = &streamer->state.general_base,
		[4] = &streamer->state.surface_base,
		[6] = &streamer->dynamic_base,
		[8] = &streamer->state.indirect_base,
		[10] = &streamer->state.instruction_base,
		[16] = &streamer->state.bindless_base,
	};

	for (size_t i = 0; i < XP_COUNT_OF(bases); i++)
		if (bases[i] && xp_bit(dw[i], 0))
			*bases[i] = xp_address(&dw[i], 12);
	return 0;
}

static int binding_table_pool(struct xp_streamer *streamer, const uint32_t *dw)
{
	streamer->state.binding_table_base = xp_address(&dw[1], 12);
	streamer->has_binding_table_pool = xp_bits(dw[3], 31, 12);
	return 0;
}

static int compute_mode(struct xp_streamer *streamer, const uint32_t *dw)
{
	/* The high half tells which bits of the low half to take. */
	if (xp_bit(dw[1], 16 + 15))
		streamer->large_grf = xp_bit(dw[1], 15);
	return 0;
}

static int compute_front_end(struct xp_streamer *streamer, const uint32_t *dw)
{
	streamer->state.scratch_offset = xp_bits(dw[1], 31, 10) << 10;
	return 0;
}

static int media_front_end(struct xp_streamer *streamer, const uint32_t *dw)
{
	streamer->state.scratch_thread_bytes = 1024u << xp_bits(dw[1], 3, 0);
	return compute_front_end(streamer, dw);
}

static int load_descriptors(struct xp_streamer *streamer, const uint32_t *dw)
{
	streamer->descriptors_offset = dw[3];
	return 0;
}

const struct xp_gpu_command xp_state_commands[] = {
	{ "STATE_PREFETCH", XP_GFX(0x6003), 2, NULL },
	{ "STATE_BASE_ADDRESS", XP_GFX(0x6101), 19, base_addresses },
	{ "STATE_SIP", XP_GFX(0x6102), 2, NULL },
	{ "GPGPU_CSR_BASE_ADDRESS", XP_GFX(0x6104), 2, NULL },
	{ "STATE_COMPUTE_MODE", XP_GFX(0x6105), 2, compute_mode },
	{ "3DSTATE_BTD", XP_GFX(0x6106), 2, NULL },
	{ "STATE_SYSTEM_MEM_FENCE_ADDRESS", XP_GFX(0x6109), 2, NULL },
	{ "STATE_CONTEXT_DATA_BASE_ADDRESS", XP_GFX(0x610b), 2, NULL },
	{ "PIPELINE_SELECT", XP_GFX(0x6904), 1, NULL },
	{ "MEDIA_VFE_STATE", XP_GFX(0x7000), 9, media_front_end },
	{ "MEDIA_INTERFACE_DESCRIPTOR_LOAD", XP_GFX(0x7002), 4, load_descriptors },
	{ "MEDIA_STATE_FLUSH", XP_GFX(0x7004), 2, NULL },
	{ "CFE_STATE", XP_GFX(0x7200), 6, compute_front_end },
	{ "3DSTATE_BINDING_TABLE_POOL_ALLOC", XP_GFX(0x7919), 4, binding_table_pool },
	{ "RESOURCE_BARRIER", XP_GFX(0xac00), 2, NULL },
	{ 0 },
};
