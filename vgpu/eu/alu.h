/* SPDX-License-Identifier: MIT */
/*
 * Arithmetic and logic. The sources are converted to one type that is wide enough for the result
 * to be what the hardware's wider intermediate gives; the result is converted to the destination's.
 */
#pragma once

#include "vgpu/eu/translate.h"

enum xp_eu_trait {
	HAS_64 = 1 << 0,     /* the operation after `integer` is its 64-bit form */
	HAS_DOUBLE = 1 << 1, /* the one after `real` is its :df form */
	LOGIC = 1 << 2,	     /* the negation of a source inverts it */
	EXACT = 1 << 3,	     /* it needs the sources' values, not only their low bits */
	WIDE = 1 << 4,	     /* it always works in 64 bits */
	SIGNS = 1 << 5,	     /* the operation after `integer` is its unsigned form */
};

struct xp_eu_alu;
typedef int xp_eu_alu_function(struct xp_eu_alu *alu);

struct xp_eu_form {
	xp_eu_alu_function *translate;
	enum xp_eu_operation_id integer, real;
	unsigned int traits;
};

struct xp_eu_alu {
	struct xp_eu_builder *b;
	const struct xp_inst *inst;
	const struct xp_eu_form *form;
	enum xp_type type; /* that it computes in */
	bool wide;
	struct xp_eu_value src[3];
};

enum xp_type xp_eu_choose_type(const struct xp_inst *inst, unsigned int traits);

/* With the modifiers applied. */
struct xp_eu_value xp_eu_read_source(const struct xp_eu_alu *alu, unsigned int index,
				     enum xp_type type);
void xp_eu_read_sources(struct xp_eu_alu *alu);

/* By the instruction's condition. These give each lane a dword of ones or of zeros. */
struct xp_eu_value xp_eu_compare(const struct xp_eu_alu *alu, struct xp_eu_value x,
				 struct xp_eu_value y);
struct xp_eu_value xp_eu_compare_with_zero(const struct xp_eu_alu *alu, struct xp_eu_value value);
void xp_eu_set_flags(const struct xp_eu_alu *alu, struct xp_eu_value tests);

/* The ends of an instruction: run the form's operation on `src`, convert the result, store it. */
int xp_eu_operate(const struct xp_eu_alu *alu, uint32_t parameter);
int xp_eu_finish(const struct xp_eu_alu *alu, struct xp_eu_value result);
int xp_eu_store(const struct xp_eu_alu *alu, struct xp_eu_value result);

#define xp_eu_refuse_types(alu) xp_eu_refuse((alu)->b, "the instruction does not take these types")

static inline bool xp_eu_is_64(enum xp_type type)
{
	return xp_type_bytes(type) == 8;
}

static inline bool xp_eu_has_modifier(const struct xp_operand *operand)
{
	return operand->negate || operand->absolute;
}

/* The implied accumulator starts where the destination does within its register. */
static inline struct xp_eu_value xp_eu_accumulator(const struct xp_eu_alu *alu, enum xp_type type)
{
	return xp_eu_vector(type, XP_SPACE_ACC + alu->inst->dst.offset_bytes);
}
