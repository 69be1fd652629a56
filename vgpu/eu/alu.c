/* SPDX-License-Identifier: MIT */
/*
 * Arithmetic and logic. The sources are converted to one type that is wide enough for the result
 * to be what the hardware's wider intermediate gives; the result is converted to the destination's.
 */
#include "vgpu/eu/translate.h"

enum trait {
	HAS_64 = 1 << 0,     /* the operation after `integer` is its 64-bit form */
	HAS_DOUBLE = 1 << 1, /* the one after `real` is its :df form */
	LOGIC = 1 << 2,	     /* the negation of a source inverts it */
	EXACT = 1 << 3,	     /* it needs the sources' values, not only their low bits */
	WIDE = 1 << 4,	     /* it always works in 64 bits */
	SIGNS = 1 << 5,	     /* the operation after `integer` is its unsigned form */
};

struct alu;
typedef int alu_function(struct alu *alu);

struct form {
	alu_function *translate;
	enum xp_eu_operation_id integer, real;
	unsigned int traits;
};

struct alu {
	struct xp_eu_builder *b;
	const struct xp_inst *inst;
	const struct form *form;
	enum xp_type type; /* that it computes in */
	bool wide;
	struct xp_eu_value src[3];
};

static bool is_64(enum xp_type type)
{
	return xp_type_bytes(type) == 8;
}

static bool has_modifier(const struct xp_operand *operand)
{
	return operand->negate || operand->absolute;
}

static bool sign_bit(const struct xp_operand *operand)
{
	return operand->kind != XP_OPERAND_IMMEDIATE || operand->type >= XP_TYPE_UV ||
	       operand->immediate >> (xp_type_bits(operand->type) - 1) & 1;
}

static enum xp_type choose_integer_type(const struct xp_inst *inst, unsigned int traits)
{
	bool negative = false, large = false,
	     wide = is_64(inst->dst.type) || inst->saturate || traits & WIDE;
	bool exact = traits & EXACT || xp_type_is_float(inst->dst.type);

	for (const struct xp_operand *src = inst->src; src < inst->src + inst->src_count; src++) {
		if (src->type == XP_TYPE_UQ && !(traits & WIDE))
			return XP_TYPE_UQ;
		negative |= src->negate || (xp_type_is_signed(src->type) && sign_bit(src));
		large |= src->type == XP_TYPE_UD && sign_bit(src);
		wide |= is_64(src->type) ||
			(exact && has_modifier(src) && xp_type_bytes(src->type) == 4);
	}
	if (wide || (exact && negative && large))
		return negative || inst->op != XP_OP_MUL ? XP_TYPE_Q : XP_TYPE_UQ;
	return large ? XP_TYPE_UD : XP_TYPE_D;
}

static enum xp_type choose_type(const struct xp_inst *inst, unsigned int traits)
{
	/* In :f, a fused operation on halves would be rounded twice. */
	bool wide = inst->op == XP_OP_MAD && inst->dst.type == XP_TYPE_HF;

	if (!xp_type_is_float(inst->src[0].type))
		return choose_integer_type(inst, traits);
	for (unsigned int i = 0; i < inst->src_count; i++)
		wide |= inst->src[i].type == XP_TYPE_DF;
	return wide ? XP_TYPE_DF : XP_TYPE_F;
}

static struct xp_eu_value modify(const struct alu *alu, const struct xp_operand *operand,
				 struct xp_eu_value value)
{
	enum xp_type type = value.type;
	bool wide = is_64(type), real = xp_type_is_float(type);
	uint64_t sign = UINT64_C(1) << (xp_type_bits(type) - 1);

	if (operand->absolute && real)
		value = xp_eu_emit(alu->b, XP_EU_AND_32 + wide, type, value,
				   xp_eu_constant(type, ~sign));
	else if (operand->absolute && xp_type_is_signed(operand->type))
		value = xp_eu_emit(alu->b, XP_EU_ABSOLUTE_32 + wide, type, value);
	if (operand->negate && real)
		value = xp_eu_emit(alu->b, XP_EU_XOR_32 + wide, type, value,
				   xp_eu_constant(type, sign));
	else if (operand->negate)
		value = xp_eu_emit(
			alu->b, (alu->form->traits & LOGIC ? XP_EU_NOT_32 : XP_EU_NEGATE_32) + wide,
			type, value);
	return value;
}

static struct xp_eu_value read_source(const struct alu *alu, unsigned int index, enum xp_type type)
{
	const struct xp_operand *operand = &alu->inst->src[index];
	struct xp_eu_value value = xp_eu_flush(alu->b, xp_eu_read(alu->b, operand));

	return modify(alu, operand, xp_eu_convert(alu->b, value, type, false));
}

static void read_sources(struct alu *alu)
{
	for (unsigned int i = 0; i < alu->inst->src_count; i++)
		if (!xp_eu_is_null(&alu->inst->src[i]))
			alu->src[i] = read_source(alu, i, alu->type);
}

/* Gives each lane a dword of ones or of zeros. */
static struct xp_eu_value compare(const struct alu *alu, struct xp_eu_value x, struct xp_eu_value y)
{
	static const struct {
		enum xp_eu_operation_id first;
		bool swap;
	} tests[XP_CONDITION_COUNT] = {
		[XP_CONDITION_EQ] = { XP_EU_EQ_D },
		[XP_CONDITION_NE] = { XP_EU_NE_D },
		[XP_CONDITION_LT] = { XP_EU_LT_D },
		[XP_CONDITION_LE] = { XP_EU_LE_D },
		[XP_CONDITION_GT] = { XP_EU_LT_D, true },
		[XP_CONDITION_GE] = { XP_EU_LE_D, true },
		[XP_CONDITION_UN] = { XP_EU_UNORDERED_F - XP_EU_F },
	};
	enum xp_condition condition = alu->inst->condition;

	return xp_eu_emit(alu->b, tests[condition].first + xp_eu_domain_of(x.type), XP_TYPE_D,
			  tests[condition].swap ? y : x, tests[condition].swap ? x : y);
}

static struct xp_eu_value compare_with_zero(const struct alu *alu, struct xp_eu_value value)
{
	if (xp_type_bytes(value.type) < 4)
		value = xp_eu_convert(alu->b, value,
				      xp_type_is_float(value.type) ? XP_TYPE_F : XP_TYPE_D, false);
	return compare(alu, value, xp_eu_constant(value.type, 0));
}

static void set_flags(const struct alu *alu, struct xp_eu_value tests)
{
	struct xp_eu_step *step = xp_eu_add_step(alu->b, alu->b->kernel->level->set_flags);

	step->src[0] = tests.source;
	step->parameter = alu->inst->flag * 16 + alu->inst->first_channel;
}

/* The implied accumulator starts where the destination does within its register. */
static struct xp_eu_value accumulator(const struct alu *alu, enum xp_type type)
{
	return xp_eu_vector(type, XP_SPACE_ACC + alu->inst->dst.offset_bytes);
}

static struct xp_eu_value upper_half(struct xp_eu_value accumulator)
{
	return xp_eu_vector(XP_TYPE_UD, accumulator.source.at - XP_SPACE_ACC + XP_EU_SPACE_HIGH);
}

static bool writes_wide_accumulator(const struct alu *alu)
{
	const struct xp_operand *dst = &alu->inst->dst;

	return dst->kind == XP_OPERAND_REGISTER && dst->file == XP_FILE_ACC && !dst->reg &&
	       (dst->type == XP_TYPE_D || dst->type == XP_TYPE_UD);
}

/* The condition looks at the result as it is stored. */
static int store(const struct alu *alu, struct xp_eu_value result)
{
	const struct xp_inst *inst = alu->inst;

	if (inst->condition && inst->op != XP_OP_SEL && inst->op != XP_OP_CSEL)
		set_flags(alu, compare_with_zero(alu, result));
	if (inst->options & XP_OPTION_ACC_WRITE && inst->op != XP_OP_MACH &&
	    inst->op != XP_OP_ADDC && inst->op != XP_OP_SUBB) {
		result = xp_eu_copy_value(alu->b, result);
		xp_eu_write_at(alu->b, accumulator(alu, result.type).source.at,
			       xp_eu_copy_value(alu->b, result));
	}
	xp_eu_write(alu->b, &inst->dst, result);
	return 0;
}

static int finish(const struct alu *alu, struct xp_eu_value result)
{
	return store(alu, xp_eu_flush(alu->b, xp_eu_convert(alu->b, result, alu->inst->dst.type,
							    alu->inst->saturate)));
}

static int operate(const struct alu *alu, uint32_t parameter)
{
	const struct form *form = alu->form;
	bool real = xp_type_is_float(alu->type);
	enum xp_eu_operation_id operation = real ? form->real : form->integer;

	if (!operation || (alu->wide && !(form->traits & (real ? HAS_DOUBLE : HAS_64 | WIDE))))
		return xp_eu_refuse(alu->b, "the instruction does not take these types");
	operation += alu->wide && form->traits & (real ? HAS_DOUBLE : HAS_64);
	operation += form->traits & SIGNS &&
		     !xp_type_is_signed(alu->inst->src[alu->inst->src_count - 1].type);
	return finish(alu, xp_eu_emit_with(alu->b, operation, parameter, alu->type, alu->src[0],
					   alu->src[1], alu->src[2]));
}

static int translate_plain(struct alu *alu)
{
	read_sources(alu);
	return operate(alu, alu->inst->op == XP_OP_BFN ? alu->inst->truth_table : 0);
}

/* Whether source `index` can go to the destination bit for bit. */
static bool is_raw(const struct xp_inst *inst, unsigned int index)
{
	return inst->src[index].type == inst->dst.type && !has_modifier(&inst->src[index]) &&
	       !inst->saturate;
}

static int translate_move(struct alu *alu)
{
	const struct xp_inst *inst = alu->inst;

	/* Saving an accumulator and putting it back loses its upper half. */
	if (writes_wide_accumulator(alu))
		xp_eu_write_at(alu->b, upper_half(accumulator(alu, XP_TYPE_UD)).source.at,
			       xp_eu_constant(XP_TYPE_UD, 0));
	if (is_raw(inst, 0))
		return store(alu, xp_eu_read(alu->b, &inst->src[0]));
	if (has_modifier(&inst->src[0]))
		return finish(alu, read_source(alu, 0, alu->type));
	return finish(alu, xp_eu_flush(alu->b, xp_eu_read(alu->b, &inst->src[0])));
}

static int translate_select(struct alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	bool takes_less = inst->condition == XP_CONDITION_LT || inst->condition == XP_CONDITION_LE;

	if (inst->predicate && is_raw(inst, 0) && is_raw(inst, 1)) {
		enum xp_type bits = xp_eu_integer_type(xp_type_bytes(inst->dst.type), false),
			     wide = is_64(bits) ? bits : XP_TYPE_UD;

		for (unsigned int i = 0; i < 2; i++)
			alu->src[i] = xp_eu_convert(
				alu->b, xp_eu_as(bits, xp_eu_read(alu->b, &inst->src[i])), wide,
				false);
		return store(alu, xp_eu_convert(alu->b,
						xp_eu_emit(alu->b, XP_EU_SELECT_32 + is_64(bits),
							   wide, alu->src[0], alu->src[1]),
						bits, false));
	}
	read_sources(alu);
	if (inst->predicate)
		return finish(alu, xp_eu_emit(alu->b, XP_EU_SELECT_32 + alu->wide, alu->type,
					      alu->src[0], alu->src[1]));
	if (!inst->condition)
		return finish(alu, alu->src[0]);
	if (!takes_less && inst->condition != XP_CONDITION_GE && inst->condition != XP_CONDITION_GT)
		return xp_eu_refuse(alu->b, "a select does not take this condition");
	return finish(alu, xp_eu_emit(alu->b,
				      (takes_less ? XP_EU_MIN_D : XP_EU_MAX_D) +
					      xp_eu_domain_of(alu->type),
				      alu->type, alu->src[0], alu->src[1]));
}

static int translate_conditional_select(struct alu *alu)
{
	read_sources(alu);
	return finish(alu,
		      xp_eu_emit(alu->b, XP_EU_CHOOSE_32 + alu->wide, alu->type,
				 compare_with_zero(alu, alu->src[2]), alu->src[0], alu->src[1]));
}

static int translate_compare(struct alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	struct xp_eu_value tests;

	read_sources(alu);
	tests = compare(alu, alu->src[0], alu->src[1]);
	/* cmpn is for minima and maxima, where a NaN in the second place must lose. */
	if (inst->op == XP_OP_CMPN && xp_type_is_float(alu->type))
		tests = xp_eu_emit(alu->b, XP_EU_CHOOSE_32, XP_TYPE_D,
				   xp_eu_emit(alu->b, XP_EU_UNORDERED_F + alu->wide, XP_TYPE_D,
					      alu->src[1], alu->src[1]),
				   xp_eu_constant(XP_TYPE_D, -(inst->condition != XP_CONDITION_NE)),
				   tests);
	set_flags(alu, tests);
	if (!xp_eu_is_null(&inst->dst))
		xp_eu_write(alu->b, &inst->dst,
			    xp_eu_convert(alu->b, tests,
					  xp_eu_integer_type(xp_type_bytes(inst->dst.type), true),
					  false));
	return 0;
}

/* The opcode, not the type of src0, decides what comes in from the left. */
static int translate_shift(struct alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	enum xp_type from = inst->src[0].type;
	bool is_signed = inst->op == XP_OP_SHL ? xp_type_is_signed(from) : inst->op == XP_OP_ASR;
	struct xp_eu_value value =
		read_source(alu, 0, xp_eu_integer_type(MAX(xp_type_bytes(from), 4), is_signed));

	if (xp_type_is_float(from))
		return xp_eu_refuse(alu->b, "the instruction does not take these types");
	alu->wide = is_64(from) || is_64(inst->dst.type) || inst->saturate;
	alu->type = xp_eu_integer_type(alu->wide ? 8 : 4, is_signed);
	alu->src[0] = xp_eu_convert(alu->b, value, alu->type, false);
	alu->src[1] = read_source(alu, 1, alu->type);
	if (alu->wide && !is_64(from) && !is_64(inst->dst.type))
		alu->src[1] = xp_eu_emit(alu->b, XP_EU_AND_64, alu->type, alu->src[1],
					 xp_eu_constant(alu->type, 31));
	return operate(alu, 0);
}

static int translate_rotate(struct alu *alu)
{
	read_sources(alu);
	/* A word turns as a dword that holds it twice. */
	if (xp_type_bytes(alu->inst->src[0].type) == 2 && !alu->wide)
		alu->src[0] =
			xp_eu_emit_with(alu->b, XP_EU_PUT_16_IN_32, 16, alu->type, alu->src[0],
					xp_eu_convert(alu->b, alu->src[0], XP_TYPE_UW, false));
	return operate(alu, 0);
}

static int translate_add(struct alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	bool sums_64_bits = is_64(inst->src[0].type) || is_64(inst->src[1].type);

	if (!inst->saturate || !sums_64_bits || xp_type_is_float(alu->type))
		return translate_plain(alu);
	if (has_modifier(&inst->src[0]) || has_modifier(&inst->src[1]))
		return xp_eu_refuse(alu->b,
				    "a saturating 64-bit sum of modified sources is not supported");
	read_sources(alu);
	return finish(alu, xp_eu_emit(alu->b, XP_EU_ADD_SATURATED_Q + (alu->type == XP_TYPE_UQ),
				      alu->type, alu->src[0], alu->src[1]));
}

static int translate_carry(struct alu *alu)
{
	struct xp_eu_value carry;

	if (alu->type != XP_TYPE_D && alu->type != XP_TYPE_UD)
		return xp_eu_refuse(alu->b, "the instruction does not take these types");
	read_sources(alu);
	carry = xp_eu_emit(alu->b, alu->inst->op == XP_OP_ADDC ? XP_EU_CARRY : XP_EU_BORROW,
			   XP_TYPE_UD, alu->src[0], alu->src[1]);

	int err = operate(alu, 0);

	xp_eu_write_at(alu->b, accumulator(alu, XP_TYPE_UD).source.at, carry);
	return err;
}

static uint32_t signs_of(const struct xp_operand *x, const struct xp_operand *y)
{
	return xp_type_is_signed(x->type) | xp_type_is_signed(y->type) << 1;
}

static int translate_multiply(struct alu *alu)
{
	read_sources(alu);
	if (writes_wide_accumulator(alu) && !alu->wide)
		xp_eu_write_at(alu->b, upper_half(accumulator(alu, XP_TYPE_UD)).source.at,
			       xp_eu_emit_with(alu->b, XP_EU_MUL_HIGH,
					       signs_of(&alu->inst->src[0], &alu->inst->src[1]),
					       XP_TYPE_UD, alu->src[0], alu->src[1]));
	return operate(alu, 0);
}

/*
 * Finishes the 32 by 32 bit product that a mul to the accumulator began. Before macl came, with the
 * 64-bit integers, a mach that did not write the accumulator gave the lower half.
 */
static int translate_product(struct alu *alu)
{
	const struct xp_inst *inst = alu->inst;
	struct xp_eu_builder *b = alu->b;
	struct xp_eu_value sum = accumulator(alu, XP_TYPE_UD), low, high;

	if (alu->type != XP_TYPE_D && alu->type != XP_TYPE_UD)
		return xp_eu_refuse(b, "the instruction does not take these types");
	read_sources(alu);
	low = xp_eu_emit(b, XP_EU_MAC_LOW, alu->type, sum, alu->src[0], alu->src[1]);
	if (inst->op == XP_OP_MACL ||
	    (!(inst->options & XP_OPTION_ACC_WRITE) && !xp_platform_has(b->platform, XP_CAP_INT64)))
		return finish(alu, low);
	high = xp_eu_emit_with(b, XP_EU_MAC_HIGH, signs_of(&inst->src[0], &inst->src[1]), alu->type,
			       sum, alu->src[0], alu->src[1]);
	high = xp_eu_emit(b, XP_EU_ADD_32, alu->type, high, upper_half(sum));
	xp_eu_write_at(b, sum.source.at, low);
	xp_eu_write_at(b, upper_half(sum).source.at, high);
	return finish(alu, high);
}

static int translate_accumulate(struct alu *alu)
{
	alu->src[0] =
		xp_eu_convert(alu->b, accumulator(alu, alu->inst->dst.type), alu->type, false);
	alu->src[1] = read_source(alu, 0, alu->type);
	alu->src[2] = read_source(alu, 1, alu->type);
	return operate(alu, 0);
}

static int translate_dot_product(struct alu *alu)
{
	struct xp_eu_value x = read_source(alu, 1, XP_TYPE_UD), y = read_source(alu, 2, XP_TYPE_UD);

	alu->src[0] = read_source(alu, 0, alu->type);
	alu->src[1] =
		xp_eu_emit_with(alu->b, XP_EU_DOT_BYTES,
				signs_of(&alu->inst->src[1], &alu->inst->src[2]), XP_TYPE_D, x, y);
	alu->src[1] = xp_eu_convert(alu->b, alu->src[1], alu->type, false);
	return operate(alu, 0);
}

/* The parameter is what a division by zero gives. */
static int translate_division(struct alu *alu)
{
	if (is_64(alu->inst->src[0].type) || is_64(alu->inst->src[1].type))
		return xp_eu_refuse(alu->b, "the instruction does not take these types");
	read_sources(alu);
	return operate(alu, xp_type_is_signed(alu->inst->src[0].type) ? INT32_MAX : UINT32_MAX);
}

/* Gives the seed of a division or square root that madm refines, or the result and the flag. */
static int translate_seed(struct alu *alu)
{
	struct xp_eu_builder *b = alu->b;
	bool divides = alu->inst->math == XP_MATH_INVM;
	struct xp_eu_value x, y, done, result, seed;

	if (!xp_type_is_float(alu->type))
		return xp_eu_refuse(b, "the instruction does not take these types");
	read_sources(alu);
	x = alu->src[0];
	y = alu->src[divides];
	done = xp_eu_emit_with(b, XP_EU_EARLY_OUT_F + alu->wide, divides, XP_TYPE_D, x, y);
	result = xp_eu_emit(b, (divides ? XP_EU_DIV_F : XP_EU_SQT_F) + alu->wide, alu->type, x, y);
	seed = xp_eu_emit(b, (divides ? XP_EU_INV_F : XP_EU_RSQT_F) + alu->wide, alu->type, y);
	result = xp_eu_flush(
		b, xp_eu_emit(b, XP_EU_CHOOSE_32 + alu->wide, alu->type, done, result, seed));
	xp_eu_write(b, &alu->inst->dst, xp_eu_convert(b, result, alu->inst->dst.type, false));
	if (alu->inst->condition)
		set_flags(alu, done);
	return 0;
}

static const struct form forms[XP_OP_COUNT] = {
	[XP_OP_MOV] = { translate_move },
	[XP_OP_MOVI] = { translate_move },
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
	[XP_OP_MACH] = { translate_product },
	[XP_OP_MACL] = { translate_product },
	[XP_OP_MAD] = { translate_plain, XP_EU_MAD_32, XP_EU_MAD_F, HAS_64 | HAS_DOUBLE },
	[XP_OP_MADM] = { translate_plain, 0, XP_EU_MAD_F, HAS_DOUBLE },
	[XP_OP_DP4A] = { translate_dot_product, XP_EU_ADD_32, 0, HAS_64 },
	[XP_OP_FRC] = { translate_plain, 0, XP_EU_FRC, 0 },
	[XP_OP_RNDD] = { translate_plain, 0, XP_EU_RNDD_F, HAS_DOUBLE },
	[XP_OP_RNDE] = { translate_plain, 0, XP_EU_RNDE_F, HAS_DOUBLE },
	[XP_OP_RNDU] = { translate_plain, 0, XP_EU_RNDU_F, HAS_DOUBLE },
	[XP_OP_RNDZ] = { translate_plain, 0, XP_EU_RNDZ_F, HAS_DOUBLE },
};

static const struct form math_forms[XP_MATH_COUNT] = {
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
	[XP_MATH_INVM] = { translate_seed },
	[XP_MATH_RSQTM] = { translate_seed },
};

static bool takes_condition(const struct alu *alu)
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
	struct alu alu = { .b = b,
			   .inst = inst,
			   .form = inst->op == XP_OP_MATH ? &math_forms[inst->math]
							  : &forms[inst->op] };

	if (!alu.form->translate)
		return xp_eu_refuse(b, "the instruction is not supported");
	alu.type = choose_type(inst, alu.form->traits);
	alu.wide = is_64(alu.type);
	if (!takes_condition(&alu))
		return xp_eu_refuse(b, "the instruction does not take this condition");
	return alu.form->translate(&alu);
}
