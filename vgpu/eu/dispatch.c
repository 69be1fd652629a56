/* SPDX-License-Identifier: MIT */
/* What a thread holds when it starts. Whatever the hardware does not set is poison. */
#include <inttypes.h>

#include "vgpu/eu/trace.h"

#define FIRST_CYCLE 1000000
#define THREADS_PER_SUBSLICE 64
#define THREAD_ID_MASK 0x3ff /* in r0.5 */

static size_t id_bytes(const struct xp_eu_launch *launch)
{
	return roundup(launch->simd * sizeof(uint16_t), launch->platform->grf_bytes);
}

static unsigned int id_dimensions(const struct xp_eu_payload *payload)
{
	return payload->local_id_mask ? 32 - __builtin_clz(payload->local_id_mask) : 0;
}

static void generate_ids(const struct xp_eu_launch *launch, unsigned int thread, uint8_t *out)
{
	/* The dimension that changes fastest comes first. */
	static const uint8_t orders[][3] = { { 0, 1, 2 }, { 0, 2, 1 }, { 1, 0, 2 },
					     { 2, 0, 1 }, { 1, 2, 0 }, { 2, 1, 0 } };
	const uint8_t *order = orders[launch->payload.walk_order];

	for (unsigned int lane = 0; lane < launch->simd; lane++) {
		unsigned int rest = thread * launch->simd + lane;

		for (unsigned int i = 0; i < 3; i++) {
			unsigned int size = MAX(launch->local_size[order[i]], 1);
			uint16_t id = rest % size;

			if (launch->payload.local_id_mask >> order[i] & 1)
				memcpy(out + order[i] * id_bytes(launch) + lane * sizeof(id), &id,
				       sizeof(id));
			rest /= size;
		}
	}
}

int xp_eu_payloads_build(const struct xp_eu_launch *launch, struct xp_eu_payloads *out,
			 struct xp_error *error)
{
	const struct xp_eu_payload *payload = &launch->payload;
	uint64_t address = launch->state.indirect_base + payload->indirect_offset;
	size_t shared = payload->cross_thread_bytes, own = payload->per_thread_bytes;
	size_t ids = id_dimensions(payload) * id_bytes(launch);

	out->bytes = shared + own + ids + payload->inline_bytes;
	if (out->bytes > (launch->grf_count - 1) * launch->platform->grf_bytes ||
	    payload->inline_bytes > XP_EU_INLINE_MAX_BYTES || payload->walk_order > 5 ||
	    payload->local_id_mask > 7)
		return xp_fail(error, EINVAL, "the walker's payload does not fit a thread");
	out->items = malloc(launch->threads_per_group * out->bytes + 1);
	if (!out->items)
		return xp_fail_memory(error);
	memset(out->items, XP_EU_POISON, launch->threads_per_group * out->bytes);
	for (unsigned int thread = 0; thread < launch->threads_per_group; thread++) {
		uint8_t *bytes = out->items + thread * out->bytes;

		if (xp_eu_memory_read(&launch->memory, address, bytes + own, shared) < shared ||
		    xp_eu_memory_read(&launch->memory, address + shared + thread * own, bytes,
				      own) < own)
			return xp_fail(error, EFAULT,
				       "the payload is at the unmapped address 0x%" PRIx64,
				       address);
		if (ids)
			generate_ids(launch, thread, bytes + shared + own);
		memcpy(bytes + shared + own + ids, payload->inline_data, payload->inline_bytes);
	}
	return 0;
}

static uint32_t spread_bits(uint32_t value, uint32_t mask)
{
	uint32_t spread = 0;

	for (; value && mask; value >>= 1, mask &= mask - 1)
		spread |= mask & -mask & -(value & 1);
	return spread;
}

static void write_header(struct xp_eu_thread *thread)
{
	const struct xp_eu_launch *launch = thread->worker->launch;
	const struct xp_eu_state *state = &launch->state;
	const uint32_t *group = thread->worker->group;
	bool counts_threads = xp_platform_has(launch->platform, XP_CAP_LSC);
	uint32_t r0[XP_GRF_MAX_BYTES / sizeof(uint32_t)] = {
		launch->payload.indirect_offset,
		group[0],
		thread->index | (counts_threads ? launch->threads_per_group << 24 : 0),
		0,
		state->binding_table_offset,
		(state->scratch_offset + thread->hardware_id * state->scratch_thread_bytes) |
			(thread->hardware_id & THREAD_ID_MASK),
		group[1],
		group[2],
	};

	memcpy(thread->bytes, r0, launch->platform->grf_bytes);
}

static void write_special_registers(struct xp_eu_thread *thread)
{
	const struct xp_eu_launch *launch = thread->worker->launch;
	uint32_t sr0[] = { spread_bits(thread->hardware_id, launch->platform->thread_id_mask), 0,
			   thread->dispatch_mask, thread->dispatch_mask };

	xp_eu_put32(thread->bytes + XP_EU_SPACE_CONTROL, 0);
	memcpy(thread->bytes + XP_EU_SPACE_STATE, sr0, sizeof(sr0));
	xp_eu_put32(thread->bytes + XP_EU_SPACE_MESSAGE,
		    thread->hardware_id / THREADS_PER_SUBSLICE);
}

void xp_eu_thread_start(struct xp_eu_thread *thread, uint32_t index)
{
	struct xp_eu_worker *worker = thread->worker;
	const struct xp_eu_launch *launch = worker->launch;
	size_t grf_bytes = launch->platform->grf_bytes, payload_bytes = worker->payloads->bytes;

	thread->index = index;
	thread->hardware_id = worker->first_hardware_id + index;
	thread->dispatch_mask = xp_eu_low_bits(launch->simd);
	if (index == launch->threads_per_group - 1)
		thread->dispatch_mask &= launch->last_thread_mask;
	thread->masks[XP_EU_MASK_ALL] = UINT32_MAX;
	thread->masks[XP_EU_MASK_ACTIVE] = thread->call_mask = thread->dispatch_mask;
	thread->ip = worker->kernel->ip;
	thread->trace = worker->kernel->start;
	thread->status = XP_EU_RUNNING;
	thread->barriers = thread->waiting_count = 0;
	thread->unfenced_atomic = false;
	thread->cycles = FIRST_CYCLE;

	memset(thread->bytes + XP_SPACE_GRF, XP_EU_POISON, launch->grf_count * grf_bytes);
	memset(thread->bytes + XP_SPACE_ACC, XP_EU_POISON, XP_EU_ACC_COUNT * grf_bytes);
	for (unsigned int at = XP_SPACE_FLAG; at < XP_SPACE_BYTES; at += sizeof(uint64_t))
		memcpy(thread->bytes + at, thread->bytes + XP_SPACE_ACC, sizeof(uint64_t));
	write_header(thread);
	memcpy(thread->bytes + grf_bytes, worker->payloads->items + index * payload_bytes,
	       payload_bytes);
	write_special_registers(thread);
}
