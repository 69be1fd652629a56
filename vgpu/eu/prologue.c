/* SPDX-License-Identifier: MIT */
/*
 * Finds `_entry` in bare code. From XeHP on the compiler starts a kernel with up to two parts that
 * load its payload, the local ids and then the arguments (vISA's PayloadLoader). Each takes an
 * address from r0.0, works on it in the last registers and loads blocks from it.
 */
#include "decoder/message.h"
#include "vgpu/eu/kernel.h"

#define INDIRECT_DATA_MASK 0xffffffc0

static bool is_grf(const struct xp_operand *operand, unsigned int reg)
{
	return operand->kind == XP_OPERAND_REGISTER && operand->file == XP_FILE_GRF &&
	       operand->reg == reg;
}

static bool is_immediate(const struct xp_operand *operand, uint64_t value)
{
	return operand->kind == XP_OPERAND_IMMEDIATE && operand->immediate == value;
}

static bool takes_address(const struct xp_inst *inst)
{
	return inst->op == XP_OP_AND && is_grf(&inst->src[0], 0) && !inst->src[0].offset_bytes &&
	       is_immediate(&inst->src[1], INDIRECT_DATA_MASK);
}

static bool loads_payload(const struct xp_code *code, const struct xp_inst *inst)
{
	struct xp_message message;
	struct xp_error ignored;

	return xp_inst_is_send(inst) &&
	       !xp_message_decode(code->platform, inst, &message, &ignored) &&
	       message.kind == XP_MESSAGE_LOAD && message.transposed &&
	       message.model == XP_ADDRESS_GENERAL;
}

/* On pvc a part ends with such moves and their waits, which make sure that its loads have left. */
static bool moves_to_null(const struct xp_inst *inst)
{
	return inst->op == XP_OP_MOV && inst->dst.file == XP_FILE_NULL && !inst->condition;
}

/* `inst` follows another of a part that keeps its address in register `reg`. */
static bool continues_part(const struct xp_code *code, const struct xp_inst *inst, unsigned int reg)
{
	switch (inst->op) {
	case XP_OP_AND: /* the thread's index */
		return is_grf(&inst->dst, reg) && is_grf(&inst->src[0], 0) &&
		       is_immediate(&inst->src[1], UINT8_MAX);
	case XP_OP_ADD:
	case XP_OP_MAD:
		return inst->no_mask && inst->exec_size == 1 && is_grf(&inst->src[0], reg);
	case XP_OP_MOV: /* after the mad: the inline data, out of the way of the local ids */
		return inst[-1].op == XP_OP_MAD || moves_to_null(inst);
	case XP_OP_SYNC:
		return moves_to_null(inst - 1) ||
		       (inst->sync == XP_SYNC_ALLRD && inst[-1].op == XP_OP_SYNC &&
			moves_to_null(inst - 2));
	default:
		return inst->op == XP_OP_NOP || loads_payload(code, inst);
	}
}

/* The index of the instruction after the part that starts at `first`; `first` if none does. */
static size_t skip_part(const struct xp_code *code, size_t first)
{
	const struct xp_inst *insts = code->insts;
	size_t i = first, end;

	while (i < code->count && insts[i].op == XP_OP_SYNC)
		i++;
	if (i < code->count && insts[i].op == XP_OP_MOV && is_immediate(&insts[i].src[0], 0))
		i++;
	if (i == code->count || !takes_address(&insts[i]))
		return first;

	unsigned int reg = insts[i].dst.reg;

	/* Any other wait belongs to the part only if more of the part follows it. */
	for (end = ++i; i < code->count; i++)
		if (continues_part(code, &insts[i], reg))
			end = i + 1;
		else if (insts[i].op != XP_OP_SYNC)
			break;
	return end;
}

uint32_t xp_eu_prologue_end(const struct xp_code *code)
{
	size_t end = xp_platform_has(code->platform, XP_CAP_LSC)
			     ? skip_part(code, skip_part(code, 0))
			     : 0;

	return end < code->count ? code->insts[end].pc : code->size_bytes;
}
