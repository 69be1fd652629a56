/* SPDX-License-Identifier: MIT */
/* The restrictions on regions and types that silicon answers with a wrong result, not an error. */
#include "vgpu/eu/translate.h"

#define PAUSE_COUNTER_AT 16 /* tm0.4, which spin locks set */

unsigned int xp_eu_extent_bytes(const struct xp_operand *operand, unsigned int lanes)
{
	unsigned int width = MIN(operand->width, lanes);

	return (((lanes - 1) / width) * operand->vstride + (width - 1) * operand->hstride + 1) *
	       xp_type_bytes(operand->type);
}

static unsigned int file_end(const struct xp_eu_builder *b, const struct xp_operand *operand)
{
	switch (operand->file) {
	case XP_FILE_GRF:
		return b->kernel->grf_count * b->platform->grf_bytes;
	case XP_FILE_ACC:
	case XP_FILE_MME:
		return XP_SPACE_ACC + XP_EU_ACC_COUNT * b->platform->grf_bytes;
	case XP_FILE_FLAG:
		return XP_SPACE_FLAG + b->platform->flag_count * sizeof(uint32_t);
	default:
		return xp_eu_place(b->platform, operand) - operand->offset_bytes +
		       XP_EU_SPECIAL_BYTES;
	}
}

static int check_type(const struct xp_eu_builder *b, enum xp_type type)
{
	if (((type == XP_TYPE_Q || type == XP_TYPE_UQ) &&
	     !xp_platform_has(b->platform, XP_CAP_INT64)) ||
	    (type == XP_TYPE_DF && !xp_platform_has(b->platform, XP_CAP_DOUBLE)))
		return xp_eu_refuse(b, "%s has no type :%s", b->platform->name, xp_type_name(type));
	if (type == XP_TYPE_NONE || (type > XP_TYPE_DF && (type < XP_TYPE_UV || type > XP_TYPE_VF)))
		return xp_eu_refuse(b, "its types are not supported");
	return 0;
}

static int check_operand(const struct xp_eu_builder *b, const struct xp_operand *operand)
{
	unsigned int lanes = b->inst->exec_size, grf_bytes = b->platform->grf_bytes;
	int err = xp_eu_is_null(operand) && operand != &b->inst->dst ? 0
								     : check_type(b, operand->type);

	if (err || operand->kind == XP_OPERAND_IMMEDIATE || xp_eu_is_null(operand))
		return err;
	if (!operand->width || !powerof2(operand->width))
		return xp_eu_refuse(b, "a region has no width");
	if (operand->kind == XP_OPERAND_INDIRECT)
		return 0;

	int at = xp_eu_place(b->platform, operand);

	if (at < 0)
		return xp_eu_refuse(b, "the register %s%u is not supported",
				    xp_file_name(operand->file), operand->reg);
	if (at % xp_type_bytes(operand->type))
		return xp_eu_refuse(b, "an operand is not aligned to its type");
	if (at + xp_eu_extent_bytes(operand, lanes) > file_end(b, operand))
		return xp_eu_refuse(b, "an operand goes past the last register");
	if (operand->file == XP_FILE_GRF &&
	    at % grf_bytes + xp_eu_extent_bytes(operand, lanes) > 2 * grf_bytes)
		return xp_eu_refuse(b, "an operand spans more than two registers");
	return 0;
}

static int check_destination(const struct xp_eu_builder *b)
{
	const struct xp_inst *inst = b->inst;
	const struct xp_operand *dst = &inst->dst;
	bool raw_move = inst->op == XP_OP_MOV && xp_type_bytes(inst->src[0].type) == 1;

	if (dst->kind == XP_OPERAND_REGISTER &&
	    (dst->file == XP_FILE_CE || dst->file == XP_FILE_IP ||
	     (dst->file == XP_FILE_TIME && dst->offset_bytes != PAUSE_COUNTER_AT)))
		return xp_eu_refuse(b, "%s cannot be written", xp_file_name(dst->file));
	if (!xp_eu_is_null(dst) && xp_type_bytes(dst->type) == 1 && inst->exec_size > 1 &&
	    xp_eu_extent_bytes(dst, 2) == 2 && !raw_move)
		return xp_eu_refuse(b, "only a move of bytes may write packed bytes");
	return check_operand(b, dst);
}

int xp_eu_check_operands(const struct xp_eu_builder *b)
{
	const struct xp_inst *inst = b->inst;
	int err = inst->src_count ? check_destination(b)
				  : xp_eu_refuse(b, "the instruction is not supported");

	for (unsigned int i = 0; i < inst->src_count && !err; i++) {
		err = check_operand(b, &inst->src[i]);
		if (!err && !xp_eu_is_null(&inst->src[i]) &&
		    xp_type_is_float(inst->src[i].type) != xp_type_is_float(inst->src[0].type))
			err = xp_eu_refuse(b, "it mixes integer and floating-point sources");
	}
	return err;
}
