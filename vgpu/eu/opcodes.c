/* SPDX-License-Identifier: MIT */
/* What each opcode of arithmetic and logic does. */
#include "vgpu/eu/alu.h"

static struct xp_eu_value upper_half(struct xp_eu_value accumulator)
{
	return xp_eu_vector(XP_TYPE_UD, accumulator.source.at - XP_SPACE_ACC + XP_EU_SPACE_HIGH);
}

static bool writes_wide_accumulator(const struct xp_eu_alu *alu)
{
	const struct xp_operand *dst = &alu->inst->dst;

	return dst->kind == XP_OPERAND_REGISTER && dst->file == XP_FILE_ACC && !dst->reg &&
	       (dst->type == XP_TYPE_D || dst->type == XP_TYPE_UD);
}

static int translate_plain(struct xp_eu_alu *alu)
{
	xp_eu_read_sources(alu);
	return xp_eu_operate(alu, alu->inst->op == XP_OP_BFN ? alu->inst->truth_table : 0);
}

/* Whether source `index` can go to the destination bit for bit. */
static bool is_raw(const struct xp_inst *inst, unsigned int index)
{
	return inst->src[index].type == inst->dst.type && !xp_eu_has_modifier(&inst->src[index]) &&
	       !inst->saturate;
}

static int translate_move(struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;

	/* Saving an accumulator and putting it back loses its upper half. */
	if (writes_wide_accumulator(alu))
		xp_eu_write_at(alu->b, upper_half(xp_eu_accumulator(alu, XP_TYPE_UD)).source.at,
			       xp_eu_constant(XP_TYPE_UD, 0));
	if (is_raw(inst, 0))
		return xp_eu_store(alu, xp_eu_read(alu->b, &inst->src[0]));
	if (xp_eu_has_modifier(&inst->src[0]))
		return xp_eu_finish(alu, xp_eu_read_source(alu, 0, alu->type));
	return xp_eu_finish(alu, xp_eu_flush(alu->b, xp_eu_read(alu->b, &inst->src[0])));
}

static int translate_select(struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	bool takes_less = inst->condition == XP_CONDITION_LT || inst->condition == XP_CONDITION_LE;

	if (inst->predicate && is_raw(inst, 0) && is_raw(inst, 1)) {
		enum xp_type bits = xp_eu_integer_type(xp_type_bytes(inst->dst.type), false),
			     wide = xp_eu_is_64(bits) ? bits : XP_TYPE_UD;

		for (unsigned int i = 0; i < 2; i++)
			alu->src[i] = xp_eu_convert(
				alu->b, xp_eu_as(bits, xp_eu_read(alu->b, &inst->src[i])), wide,
				false);
		return xp_eu_store(
			alu, xp_eu_convert(alu->b,
					   xp_eu_emit(alu->b, XP_EU_SELECT_32 + xp_eu_is_64(bits),
						      wide, alu->src[0], alu->src[1]),
					   bits, false));
	}
	xp_eu_read_sources(alu);
	if (inst->predicate)
		return xp_eu_finish(alu, xp_eu_emit(alu->b, XP_EU_SELECT_32 + alu->wide, alu->type,
						    alu->src[0], alu->src[1]));
	if (!inst->condition)
		return xp_eu_finish(alu, alu->src[0]);
	if (!takes_less && inst->condition != XP_CONDITION_GE && inst->condition != XP_CONDITION_GT)
		return xp_eu_refuse(alu->b, "a select does not take this condition");
	return xp_eu_finish(alu, xp_eu_emit(alu->b,
					    (takes_less ? XP_EU_MIN_D : XP_EU_MAX_D) +
						    xp_eu_domain_of(alu->type),
					    alu->type, alu->src[0], alu->src[1]));
}

static int translate_conditional_select(struct xp_eu_alu *alu)
{
	xp_eu_read_sources(alu);
	return xp_eu_finish(alu, xp_eu_emit(alu->b, XP_EU_CHOOSE_32 + alu->wide, alu->type,
					    xp_eu_compare_with_zero(alu, alu->src[2]), alu->src[0],
					    alu->src[1]));
}

static int translate_compare(struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	struct xp_eu_value tests;

	xp_eu_read_sources(alu);
	tests = xp_eu_compare(alu, alu->src[0], alu->src[1]);
	/* cmpn is for minima and maxima, where a NaN in the second place must lose. */
	if (inst->op == XP_OP_CMPN && xp_type_is_float(alu->type))
		tests = xp_eu_emit(alu->b, XP_EU_CHOOSE_32, XP_TYPE_D,
				   xp_eu_emit(alu->b, XP_EU_UNORDERED_F + alu->wide, XP_TYPE_D,
					      alu->src[1], alu->src[1]),
				   xp_eu_constant(XP_TYPE_D, -(inst->condition != XP_CONDITION_NE)),
				   tests);
	xp_eu_set_flags(alu, tests);
	if (!xp_eu_is_null(&inst->dst))
		xp_eu_write(alu->b, &inst->dst,
			    xp_eu_convert(alu->b, tests,
					  xp_eu_integer_type(xp_type_bytes(inst->dst.type), true),
					  false));
	return 0;
}

/* The opcode, not the type of src0, decides what comes in from the left. */
static int translate_shift(struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	enum xp_type from = inst->src[0].type;
	bool is_signed = inst->op == XP_OP_SHL ? xp_type_is_signed(from) : inst->op == XP_OP_ASR;
	struct xp_eu_value value = xp_eu_read_source(
		alu, 0, xp_eu_integer_type(MAX(xp_type_bytes(from), 4), is_signed));

	if (xp_type_is_float(from))
		return xp_eu_refuse_types(alu);
	alu->wide = xp_eu_is_64(from) || xp_eu_is_64(inst->dst.type) || inst->saturate;
	alu->type = xp_eu_integer_type(alu->wide ? 8 : 4, is_signed);
	alu->src[0] = xp_eu_convert(alu->b, value, alu->type, false);
	alu->src[1] = xp_eu_read_source(alu, 1, alu->type);
	if (alu->wide && !xp_eu_is_64(from) && !xp_eu_is_64(inst->dst.type))
		alu->src[1] = xp_eu_emit(alu->b, XP_EU_AND_64, alu->type, alu->src[1],
					 xp_eu_constant(alu->type, 31));
	return xp_eu_operate(alu, 0);
}

static int translate_rotate(struct xp_eu_alu *alu)
{
	xp_eu_read_sources(alu);
	/* A word turns as a dword that holds it twice. */
	if (xp_type_bytes(alu->inst->src[0].type) == 2 && !alu->wide)
		alu->src[0] =
			xp_eu_emit_with(alu->b, XP_EU_PUT_16_IN_32, 16, alu->type, alu->src[0],
					xp_eu_convert(alu->b, alu->src[0], XP_TYPE_UW, false));
	return xp_eu_operate(alu, 0);
}

static int translate_add(struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	bool sums_64_bits = xp_eu_is_64(inst->src[0].type) || xp_eu_is_64(inst->src[1].type);

	if (!inst->saturate || !sums_64_bits || xp_type_is_float(alu->type))
		return translate_plain(alu);
	if (xp_eu_has_modifier(&inst->src[0]) || xp_eu_has_modifier(&inst->src[1]))
		return xp_eu_refuse(alu->b,
				    "a saturating 64-bit sum of modified sources is not supported");
	xp_eu_read_sources(alu);
	return xp_eu_finish(alu,
			    xp_eu_emit(alu->b, XP_EU_ADD_SATURATED_Q + (alu->type == XP_TYPE_UQ),
				       alu->type, alu->src[0], alu->src[1]));
}

static int translate_carry(struct xp_eu_alu *alu)
{
	struct xp_eu_value carry;

	if (alu->type != XP_TYPE_D && alu->type != XP_TYPE_UD)
		return xp_eu_refuse_types(alu);
	xp_eu_read_sources(alu);
	carry = xp_eu_emit(alu->b, alu->inst->op == XP_OP_ADDC ? XP_EU_CARRY : XP_EU_BORROW,
			   XP_TYPE_UD, alu->src[0], alu->src[1]);

	int err = xp_eu_operate(alu, 0);

	xp_eu_write_at(alu->b, xp_eu_accumulator(alu, XP_TYPE_UD).source.at, carry);
	return err;
}

static uint32_t signs_of(const struct xp_operand *x, const struct xp_operand *y)
{
	return xp_type_is_signed(x->type) | xp_type_is_signed(y->type) << 1;
}

static int translate_multiply(struct xp_eu_alu *alu)
{
	xp_eu_read_sources(alu);
	if (writes_wide_accumulator(alu) && !alu->wide)
		xp_eu_write_at(alu->b, upper_half(xp_eu_accumulator(alu, XP_TYPE_UD)).source.at,
			       xp_eu_emit_with(alu->b, XP_EU_MUL_HIGH,
					       signs_of(&alu->inst->src[0], &alu->inst->src[1]),
					       XP_TYPE_UD, alu->src[0], alu->src[1]));
	return xp_eu_operate(alu, 0);
}

/*
 * Finishes the 32 by 32 bit product that a mul to the accumulator began. Before macl came, with the
 * 64-bit integers, a mach that did not write the accumulator gave the lower half.
 */
static int translate_product(struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	struct xp_eu_builder *b = alu->b;
	struct xp_eu_value sum = xp_eu_accumulator(alu, XP_TYPE_UD), low, high;

	if (alu->type != XP_TYPE_D && alu->type != XP_TYPE_UD)
		return xp_eu_refuse_types(alu);
	xp_eu_read_sources(alu);
	low = xp_eu_emit(b, XP_EU_MAC_LOW, alu->type, sum, alu->src[0], alu->src[1]);
	if (inst->op == XP_OP_MACL ||
	    (!(inst->options & XP_OPTION_ACC_WRITE) && !xp_platform_has(b->platform, XP_CAP_INT64)))
		return xp_eu_finish(alu, low);
	high = xp_eu_emit_with(b, XP_EU_MAC_HIGH, signs_of(&inst->src[0], &inst->src[1]), alu->type,
			       sum, alu->src[0], alu->src[1]);
	high = xp_eu_emit(b, XP_EU_ADD_32, alu->type, high, upper_half(sum));
	xp_eu_write_at(b, sum.source.at, low);
	xp_eu_write_at(b, upper_half(sum).source.at, high);
	return xp_eu_finish(alu, high);
}

static int translate_accumulate(struct xp_eu_alu *alu)
{
	alu->src[0] = xp_eu_convert(alu->b, xp_eu_accumulator(alu, alu->inst->dst.type), alu->type,
				    false);
	alu->src[1] = xp_eu_read_source(alu, 0, alu->type);
	alu->src[2] = xp_eu_read_source(alu, 1, alu->type);
	return xp_eu_operate(alu, 0);
}

static int translate_dot_product(struct xp_eu_alu *alu)
{
	struct xp_eu_value x = xp_eu_read_source(alu, 1, XP_TYPE_UD),
			   y = xp_eu_read_source(alu, 2, XP_TYPE_UD);

	alu->src[0] = xp_eu_read_source(alu, 0, alu->type);
	alu->src[1] =
		xp_eu_emit_with(alu->b, XP_EU_DOT_BYTES,
				signs_of(&alu->inst->src[1], &alu->inst->src[2]), XP_TYPE_D, x, y);
	alu->src[1] = xp_eu_convert(alu->b, alu->src[1], alu->type, false);
	return xp_eu_operate(alu, 0);
}

/* The parameter is what a division by zero gives. */
static int translate_division(struct xp_eu_alu *alu)
{
	if (xp_eu_is_64(alu->inst->src[0].type) || xp_eu_is_64(alu->inst->src[1].type))
		return xp_eu_refuse_types(alu);
	xp_eu_read_sources(alu);
	return xp_eu_operate(alu,
			     xp_type_is_signed(alu->inst->src[0].type) ? INT32_MAX : UINT32_MAX);
}

/* Gives the seed of a division or square root that madm refines, or the result and the flag. */
static int translate_seed(struct xp_eu_alu *alu)
{
	struct xp_eu_builder *b = alu->b;
	bool divides = alu->inst->math == XP_MATH_INVM;
	struct xp_eu_value x, y, done, result, seed;

	if (!xp_type_is_float(alu->type))
		return xp_eu_refuse_types(alu);
	xp_eu_read_sources(alu);
	x = alu->src[0];
	y = alu->src[divides];
	done = xp_eu_emit_with(b, XP_EU_EARLY_OUT_F + alu->wide, divides, XP_TYPE_D, x, y);
	result = xp_eu_emit(b, (divides ? XP_EU_DIV_F : XP_EU_SQT_F) + alu->wide, alu->type, x, y);
	seed = xp_eu_emit(b, (divides ? XP_EU_INV_F : XP_EU_RSQT_F) + alu->wide, alu->type, y);
	result = xp_eu_flush(
		b, xp_eu_emit(b, XP_EU_CHOOSE_32 + alu->wide, alu->type, done, result, seed));
	xp_eu_write(b, &alu->inst->dst, xp_eu_convert(b, result, alu->inst->dst.type, false));
	if (alu->inst->condition)
		xp_eu_set_flags(alu, done);
	return 0;
}

static const struct xp_eu_form forms[XP_OP_COUNT] = {
	[XP_OP_MOV] = { .translate = translate_move },
	[XP_OP_MOVI] = { .translate = translate_move },
	[XP_OP_SEL] = { translate_select, .traits = EXACT },
	[XP_OP_CSEL] = { translate_conditional_select, .traits = EXACT },
	[XP_OP_CMP] = { translate_compare, .traits = EXACT },
	[XP_OP_CMPN] = { translate_compare, .traits = EXACT },
	[XP_OP_NOT] = { translate_plain, XP_EU_NOT_32, 0, HAS_64 | LOGIC },
	[XP_OP_AND] = { translate_plain, XP_EU_AND_32, 0, HAS_64 | LOGIC },
	[XP_OP_OR] = { translate_plain, XP_EU_OR_32, 0, HAS_64 | LOGIC },
	[XP_OP_XOR] = { translate_plain, XP_EU_XOR_32, 0, HAS_64 | LOGIC },
	[XP_OP_BFN] = { translate_plain, XP_EU_BFN, 0, LOGIC },
	[XP_OP_SHL] = { translate_shift, XP_EU_SHL_32, 0, HAS_64 },
	[XP_OP_SHR] = { translate_shift, XP_EU_SHR_32, 0, HAS_64 },
	[XP_OP_ASR] = { translate_shift, XP_EU_ASR_32, 0, HAS_64 },
	[XP_OP_ROL] = { translate_rotate, XP_EU_ROL_32, 0, HAS_64 },
	[XP_OP_ROR] = { translate_rotate, XP_EU_ROR_32, 0, HAS_64 },
	[XP_OP_BFE] = { translate_plain, XP_EU_BFE_D, 0, SIGNS },
	[XP_OP_BFI1] = { translate_plain, XP_EU_BFI1, 0, 0 },
	[XP_OP_BFI2] = { translate_plain, XP_EU_BFI2, 0, 0 },
	[XP_OP_BFREV] = { translate_plain, XP_EU_BFREV, 0, 0 },
	[XP_OP_CBIT] = { translate_plain, XP_EU_CBIT, 0, 0 },
	[XP_OP_FBH] = { translate_plain, XP_EU_FBH_D, 0, SIGNS },
	[XP_OP_FBL] = { translate_plain, XP_EU_FBL, 0, 0 },
	[XP_OP_LZD] = { translate_plain, XP_EU_LZD, 0, 0 },
	[XP_OP_ADD] = { translate_add, XP_EU_ADD_32, XP_EU_ADD_F, HAS_64 | HAS_DOUBLE },
	[XP_OP_ADD3] = { translate_plain, XP_EU_ADD3_32, 0, HAS_64 },
	[XP_OP_ADDC] = { translate_carry, XP_EU_ADD_32, 0, 0 },
	[XP_OP_SUBB] = { translate_carry, XP_EU_SUB_32, 0, 0 },
	[XP_OP_AVG] = { translate_plain, XP_EU_AVERAGE, 0, WIDE },
	[XP_OP_MUL] = { translate_multiply, XP_EU_MUL_32, XP_EU_MUL_F, HAS_64 | HAS_DOUBLE },
	[XP_OP_MAC] = { translate_accumulate, XP_EU_MAD_32, XP_EU_MAD_F, HAS_64 | HAS_DOUBLE },
	[XP_OP_MACH] = { .translate = translate_product },
	[XP_OP_MACL] = { .translate = translate_product },
	[XP_OP_MAD] = { translate_plain, XP_EU_MAD_32, XP_EU_MAD_F, HAS_64 | HAS_DOUBLE },
	[XP_OP_MADM] = { translate_plain, 0, XP_EU_MAD_F, HAS_DOUBLE },
	[XP_OP_DP4A] = { translate_dot_product, XP_EU_ADD_32, 0, HAS_64 },
	[XP_OP_FRC] = { translate_plain, 0, XP_EU_FRC, 0 },
	[XP_OP_RNDD] = { translate_plain, 0, XP_EU_RNDD_F, HAS_DOUBLE },
	[XP_OP_RNDE] = { translate_plain, 0, XP_EU_RNDE_F, HAS_DOUBLE },
	[XP_OP_RNDU] = { translate_plain, 0, XP_EU_RNDU_F, HAS_DOUBLE },
	[XP_OP_RNDZ] = { translate_plain, 0, XP_EU_RNDZ_F, HAS_DOUBLE },
};

static const struct xp_eu_form math_forms[XP_MATH_COUNT] = {
	[XP_MATH_INV] = { translate_plain, 0, XP_EU_INV_F, HAS_DOUBLE },
	[XP_MATH_LOG] = { translate_plain, 0, XP_EU_LOG, 0 },
	[XP_MATH_EXP] = { translate_plain, 0, XP_EU_EXP, 0 },
	[XP_MATH_SQT] = { translate_plain, 0, XP_EU_SQT_F, HAS_DOUBLE },
	[XP_MATH_RSQT] = { translate_plain, 0, XP_EU_RSQT_F, HAS_DOUBLE },
	[XP_MATH_SIN] = { translate_plain, 0, XP_EU_SIN, 0 },
	[XP_MATH_COS] = { translate_plain, 0, XP_EU_COS, 0 },
	[XP_MATH_FDIV] = { translate_plain, 0, XP_EU_DIV_F, HAS_DOUBLE },
	[XP_MATH_POW] = { translate_plain, 0, XP_EU_POW, 0 },
	[XP_MATH_IQOT] = { translate_division, XP_EU_QUOTIENT, 0, WIDE },
	[XP_MATH_IREM] = { translate_division, XP_EU_REMAINDER, 0, WIDE },
	[XP_MATH_INVM] = { .translate = translate_seed },
	[XP_MATH_RSQTM] = { .translate = translate_seed },
};

static bool takes_condition(const struct xp_eu_alu *alu)
{
	const struct xp_inst *inst = alu->inst;

	if (inst->condition == XP_CONDITION_NONE)
		return inst->op != XP_OP_CMP && inst->op != XP_OP_CMPN && inst->op != XP_OP_CSEL;
	if (inst->condition == XP_CONDITION_UN)
		return xp_type_is_float(alu->type) &&
		       (inst->op == XP_OP_CMP || xp_type_is_float(inst->dst.type));
	if (inst->condition == XP_CONDITION_EO)
		return alu->form->translate == translate_seed;
	return inst->condition != XP_CONDITION_OV;
}

int xp_eu_translate_alu(struct xp_eu_builder *b)
{
	const struct xp_inst *inst = b->inst;
	struct xp_eu_alu alu = { .b = b,
				 .inst = inst,
				 .form = inst->op == XP_OP_MATH ? &math_forms[inst->math]
								: &forms[inst->op] };

	if (!alu.form->translate)
		return xp_eu_refuse(b, "the instruction is not supported");
	alu.type = xp_eu_choose_type(inst, alu.form->traits);
	alu.wide = xp_eu_is_64(alu.type);
	if (!takes_condition(&alu))
		return xp_eu_refuse(b, "the instruction does not take this condition");
	return alu.form->translate(&alu);
}
