/* SPDX-License-Identifier: MIT */
/* One lane's arithmetic, where C has no operator for it. It follows the host's rounding mode. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define XP_EU_BITS(To, From, value) \
	(((union {                  \
		 From from;         \
		 To to;             \
	 }){ .from = (value) })     \
		 .to)

#define XP_EU_HALF_SIGN 0x8000
#define XP_EU_HALF_INFINITY 0x7c00
#define XP_EU_HALF_QUIET 0x0200

static inline float xp_eu_from_half(uint16_t half)
{
	uint32_t sign = (uint32_t)(half & XP_EU_HALF_SIGN) << 16,
		 rest = (uint32_t)(half & ~XP_EU_HALF_SIGN) << 13;
	float scaled = XP_EU_BITS(float, uint32_t, rest) * 0x1p112F;
	uint32_t special = rest >= XP_EU_HALF_INFINITY << 13 ? 0x7f800000 : 0;

	return XP_EU_BITS(float, uint32_t, XP_EU_BITS(uint32_t, float, scaled) | special | sign);
}

static inline uint16_t xp_eu_to_half(double value)
{
	const uint64_t sign_bit = UINT64_C(1) << 63, exponent_bits = UINT64_C(0x7ff) << 52;
	uint64_t bits = XP_EU_BITS(uint64_t, double, value);
	uint16_t sign = bits >> 48 & XP_EU_HALF_SIGN;

	if (!isfinite(value))
		return sign | XP_EU_HALF_INFINITY |
		       (isnan(value) ? XP_EU_HALF_QUIET | (bits >> 42 & 0x3ff) : 0);

	/* Adding a number whose last place is that of the half lets the host do the rounding. */
	double binade =
		fmin(fmax(XP_EU_BITS(double, uint64_t, bits &exponent_bits), 0x1p-14), 0x1p16);
	double large =
		XP_EU_BITS(double, uint64_t,
			   XP_EU_BITS(uint64_t, double, binade * 0x1p42) | (bits & sign_bit));
	double rounded = fabs(value + large - large);

	if (rounded < 0x1p-14)
		return sign | (uint16_t)(rounded * 0x1p24);
	/* Scaled so that it overflows as a float just when it does as a half. */
	float scaled = (float)(copysign(rounded, value) * 0x1p112);

	return sign | (((XP_EU_BITS(uint32_t, float, scaled) & INT32_MAX) >> 13) - (224 << 10));
}

/* To the nearest even, whatever the mode. */
static inline uint16_t xp_eu_to_bfloat(uint32_t bits)
{
	if ((bits & INT32_MAX) > 0x7f800000)
		return bits >> 16 | 0x40;
	return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static inline uint32_t xp_eu_reverse_bits(uint32_t a)
{
	a = (a & 0x55555555) << 1 | (a >> 1 & 0x55555555);
	a = (a & 0x33333333) << 2 | (a >> 2 & 0x33333333);
	return __builtin_bswap32((a & 0x0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f));
}

static inline uint32_t xp_eu_first_high(uint32_t a)
{
	return a ? (uint32_t)__builtin_clz(a) : UINT32_MAX;
}

static inline uint32_t xp_eu_extract(uint32_t width, uint32_t offset, int64_t value, bool is_signed)
{
	uint64_t field = (uint64_t)(value >> offset) << (63 - width) << 1;

	if (!width)
		return 0;
	return is_signed ? (uint32_t)((int64_t)field >> (64 - width)) : field >> (64 - width);
}

static inline uint32_t xp_eu_choose_bits(uint32_t which, uint32_t if_set, uint32_t if_clear)
{
	return (which & if_set) | (~which & if_clear);
}

/* Bit (a | b << 1 | c << 2) of the table, at each position. */
static inline uint32_t xp_eu_truth_table(uint32_t table, uint32_t a, uint32_t b, uint32_t c)
{
	uint32_t by_a[4];

	for (unsigned int i = 0; i < 4; i++)
		by_a[i] = xp_eu_choose_bits(a, -(table >> (2 * i + 1) & 1), -(table >> 2 * i & 1));
	return xp_eu_choose_bits(c, xp_eu_choose_bits(b, by_a[3], by_a[2]),
				 xp_eu_choose_bits(b, by_a[1], by_a[0]));
}

/* Bits 0 and 1 of `signs` say whether a and b are signed. */
static inline uint32_t xp_eu_multiply_high(uint32_t signs, uint32_t a, uint32_t b)
{
	return ((uint64_t)a * b >> 32) - (b & -(a >> 31 & signs)) - (a & -(b >> 31 & signs >> 1));
}

/* Bits 0 and 1 of `signs` say whether the bytes of a and of b are signed. */
static inline int32_t xp_eu_dot_bytes(uint32_t signs, uint32_t a, uint32_t b)
{
	int32_t a_sign = signs & 1 ? 0x80 : 0, b_sign = signs & 2 ? 0x80 : 0, sum = 0;

	for (unsigned int i = 0; i < 32; i += 8)
		sum += ((int32_t)((a >> i & 0xff) ^ a_sign) - a_sign) *
		       ((int32_t)((b >> i & 0xff) ^ b_sign) - b_sign);
	return sum;
}

/*
 * Whether the refinement after invm or rsqtm is sure to do without the wider exponents and extra
 * bits that the hardware gives it. If not, these take their early way out.
 */
static inline bool xp_eu_is_moderate(double value, bool is_double)
{
	uint64_t fraction = is_double ? 0xfffffffffffff : 0xfffffe0000000;
	double limit = is_double ? 0x1p250 : 0x1p30;

	return fabs(value) > 1 / limit && fabs(value) < limit &&
	       ~XP_EU_BITS(uint64_t, double, value) & fraction;
}
