/* SPDX-License-Identifier: MIT */
/*
 * The compiler splits an instruction that would span more than two registers. The host has no such
 * limit, and runs the whole in little more time than a half.
 */
#include "vgpu/eu/translate.h"

static bool same_control(const struct xp_inst *a, const struct xp_inst *b)
{
	return a->op == b->op && a->math == b->math && a->exec_size == b->exec_size &&
	       a->no_mask == b->no_mask && a->saturate == b->saturate &&
	       a->predicate == b->predicate && a->predicate_inverse == b->predicate_inverse &&
	       a->condition == b->condition && a->flag == b->flag;
}

/* Whether each lane's result depends on its own operands alone. */
static bool is_lanewise(const struct xp_inst *inst)
{
	const uint64_t with_accumulator = 1ULL << XP_OP_ADDC | 1ULL << XP_OP_SUBB |
					  1ULL << XP_OP_MAC | 1ULL << XP_OP_MACH |
					  1ULL << XP_OP_MACL;

	return inst->op >= XP_OP_MOV && inst->op < XP_OP_SEND && inst->op != XP_OP_DPAS &&
	       !(with_accumulator >> inst->op & 1) && !(inst->options & XP_OPTION_ACC_WRITE) &&
	       inst->predicate <= XP_PREDICATE_LANE;
}

static bool continues(const struct xp_platform *platform, const struct xp_operand *a,
		      const struct xp_operand *b, unsigned int lanes)
{
	if (a->kind != b->kind || a->type != b->type || a->negate != b->negate ||
	    a->absolute != b->absolute || a->file != b->file)
		return false;
	if (a->kind == XP_OPERAND_IMMEDIATE)
		return a->immediate == b->immediate && a->type < XP_TYPE_UV;
	if (xp_eu_is_null(a))
		return true;

	int stride = xp_eu_stride(a, lanes);

	return (a->file == XP_FILE_GRF || (a->file == XP_FILE_ACC && xp_type_is_float(a->type))) &&
	       stride >= 0 && stride == xp_eu_stride(b, lanes) &&
	       xp_eu_place(platform, b) ==
		       xp_eu_place(platform, a) + (int)(lanes * stride * xp_type_bytes(a->type));
}

static bool feeds(const struct xp_platform *platform, const struct xp_operand *dst,
		  const struct xp_operand *src, unsigned int lanes)
{
	if (xp_eu_is_null(dst) || xp_eu_is_null(src) || src->kind != XP_OPERAND_REGISTER)
		return false;

	unsigned int written = xp_eu_place(platform, dst), read = xp_eu_place(platform, src);

	return written < read + xp_eu_extent_bytes(src, lanes) &&
	       read < written + xp_eu_extent_bytes(dst, lanes);
}

static void straighten(struct xp_operand *operand, unsigned int lanes)
{
	operand->vstride = xp_eu_stride(operand, lanes);
	operand->width = 1;
	operand->hstride = 0;
}

bool xp_eu_fuse(const struct xp_platform *platform, const struct xp_inst *first,
		const struct xp_inst *second, struct xp_inst *out)
{
	unsigned int lanes = first->exec_size;

	if (lanes < 8 || second->first_channel != first->first_channel + lanes ||
	    second->first_channel + lanes > XP_EU_MAX_LANES || !same_control(first, second) ||
	    !is_lanewise(first) || !is_lanewise(second) ||
	    !continues(platform, &first->dst, &second->dst, lanes))
		return false;
	for (unsigned int i = 0; i < first->src_count; i++)
		if (!continues(platform, &first->src[i], &second->src[i], lanes) ||
		    feeds(platform, &first->dst, &second->src[i], lanes))
			return false;
	*out = *first;
	out->exec_size = 2 * lanes;
	straighten(&out->dst, lanes);
	for (unsigned int i = 0; i < first->src_count; i++)
		straighten(&out->src[i], lanes);
	return true;
}
