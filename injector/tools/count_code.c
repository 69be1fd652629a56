/* SPDX-License-Identifier: MIT */
#include "injector/tools/count_code.h"

#include <stdio.h>

#include "injector/rewrite/messages.h"

#define COUNTER_BYTES ((unsigned int)sizeof(uint64_t))
#define BYTE_VALUES 256
#define VECTOR_LANES 8 /* of a :uv immediate */

struct name {
	char text[24];
};

static struct name dword_name(char file, unsigned int reg, unsigned int dword)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%c%u.%u", file, reg, dword);
	return name;
}

static struct name slot_name(const struct xp_counters *counters, uint32_t slot)
{
	return dword_name('r', counters->registers[slot / counters->slots_per_register],
			  slot % counters->slots_per_register);
}

/* Operands, which last until the end of the statement. */
#define SLOT(slot) slot_name(counters, slot).text
#define TEMP(temp, dword) dword_name('T', temp, dword).text

/* The dispatch mask may have bits past the kernel's width. A SIMD1 kernel is dispatched as SIMD32.
 */
static uint32_t width_mask(const struct xp_counters *counters)
{
	uint32_t simd = counters->patch->kernel->simd;

	return simd == 1 ? UINT32_MAX : UINT32_MAX >> (32 - simd);
}

/* Counts the dispatched lanes into `to`, a dword. Leaves their mask there if `count` is false. */
static void emit_dispatched(const struct xp_counters *counters, struct xp_snippet *snippet,
			    const char *to, bool count)
{
	if (count && width_mask(counters) == UINT32_MAX) {
		xp_emit(snippet, "cbit (1|M0) %s<1>:ud sr0.2<0;1,0>:ud", to);
		return;
	}
	xp_emit(snippet, "and (1|M0) %s<1>:ud sr0.2<0;1,0>:ud 0x%x:ud", to, width_mask(counters));
	if (count)
		xp_emit(snippet, "cbit (1|M0) %s<1>:ud %s<0;1,0>:ud", to, to);
}

/* ce0 says nothing about lanes that were never dispatched. */
static void emit_active(const struct xp_counters *counters, struct xp_snippet *snippet,
			const char *threads, const char *lanes, const char *dispatched)
{
	xp_emit(snippet, "and (1|M0) %s<1>:ud ce0.0<0;1,0>:ud %s<0;1,0>:ud", lanes, dispatched);
	xp_emit(snippet, "cbit (1|M0) %s<1>:ud %s<0;1,0>:ud", lanes, lanes);
	if (counters->has_empty_blocks)
		xp_emit(snippet, "sel (1|M0) (lt)f0.0 %s<1>:ud %s<0;1,0>:ud 0x1:ud", threads,
			lanes);
}

void xp_count_emit_start(const struct xp_counters *counters, struct xp_snippet *snippet)
{
	for (unsigned int i = 0; i < counters->register_count; i++)
		xp_emit(snippet, "mov (%u|M0) r%u.0<1>:ud 0x1:ud", counters->slots_per_register,
			counters->registers[i]);
	if (counters->dispatched_slot == XP_NO_SLOT) {
		emit_dispatched(counters, snippet, SLOT(XP_SLOT_ENTRY + 1), true);
		return;
	}
	emit_dispatched(counters, snippet, SLOT(counters->dispatched_slot), false);
	xp_emit(snippet, "cbit (1|M0) %s<1>:ud %s<0;1,0>:ud", SLOT(XP_SLOT_ENTRY + 1),
		SLOT(counters->dispatched_slot));
}

void xp_count_emit_step(const struct xp_counters *counters, struct xp_snippet *snippet)
{
	emit_active(counters, snippet, SLOT(counters->step_slot), SLOT(counters->step_slot + 1),
		    SLOT(counters->dispatched_slot));
}

/* It saturates, so that the overflow check cannot miss a counter that went all the way round. */
void xp_count_emit_add(const struct xp_counters *counters, struct xp_snippet *snippet,
		       uint32_t slot, enum xp_count_lanes lanes)
{
	if (lanes)
		xp_emit(snippet, "add (2|M0) (sat)%s<1>:ud %s<1;1,0>:ud %s<1;1,0>:ud", SLOT(slot),
			SLOT(slot),
			SLOT(lanes == XP_LANES_ACTIVE ? counters->step_slot : XP_SLOT_ENTRY));
	else
		xp_emit(snippet, "add (1|M0) (sat)%s<1>:ud %s<0;1,0>:ud 0x1:ud", SLOT(slot),
			SLOT(slot));
}

/*
 * Leaves the offset of the thread's bucket in a dword of a temporary. r0.1 is the number of its
 * work-group. If the kernel has reused r0, whatever stands there serves as well.
 */
static void emit_bucket(const struct xp_counters *counters, struct xp_snippet *snippet,
			unsigned int temp, unsigned int dword)
{
	const struct xp_counter_layout *layout = &counters->layout;

	xp_emit(snippet, "shl (1|M0) T%u.%u<1>:ud r0.4<0;1,0>:ub %d:uw", temp, dword,
		__builtin_ctz(layout->bucket_bytes));
	if (layout->buckets < BYTE_VALUES)
		xp_emit(snippet, "and (1|M0) T%u.%u<1>:ud T%u.%u<0;1,0>:ud 0x%x:ud", temp, dword,
			temp, dword, layout->buckets * layout->bucket_bytes - 1);
}

static void emit_high_address(const struct xp_counters *counters, struct xp_snippet *snippet,
			      unsigned int address, unsigned int lanes)
{
	xp_emit(snippet, "mov (%u|M0) T%u.1<2>:ud " XP_ADDRESS, lanes, address);
	xp_relocate(snippet, XP_RELOCATION_HIGH32, counters->layout.offset_bytes);
}

void xp_count_emit_atomic(const struct xp_counters *counters, struct xp_snippet *snippet,
			  uint32_t slot, enum xp_count_lanes lanes, bool acknowledged)
{
	const struct xp_platform *platform = counters->patch->platform;
	unsigned int width = lanes ? 2 : 1;
	unsigned int address = xp_atomic_payload(snippet, platform, width);
	unsigned int data = xp_atomic_payload(snippet, platform, 2);

	if (counters->layout.buckets > 1)
		emit_bucket(counters, snippet, address, 1);
	for (unsigned int i = 0; i < width; i++) {
		if (counters->layout.buckets > 1)
			xp_emit(snippet, "add (1|M0) T%u.%u<1>:ud T%u.1<0;1,0>:ud " XP_ADDRESS,
				address, 2 * i, address);
		else
			xp_emit(snippet, "mov (1|M0) T%u.%u<1>:ud " XP_ADDRESS, address, 2 * i);
		xp_relocate(snippet, XP_RELOCATION_LOW32,
			    counters->layout.offset_bytes + (slot + i) * COUNTER_BYTES);
	}
	emit_high_address(counters, snippet, address, width);
	/* Two 64-bit values, 1 and 0. */
	xp_emit(snippet, "mov (8|M0) T%u.0<1>:uw 0x1:uv", data);
	if (lanes)
		emit_dispatched(counters, snippet, TEMP(data, 2), lanes == XP_LANES_DISPATCHED);
	if (lanes == XP_LANES_ACTIVE)
		emit_active(counters, snippet, TEMP(data, 0), TEMP(data, 2), TEMP(data, 2));
	xp_emit_atomic_add(snippet, platform, width, address, data, acknowledged);
}

void xp_count_emit_overflow_check(const struct xp_counters *counters, struct xp_snippet *snippet,
				  const uint32_t *slots, size_t count)
{
	uint32_t all = slots[0];

	for (size_t i = 1; i < count; i++, all = counters->overflow_slot)
		xp_emit(snippet, "or (1|M0) %s<1>:ud %s<0;1,0>:ud %s<0;1,0>:ud",
			SLOT(counters->overflow_slot), SLOT(all), SLOT(slots[i]));
	xp_emit(snippet, "shr (1|M0) %s<1>:ud %s<0;1,0>:ud 31:uw", SLOT(counters->overflow_slot),
		SLOT(all));
}

/* Lane i gets the address of slot i in the thread's bucket. */
static void emit_addresses(const struct xp_counters *counters, struct xp_snippet *snippet,
			   unsigned int lanes, unsigned int address, unsigned int scratch)
{
	unsigned int base = lanes / 2;

	emit_bucket(counters, snippet, scratch, base);
	for (unsigned int first = 0; first < lanes; first += VECTOR_LANES)
		xp_emit(snippet, "mov (8|M0) T%u.%u<1>:uw 0x%x:uv", scratch, first,
			first ? 0xfedcba98 : 0x76543210);
	xp_emit(snippet, "add (1|M0) T%u.%u<1>:ud T%u.%u<0;1,0>:ud " XP_ADDRESS, scratch, base,
		scratch, base);
	xp_relocate(snippet, XP_RELOCATION_LOW32, counters->layout.offset_bytes);
	emit_high_address(counters, snippet, address, lanes);
	xp_emit(snippet, "mad (%u|M0) T%u.0<2>:ud T%u.%u<0;0>:ud T%u.0<1;0>:uw %u:uw", lanes,
		address, scratch, base, scratch, COUNTER_BYTES);
}

void xp_count_emit_write_out(const struct xp_counters *counters, struct xp_snippet *snippet,
			     bool acknowledged)
{
	const struct xp_platform *platform = counters->patch->platform;
	unsigned int lanes = counters->register_slots <= VECTOR_LANES
				     ? VECTOR_LANES
				     : counters->slots_per_register;
	unsigned int address = xp_atomic_payload(snippet, platform, lanes);
	unsigned int data = xp_atomic_payload(snippet, platform, lanes);

	emit_addresses(counters, snippet, lanes, address, data);
	for (unsigned int i = 0; i < counters->register_count; i++) {
		if (i)
			xp_emit(snippet, "add (%u|M0) T%u.0<2>:ud T%u.0<2;1,0>:ud %u:uw", lanes,
				address, address, lanes * COUNTER_BYTES);
		if (!i || acknowledged)
			xp_emit(snippet, "mov (%u|M0) T%u.1<2>:ud 0x0:ud", lanes, data);
		xp_emit(snippet, "mov (%u|M0) T%u.0<2>:ud r%u.0<1;1,0>:ud", lanes, data,
			counters->registers[i]);
		xp_emit_atomic_add(snippet, platform, lanes, address, data, acknowledged);
	}
}
