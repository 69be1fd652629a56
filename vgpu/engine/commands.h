/* SPDX-License-Identifier: MIT */
/* What the files that implement commands share. Layouts are those of Intel's compute runtime. */
#pragma once

#include "vgpu/engine/streamer.h"

/* A table of these ends with an empty one. */
struct xp_gpu_command {
	const char *name;
	uint32_t opcode; /* the header without its flags and length */
	uint32_t min_dwords;
	/*
	 * NULL if it changes nothing here, such as a cache flush. `dw[0]` is the header. In a
	 * hurry, one that may take long fails with -EAGAIN, having changed nothing.
	 */
	int (*run)(struct xp_streamer *streamer, const uint32_t *dw);
};

#define XP_MI(opcode) ((uint32_t)(opcode) << 23)
#define XP_BLITTER(opcode) (2u << 29 | (uint32_t)(opcode) << 22)
#define XP_GFX(high_half) ((uint32_t)(high_half) << 16)
#define XP_MI_SET_PREDICATE XP_MI(0x01)

extern const struct xp_gpu_command xp_flow_commands[], xp_register_commands[], xp_memory_commands[],
	xp_blitter_commands[], xp_state_commands[], xp_walker_commands[];

/* In dwords, of a command that has more than one. */
static inline size_t xp_length(const uint32_t *dw)
{
	return xp_bits(dw[0], 7, 0) + 2;
}

static inline uint64_t xp_qword(const uint32_t *dw)
{
	return dw[0] | (uint64_t)dw[1] << 32;
}

/* An address in two dwords, without the flags in its `low_bits`. */
static inline uint64_t xp_address(const uint32_t *dw, unsigned int low_bits)
{
	return (xp_qword(dw) & XP_VM_MASK) >> low_bits << low_bits;
}

static inline bool xp_bit(uint32_t word, unsigned int bit)
{
	return word >> bit & 1;
}

/* These word the error. */
int xp_streamer_read(struct xp_streamer *streamer, uint64_t address, void *bytes, size_t size);
int xp_streamer_write(struct xp_streamer *streamer, uint64_t address, const void *bytes,
		      size_t size);

/* For commands after which the ones that follow may have changed. */
static inline void xp_streamer_refetch(struct xp_streamer *streamer)
{
	streamer->prefetch.count = 0;
}

uint32_t xp_register_read(const struct xp_streamer *streamer, uint32_t offset);
uint64_t xp_gpr_read(const struct xp_streamer *streamer, unsigned int index);
void xp_gpr_write(struct xp_streamer *streamer, unsigned int index, uint64_t value);
