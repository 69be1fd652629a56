/* SPDX-License-Identifier: MIT */
/*
 * Every operation on lanes, as X(name, sources, result type, type of a, type of b and c, value).
 * The value may also use `p`, the step's parameter, and `chosen`, the lane's predicate.
 * Sources of other types and shapes are first converted by steps of their own.
 */
#pragma once

#include "vgpu/eu/step.h"

/* The types that arithmetic is done in. An operation's six forms follow in this order. */
enum xp_eu_domain {
	XP_EU_D,
	XP_EU_UD,
	XP_EU_Q,
	XP_EU_UQ,
	XP_EU_F,
	XP_EU_DF,
	XP_EU_DOMAINS
};

/* clang-format off */
#define XP_EU_COMPARISON(X, name, test) \
	X(name##_D, 2, s32, s32, s32, -(test)) X(name##_UD, 2, s32, u32, u32, -(test)) \
	X(name##_Q, 2, s32, s64, s64, -(test)) X(name##_UQ, 2, s32, u64, u64, -(test)) \
	X(name##_F, 2, s32, f32, f32, -(test)) X(name##_DF, 2, s32, f64, f64, -(test))

/* Of floats, a NaN loses, and -0 is less than +0. */
#define XP_EU_EXTREME(X, name, beats, join) \
	X(name##_D, 2, s32, s32, s32, (beats) ? a : b) X(name##_UD, 2, u32, u32, u32, (beats) ? a : b) \
	X(name##_Q, 2, s64, s64, s64, (beats) ? a : b) X(name##_UQ, 2, u64, u64, u64, (beats) ? a : b) \
	X(name##_F, 2, u32, f32, f32, a == b ? BITS(a) join BITS(b) : BITS((beats) | isnan(b) ? a : b)) \
	X(name##_DF, 2, u64, f64, f64, a == b ? BITS(a) join BITS(b) : BITS((beats) | isnan(b) ? a : b))

#define XP_EU_INTEGER(X, name, sources, value) \
	X(name##_32, sources, u32, u32, u32, value) X(name##_64, sources, u64, u64, u64, value)

#define XP_EU_SIGNED(X, name, sources, value) \
	X(name##_32, sources, u32, s32, s32, value) X(name##_64, sources, u64, s64, s64, value)

#define XP_EU_REAL(X, name, sources, value) \
	X(name##_F, sources, f32, f32, f32, value) X(name##_DF, sources, f64, f64, f64, value)

#define XP_EU_MOVES(X) \
	X(MOVE_8, 1, u8, u8, u8, a) X(MOVE_16, 1, u16, u16, u16, a) XP_EU_INTEGER(X, MOVE, 1, a) \
	XP_EU_INTEGER(X, SELECT, 2, chosen ? a : b) \
	X(CHOOSE_32, 3, u32, s32, u32, a ? b : c) X(CHOOSE_64, 3, u64, s32, u64, a ? b : c) \
	/* An element out of, and into, a wider one: for narrowing, and for strided regions. */ \
	X(TAKE_8_OF_16, 1, u8, u16, u16, a >> p) X(TAKE_8_OF_32, 1, u8, u32, u32, a >> p) \
	X(TAKE_8_OF_64, 1, u8, u64, u64, a >> p) X(TAKE_16_OF_32, 1, u16, u32, u32, a >> p) \
	X(TAKE_16_OF_64, 1, u16, u64, u64, a >> p) X(TAKE_32_OF_64, 1, u32, u64, u64, a >> p) \
	X(PUT_8_IN_16, 2, u16, u16, u8, PUT(u32)) X(PUT_8_IN_32, 2, u32, u32, u8, PUT(u32)) \
	X(PUT_8_IN_64, 2, u64, u64, u8, PUT(u64)) X(PUT_16_IN_32, 2, u32, u32, u16, PUT(u32)) \
	X(PUT_16_IN_64, 2, u64, u64, u16, PUT(u64)) X(PUT_32_IN_64, 2, u64, u64, u32, PUT(u64))

/* From floats to integers: towards zero, to the nearest end of the range, and NaN to 0. */
#define XP_EU_CONVERSIONS(X) \
	X(B_TO_D, 1, s32, s8, s8, (s32)a) X(UB_TO_D, 1, s32, u8, u8, a) \
	X(W_TO_D, 1, s32, s16, s16, a) X(UW_TO_D, 1, s32, u16, u16, a) \
	X(D_TO_Q, 1, s64, s32, s32, a) X(UD_TO_Q, 1, s64, u32, u32, a) \
	X(D_TO_F, 1, f32, s32, s32, a) X(UD_TO_F, 1, f32, u32, u32, a) \
	X(Q_TO_F, 1, f32, s64, s64, a) X(UQ_TO_F, 1, f32, u64, u64, a) \
	X(D_TO_DF, 1, f64, s32, s32, a) X(UD_TO_DF, 1, f64, u32, u32, a) \
	X(Q_TO_DF, 1, f64, s64, s64, a) X(UQ_TO_DF, 1, f64, u64, u64, a) \
	X(F_TO_DF, 1, f64, f32, f32, a) X(DF_TO_F, 1, f32, f64, f64, a) \
	X(HF_TO_F, 1, f32, u16, u16, xp_eu_from_half(a)) X(DF_TO_HF, 1, u16, f64, f64, xp_eu_to_half(a)) \
	X(BF_TO_F, 1, u32, u16, u16, (u32)a << 16) X(F_TO_BF, 1, u16, u32, u32, xp_eu_to_bfloat(a)) \
	X(F_TO_D, 1, s32, f32, f32, a >= 0x1p31F ? INT32_MAX : a > -0x1p31F ? (s32)a : isnan(a) ? 0 : INT32_MIN) \
	X(F_TO_UD, 1, u32, f32, f32, a >= 0x1p32F ? UINT32_MAX : a > 0 ? (u32)a : 0) \
	X(DF_TO_Q, 1, s64, f64, f64, a >= 0x1p63 ? INT64_MAX : a > -0x1p63 ? (s64)a : isnan(a) ? 0 : INT64_MIN) \
	X(DF_TO_UQ, 1, u64, f64, f64, a >= 0x1p64 ? UINT64_MAX : a > 0 ? (u64)a : 0) \
	X(FLUSH_HF, 1, u16, u16, u16, a & XP_EU_HALF_INFINITY ? a : a & XP_EU_HALF_SIGN) \
	X(FLUSH_F, 1, u32, u32, u32, a << 1 >> 24 ? a : a >> 31 << 31) \
	X(FLUSH_DF, 1, u64, u64, u64, a << 1 >> 53 ? a : a >> 63 << 63)

#define XP_EU_INTEGER_OPERATIONS(X) \
	XP_EU_INTEGER(X, NOT, 1, ~a) XP_EU_INTEGER(X, AND, 2, a & b) \
	XP_EU_INTEGER(X, OR, 2, a | b) XP_EU_INTEGER(X, XOR, 2, a ^ b) \
	XP_EU_INTEGER(X, NEGATE, 1, -a) XP_EU_SIGNED(X, ABSOLUTE, 1, a < 0 ? -BITS(a) : BITS(a)) \
	XP_EU_INTEGER(X, ADD, 2, a + b) XP_EU_INTEGER(X, ADD3, 3, a + b + c) \
	XP_EU_INTEGER(X, SUB, 2, a - b) XP_EU_INTEGER(X, MUL, 2, a * b) \
	XP_EU_INTEGER(X, MAD, 3, a + b * c) \
	XP_EU_INTEGER(X, SHL, 2, a << (b & LAST_BIT)) XP_EU_INTEGER(X, SHR, 2, a >> (b & LAST_BIT)) \
	XP_EU_SIGNED(X, ASR, 2, a >> (b & LAST_BIT)) \
	XP_EU_INTEGER(X, ROL, 2, a << (b & LAST_BIT) | a >> (-b & LAST_BIT)) \
	XP_EU_INTEGER(X, ROR, 2, a >> (b & LAST_BIT) | a << (-b & LAST_BIT)) \
	X(ADD_SATURATED_Q, 2, s64, s64, s64, a > 0 && b > INT64_MAX - a ? INT64_MAX : a < 0 && b < INT64_MIN - a ? INT64_MIN : a + b) \
	X(ADD_SATURATED_UQ, 2, u64, u64, u64, a + b < a ? UINT64_MAX : a + b) \
	X(AVERAGE, 2, s64, s64, s64, (s64)(BITS(a) + b + 1) >> 1) \
	X(MUL_HIGH, 2, u32, u32, u32, xp_eu_multiply_high(p, a, b)) \
	/* a holds the product of b and the lower half of c; these add the rest. */ \
	X(MAC_LOW, 3, u32, u32, u32, a + b * (c >> 16 << 16)) \
	X(MAC_HIGH, 3, u32, u32, u32, xp_eu_multiply_high(p, b, c >> 16 << 16) + (a + b * (c >> 16 << 16) < a)) \
	X(CARRY, 2, u32, u32, u32, a + b < a) X(BORROW, 2, u32, u32, u32, a < b) \
	X(QUOTIENT, 2, s64, s64, s64, b ? a / b : a < 0 ? INT32_MIN : p) \
	X(REMAINDER, 2, s64, s64, s64, b ? a % b : a < 0 ? INT32_MIN : p) \
	X(BFN, 3, u32, u32, u32, xp_eu_truth_table(p, a, b, c)) \
	X(BFE_D, 3, u32, u32, s32, xp_eu_extract(a & 31, b & 31, c, true)) \
	X(BFE_UD, 3, u32, u32, u32, xp_eu_extract(a & 31, b & 31, c, false)) \
	X(BFI1, 2, u32, u32, u32, ((1U << (a & 31)) - 1) << (b & 31)) \
	X(BFI2, 3, u32, u32, u32, xp_eu_choose_bits(a, b << __builtin_ctz(a | 1U << 31), c)) \
	X(BFREV, 1, u32, u32, u32, xp_eu_reverse_bits(a)) \
	X(CBIT, 1, u32, u32, u32, __builtin_popcount(a)) \
	X(FBH_D, 1, u32, s32, s32, xp_eu_first_high(a ^ a >> 31)) \
	X(FBH_UD, 1, u32, u32, u32, xp_eu_first_high(a)) \
	X(FBL, 1, u32, u32, u32, __builtin_ffs(a) - 1) \
	X(LZD, 1, u32, u32, u32, a ? __builtin_clz(a) : 32) \
	X(DOT_BYTES, 2, s32, u32, u32, xp_eu_dot_bytes(p, a, b))

#define XP_EU_REAL_OPERATIONS(X) \
	XP_EU_REAL(X, ADD, 2, a + b) XP_EU_REAL(X, MUL, 2, a * b) XP_EU_REAL(X, DIV, 2, a / b) \
	XP_EU_REAL(X, MAD, 3, MATH(fma)(b, c, a)) \
	XP_EU_REAL(X, SATURATE, 1, a > 1 ? 1 : a > 0 ? a : 0) \
	XP_EU_REAL(X, RNDD, 1, MATH(floor)(a)) XP_EU_REAL(X, RNDU, 1, MATH(ceil)(a)) \
	XP_EU_REAL(X, RNDZ, 1, MATH(trunc)(a)) XP_EU_REAL(X, RNDE, 1, MATH(roundeven)(a)) \
	XP_EU_REAL(X, INV, 1, 1 / a) XP_EU_REAL(X, SQT, 1, MATH(sqrt)(a)) \
	XP_EU_REAL(X, RSQT, 1, 1 / sqrt(a)) \
	X(FRC, 1, f32, f32, f32, a - floorf(a) >= 1 ? 0x1.fffffep-1F : a - floorf(a)) \
	X(LOG, 1, f32, f32, f32, log2f(a)) X(EXP, 1, f32, f32, f32, exp2f(a)) \
	X(SIN, 1, f32, f32, f32, sinf(a)) X(COS, 1, f32, f32, f32, cosf(a)) \
	X(POW, 2, f32, f32, f32, powf(fabsf(a), b)) \
	X(EARLY_OUT_F, 2, s32, f32, f32, -!(xp_eu_is_moderate(a, false) && xp_eu_is_moderate(b, false) && (p || a > 0))) \
	X(EARLY_OUT_DF, 2, s32, f64, f64, -!(xp_eu_is_moderate(a, true) && xp_eu_is_moderate(b, true) && (p || a > 0))) \
	X(UNORDERED_F, 2, s32, f32, f32, -isunordered(a, b)) \
	X(UNORDERED_DF, 2, s32, f64, f64, -isunordered(a, b))

#define XP_EU_OPERATIONS(X) \
	XP_EU_MOVES(X) XP_EU_CONVERSIONS(X) XP_EU_INTEGER_OPERATIONS(X) XP_EU_REAL_OPERATIONS(X) \
	XP_EU_COMPARISON(X, EQ, a == b) XP_EU_COMPARISON(X, NE, a != b) \
	XP_EU_COMPARISON(X, LT, a < b) XP_EU_COMPARISON(X, LE, a <= b) \
	XP_EU_EXTREME(X, MIN, a < b, |) XP_EU_EXTREME(X, MAX, a > b, &)

#define XP_EU_OPERATION_ENUM(name, ...) XP_EU_##name,
enum xp_eu_operation_id { XP_EU_NO_OPERATION, XP_EU_OPERATIONS(XP_EU_OPERATION_ENUM) XP_EU_OPERATION_COUNT };
/* clang-format on */

struct xp_eu_operation_forms {
	xp_eu_step_function *one_lane;
	xp_eu_step_function *many_lanes; /* in whole chunks of eight */
};

/* The steps that are built for each level of the host's instruction set. */
struct xp_eu_level {
	const struct xp_eu_operation_forms *operations;
	/* Sets the flag bits from bit `parameter` on where the dwords of src[0] are negative. */
	xp_eu_step_function *set_flags;
	/* Runs the load, store or atomic that `data` points at. */
	xp_eu_step_function *access;
};

extern const struct xp_eu_operation_forms xp_eu_operations_baseline[], xp_eu_operations_avx2[];
xp_eu_step_function xp_eu_set_flags_baseline, xp_eu_set_flags_avx2;
xp_eu_step_function xp_eu_access_baseline, xp_eu_access_avx2;

#define XP_EU_PASTE(name, level) name##_##level
#define XP_EU_EXPAND(name, level) XP_EU_PASTE(name, level)
#define XP_EU_AT_LEVEL(name) XP_EU_EXPAND(name, XP_EU_LEVEL)
