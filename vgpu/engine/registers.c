/* SPDX-License-Identifier: MIT */
/* An engine's registers, the commands that move them, and its ALU. */
#include "vgpu/clock.h"
#include "vgpu/engine/commands.h"

#define GPR_COUNT 16
#define COPY_ENGINE_BASE 0x22000
#define COMPUTE_ENGINE_BASE 0x1a000

/* -1 for the registers outside the engine, which tune caches and have no effect here. */
static int index_of(uint32_t offset)
{
	uint32_t within = offset % (XP_REGISTER_END - XP_REGISTER_FIRST), base = offset - within;

	/* A base of 0 comes with the flag that adds the engine's own. */
	if (base && base != XP_REGISTER_FIRST && base != COPY_ENGINE_BASE &&
	    base != COMPUTE_ENGINE_BASE)
		return -1;
	return (int)(within / sizeof(uint32_t));
}

uint32_t xp_register_read(const struct xp_streamer *streamer, uint32_t offset)
{
	int index = index_of(offset);

	if (index / 2 == index_of(XP_REGISTER_TIMESTAMP) / 2 ||
	    index / 2 == index_of(XP_REGISTER_CONTEXT_TIMESTAMP) / 2)
		return (uint32_t)(xp_clock_ticks(streamer->model) >> (index % 2 * 32));
	return index < 0 ? 0 : streamer->registers[index];
}

static void write_register(struct xp_streamer *streamer, uint32_t offset, uint32_t value)
{
	int index = index_of(offset);

	if (index >= 0)
		streamer->registers[index] = value;
}

uint64_t xp_gpr_read(const struct xp_streamer *streamer, unsigned int index)
{
	return xp_qword(&streamer->registers[index_of(XP_REGISTER_GPR + 8 * index)]);
}

void xp_gpr_write(struct xp_streamer *streamer, unsigned int index, uint64_t value)
{
	write_register(streamer, XP_REGISTER_GPR + 8 * index, (uint32_t)value);
	write_register(streamer, XP_REGISTER_GPR + 8 * index + 4, (uint32_t)(value >> 32));
}

static uint32_t offset_in(uint32_t dword)
{
	return xp_bits(dword, 22, 2) << 2;
}

static int load_immediate(struct xp_streamer *streamer, const uint32_t *dw)
{
	for (size_t i = 1; i + 1 < xp_length(dw); i += 2)
		write_register(streamer, offset_in(dw[i]), dw[i + 1]);
	return 0;
}

static int load_register(struct xp_streamer *streamer, const uint32_t *dw)
{
	write_register(streamer, offset_in(dw[2]), xp_register_read(streamer, offset_in(dw[1])));
	return 0;
}

static int load_memory(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint32_t value = 0;
	int err = xp_streamer_read(streamer, xp_address(&dw[2], 2), &value, sizeof(value));

	write_register(streamer, offset_in(dw[1]), value);
	return err;
}

static int store_memory(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint32_t value = xp_register_read(streamer, offset_in(dw[1]));

	return xp_streamer_write(streamer, xp_address(&dw[2], 2), &value, sizeof(value));
}

enum alu_opcode {
	ALU_NOOP = 0x000,
	ALU_FENCE_READS = 0x001,
	ALU_FENCE_WRITES = 0x002,
	ALU_LOAD = 0x080,
	ALU_LOAD_ZERO = 0x081,
	ALU_LOAD_INDIRECT = 0x082,
	ALU_ADD = 0x100,
	ALU_SUB = 0x101,
	ALU_AND = 0x102,
	ALU_OR = 0x103,
	ALU_XOR = 0x104,
	ALU_SHL = 0x105,
	ALU_SHR = 0x106,
	ALU_SAR = 0x107,
	ALU_STORE = 0x180,
	ALU_STORE_INDIRECT = 0x181,
	ALU_INVERT = 0x400, /* a flag on loads and stores */
};

enum alu_operand {
	ALU_A = 0x20,
	ALU_B = 0x21,
	ALU_ACCUMULATOR = 0x31,
	ALU_ZERO_FLAG = 0x32,
	ALU_CARRY_FLAG = 0x33,
};

static uint64_t read_operand(const struct xp_streamer *streamer, uint32_t operand)
{
	if (operand == ALU_ZERO_FLAG)
		return streamer->alu.accumulator ? 0 : UINT64_MAX;
	if (operand == ALU_CARRY_FLAG)
		return streamer->alu.carry ? UINT64_MAX : 0;
	return operand < GPR_COUNT ? xp_gpr_read(streamer, operand) : streamer->alu.accumulator;
}

static void write_operand(struct xp_streamer *streamer, uint32_t operand, uint64_t value)
{
	if (operand < GPR_COUNT)
		xp_gpr_write(streamer, operand, value);
	else
		*(operand == ALU_A ? &streamer->alu.a : &streamer->alu.b) = value;
}

static void calculate(struct xp_streamer *streamer, enum alu_opcode opcode)
{
	uint64_t a = streamer->alu.a, b = streamer->alu.b;
	const uint64_t results[] = {
		a + b, a - b, a & b, a | b, a ^ b, a << b % 64, a >> b % 64, (int64_t)a >> b % 64,
	};

	streamer->alu.accumulator = results[opcode - ALU_ADD];
	streamer->alu.carry = opcode == ALU_ADD ? a + b < a : opcode == ALU_SUB && a < b;
}

static int run_alu(struct xp_streamer *streamer, uint32_t instruction)
{
	uint32_t opcode = xp_bits(instruction, 31, 20), to = xp_bits(instruction, 19, 10);
	uint64_t value = read_operand(streamer, xp_bits(instruction, 9, 0));
	uint64_t inversion = opcode & ALU_INVERT ? UINT64_MAX : 0;
	uint64_t address = streamer->alu.accumulator & XP_VM_MASK;
	int err = 0;

	switch (opcode & ~ALU_INVERT) {
	case ALU_NOOP:
	case ALU_FENCE_READS:
	case ALU_FENCE_WRITES:
		return 0;
	case ALU_ADD ... ALU_SAR:
		calculate(streamer, opcode & ~ALU_INVERT);
		return 0;
	case ALU_STORE_INDIRECT:
		return xp_streamer_write(streamer, address, &value, sizeof(value));
	case ALU_LOAD_INDIRECT:
		err = xp_streamer_read(streamer, address, &value, sizeof(value));
		break;
	case ALU_LOAD_ZERO:
		value = 0;
		break;
	case ALU_LOAD:
	case ALU_STORE:
		break;
	default:
		return xp_fail(&streamer->error, EINVAL, "unknown operation 0x%03x", opcode);
	}
	write_operand(streamer, to, value ^ inversion);
	return err;
}

static int math(struct xp_streamer *streamer, const uint32_t *dw)
{
	int err = 0;

	for (size_t i = 1; !err && i < xp_length(dw); i++)
		err = run_alu(streamer, dw[i]);
	return err;
}

const struct xp_gpu_command xp_register_commands[] = {
	{ "MI_MATH", XP_MI(0x1a), 2, math },
	{ "MI_LOAD_REGISTER_IMM", XP_MI(0x22), 3, load_immediate },
	{ "MI_STORE_REGISTER_MEM", XP_MI(0x24), 4, store_memory },
	{ "MI_LOAD_REGISTER_MEM", XP_MI(0x29), 4, load_memory },
	{ "MI_LOAD_REGISTER_REG", XP_MI(0x2a), 3, load_register },
	{ 0 },
};
