/* SPDX-License-Identifier: MIT */
/*
 * Commands that write a word of memory. Each command ends before the next starts and there are no
 * caches, so all that is left of a flush is the write that announces it.
 */
#include "vgpu/clock.h"
#include "vgpu/engine/commands.h"

enum post_sync {
	POST_SYNC_IMMEDIATE = 1,
	POST_SYNC_TIMESTAMP = 3,
};

enum atomic_opcode {
	ATOMIC_AND = 1,
	ATOMIC_OR,
	ATOMIC_XOR,
	ATOMIC_MOVE,
	ATOMIC_INCREMENT,
	ATOMIC_DECREMENT,
	ATOMIC_ADD,
	ATOMIC_SUB,
	ATOMIC_COMPARE_WRITE = 14,
};

/* `dw` is the address, which `data_dwords` follow. */
static int post_sync(struct xp_streamer *streamer, uint32_t operation, const uint32_t *dw,
		     size_t data_dwords)
{
	uint64_t value = data_dwords > 1 ? xp_qword(&dw[2]) : dw[2];

	if (operation == POST_SYNC_TIMESTAMP)
		value = xp_clock_ticks(streamer->model);
	else if (operation != POST_SYNC_IMMEDIATE)
		return 0;
	return xp_streamer_write(streamer, xp_address(dw, 2), &value, data_dwords > 1 ? 8 : 4);
}

static int pipe_control(struct xp_streamer *streamer, const uint32_t *dw)
{
	return post_sync(streamer, xp_bits(dw[1], 15, 14), &dw[2], xp_length(dw) - 4);
}

static int flush(struct xp_streamer *streamer, const uint32_t *dw)
{
	return post_sync(streamer, xp_bits(dw[0], 15, 14), &dw[1], xp_length(dw) - 3);
}

/* The runtime always reserves five dwords; the length in the header tells how many count. */
static int store_immediate(struct xp_streamer *streamer, const uint32_t *dw)
{
	return post_sync(streamer, POST_SYNC_IMMEDIATE, &dw[1],
			 xp_bit(dw[0], 21) ? xp_length(dw) - 3 : 1);
}

static int copy_dword(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint32_t value;

	return xp_streamer_read(streamer, xp_address(&dw[3], 2), &value, sizeof(value))
		       ?: xp_streamer_write(streamer, xp_address(&dw[1], 2), &value, sizeof(value));
}

static int update(struct xp_streamer *streamer, uint32_t opcode, uint64_t *value, uint64_t a,
		  uint64_t b)
{
	const uint64_t results[] = {
		[ATOMIC_AND] = *value & a,
		[ATOMIC_OR] = *value | a,
		[ATOMIC_XOR] = *value ^ a,
		[ATOMIC_MOVE] = a,
		[ATOMIC_INCREMENT] = *value + 1,
		[ATOMIC_DECREMENT] = *value - 1,
		[ATOMIC_ADD] = *value + a,
		[ATOMIC_SUB] = *value - a,
		[ATOMIC_COMPARE_WRITE] = *value == a ? b : *value,
	};

	if (!opcode || (opcode > ATOMIC_SUB && opcode != ATOMIC_COMPARE_WRITE))
		return xp_fail(&streamer->error, EINVAL, "unknown operation %u", opcode);
	*value = results[opcode];
	return 0;
}

/* Atomic among the engines, which is all that the runtime relies on. */
static int atomic(struct xp_streamer *streamer, const uint32_t *dw)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool is_inline = xp_bit(dw[0], 18) && xp_length(dw) >= 7, wide = xp_bits(dw[0], 20, 19);
	uint64_t a = is_inline ? dw[3] | (uint64_t)dw[5] << 32 : xp_gpr_read(streamer, 0);
	uint64_t b = is_inline ? dw[4] | (uint64_t)dw[6] << 32 : xp_gpr_read(streamer, 2);
	uint64_t address = xp_address(&dw[1], 2), value = 0;
	size_t size = wide ? 8 : 4;
	int err;

	pthread_mutex_lock(&lock);
	err = xp_streamer_read(streamer, address, &value, size);
	if (xp_bit(dw[0], 16))
		xp_gpr_write(streamer, 4, value);
	if (!err)
		err = update(streamer, xp_bits(dw[0], 12, 8), &value, wide ? a : (uint32_t)a, b);
	if (!err)
		err = xp_streamer_write(streamer, address, &value, size);
	pthread_mutex_unlock(&lock);
	return err;
}

const struct xp_gpu_command xp_memory_commands[] = {
	{ "PIPE_CONTROL", XP_GFX(0x7a00), 6, pipe_control },
	{ "MI_MEM_FENCE", XP_MI(0x09), 1, NULL },
	{ "MI_STORE_DATA_IMM", XP_MI(0x20), 4, store_immediate },
	{ "MI_FLUSH_DW", XP_MI(0x26), 4, flush },
	{ "MI_COPY_MEM_MEM", XP_MI(0x2e), 5, copy_dword },
	{ "MI_ATOMIC", XP_MI(0x2f), 3, atomic },
	{ 0 },
};
