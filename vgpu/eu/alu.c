/* SPDX-License-Identifier: MIT */
/* What all opcodes share: types, modifiers, conditions and the destination. */
#include "vgpu/eu/alu.h"

static bool sign_bit(const struct xp_operand *operand)
{
	return operand->kind != XP_OPERAND_IMMEDIATE || operand->type >= XP_TYPE_UV ||
	       operand->immediate >> (xp_type_bits(operand->type) - 1) & 1;
}

static enum xp_type choose_integer_type(const struct xp_inst *inst, unsigned int traits)
{
	bool negative = false, large = false,
	     wide = xp_eu_is_64(inst->dst.type) || inst->saturate || traits & WIDE;
	bool exact = traits & EXACT || xp_type_is_float(inst->dst.type);

	for (const struct xp_operand *src = inst->src; src < inst->src + inst->src_count; src++) {
		if (src->type == XP_TYPE_UQ && !(traits & WIDE))
			return XP_TYPE_UQ;
		negative |= src->negate || (xp_type_is_signed(src->type) && sign_bit(src));
		large |= src->type == XP_TYPE_UD && sign_bit(src);
		wide |= xp_eu_is_64(src->type) ||
			(exact && xp_eu_has_modifier(src) && xp_type_bytes(src->type) == 4);
	}
	if (wide || (exact && negative && large))
		return negative || inst->op != XP_OP_MUL ? XP_TYPE_Q : XP_TYPE_UQ;
	return large ? XP_TYPE_UD : XP_TYPE_D;
}

enum xp_type xp_eu_choose_type(const struct xp_inst *inst, unsigned int traits)
{
	/* In :f, a fused operation on halves would be rounded twice. */
	bool wide = inst->op == XP_OP_MAD && inst->dst.type == XP_TYPE_HF;

	if (!xp_type_is_float(inst->src[0].type))
		return choose_integer_type(inst, traits);
	for (unsigned int i = 0; i < inst->src_count; i++)
		wide |= inst->src[i].type == XP_TYPE_DF;
	return wide ? XP_TYPE_DF : XP_TYPE_F;
}

static struct xp_eu_value modify(const struct xp_eu_alu *alu, const struct xp_operand *operand,
				 struct xp_eu_value value)
{
	enum xp_type type = value.type;
	bool wide = xp_eu_is_64(type), real = xp_type_is_float(type);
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

struct xp_eu_value xp_eu_read_source(const struct xp_eu_alu *alu, unsigned int index,
				     enum xp_type type)
{
	const struct xp_operand *operand = &alu->inst->src[index];
	struct xp_eu_value value = xp_eu_flush(alu->b, xp_eu_read(alu->b, operand));

	return modify(alu, operand, xp_eu_convert(alu->b, value, type, false));
}

void xp_eu_read_sources(struct xp_eu_alu *alu)
{
	for (unsigned int i = 0; i < alu->inst->src_count; i++)
		if (!xp_eu_is_null(&alu->inst->src[i]))
			alu->src[i] = xp_eu_read_source(alu, i, alu->type);
}

struct xp_eu_value xp_eu_compare(const struct xp_eu_alu *alu, struct xp_eu_value x,
				 struct xp_eu_value y)
{
	static const struct {
		enum xp_eu_operation_id first;
		bool swap;
	} tests[XP_CONDITION_COUNT] = {
		[XP_CONDITION_EQ] = { XP_EU_EQ_D, false },
		[XP_CONDITION_NE] = { XP_EU_NE_D, false },
		[XP_CONDITION_LT] = { XP_EU_LT_D, false },
		[XP_CONDITION_LE] = { XP_EU_LE_D, false },
		[XP_CONDITION_GT] = { XP_EU_LT_D, true },
		[XP_CONDITION_GE] = { XP_EU_LE_D, true },
		[XP_CONDITION_UN] = { XP_EU_UNORDERED_F - XP_EU_F, false },
	};
	enum xp_condition condition = alu->inst->condition;

	return xp_eu_emit(alu->b, tests[condition].first + xp_eu_domain_of(x.type), XP_TYPE_D,
			  tests[condition].swap ? y : x, tests[condition].swap ? x : y);
}

struct xp_eu_value xp_eu_compare_with_zero(const struct xp_eu_alu *alu, struct xp_eu_value value)
{
	if (xp_type_bytes(value.type) < 4)
		value = xp_eu_convert(alu->b, value,
				      xp_type_is_float(value.type) ? XP_TYPE_F : XP_TYPE_D, false);
	return xp_eu_compare(alu, value, xp_eu_constant(value.type, 0));
}

void xp_eu_set_flags(const struct xp_eu_alu *alu, struct xp_eu_value tests)
{
	struct xp_eu_step *step = xp_eu_add_step(alu->b, alu->b->kernel->level->set_flags);

	step->src[0] = tests.source;
	step->parameter = alu->inst->flag * 16 + alu->inst->first_channel;
}

/* The condition looks at the result as it is stored. */
int xp_eu_store(const struct xp_eu_alu *alu, struct xp_eu_value result)
{
	const struct xp_inst *inst = alu->inst;

	if (inst->condition && inst->op != XP_OP_SEL && inst->op != XP_OP_CSEL)
		xp_eu_set_flags(alu, xp_eu_compare_with_zero(alu, result));
	if (inst->options & XP_OPTION_ACC_WRITE && inst->op != XP_OP_MACH &&
	    inst->op != XP_OP_ADDC && inst->op != XP_OP_SUBB) {
		result = xp_eu_copy_value(alu->b, result);
		xp_eu_write_at(alu->b, xp_eu_accumulator(alu, result.type).source.at,
			       xp_eu_copy_value(alu->b, result));
	}
	xp_eu_write(alu->b, &inst->dst, result);
	return 0;
}

int xp_eu_finish(const struct xp_eu_alu *alu, struct xp_eu_value result)
{
	return xp_eu_store(alu,
			   xp_eu_flush(alu->b, xp_eu_convert(alu->b, result, alu->inst->dst.type,
							     alu->inst->saturate)));
}

int xp_eu_operate(const struct xp_eu_alu *alu, uint32_t parameter)
{
	const struct xp_eu_form *form = alu->form;
	bool real = xp_type_is_float(alu->type);
	enum xp_eu_operation_id operation = real ? form->real : form->integer;

	if (!operation || (alu->wide && !(form->traits & (real ? HAS_DOUBLE : HAS_64 | WIDE))))
		return xp_eu_refuse_types(alu);
	operation += alu->wide && form->traits & (real ? HAS_DOUBLE : HAS_64);
	operation += form->traits & SIGNS &&
		     !xp_type_is_signed(alu->inst->src[alu->inst->src_count - 1].type);
	return xp_eu_finish(alu, xp_eu_emit_with(alu->b, operation, parameter, alu->type,
						 alu->src[0], alu->src[1], alu->src[2]));
}
