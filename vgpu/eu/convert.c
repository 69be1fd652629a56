/* SPDX-License-Identifier: MIT */
/* Any type to any other, as a chain of the conversions in operations.h that rounds at most once. */
#include "vgpu/eu/translate.h"

enum xp_eu_domain xp_eu_domain_of(enum xp_type type)
{
	bool wide = xp_type_bytes(type) == 8;

	if (xp_type_is_float(type))
		return XP_EU_F + wide;
	return (wide ? XP_EU_Q : XP_EU_D) + !xp_type_is_signed(type);
}

enum xp_type xp_eu_integer_type(unsigned int bytes, bool is_signed)
{
	return XP_TYPE_UB + 2 * __builtin_ctz(bytes) + is_signed;
}

enum xp_eu_operation_id xp_eu_take_operation(unsigned int bytes, unsigned int wide_bytes)
{
	if (bytes == 4)
		return XP_EU_TAKE_32_OF_64;
	return (bytes == 1 ? XP_EU_TAKE_8_OF_16 : XP_EU_TAKE_16_OF_32) +
	       __builtin_ctz(wide_bytes / bytes / 2);
}

struct xp_eu_value xp_eu_flush(struct xp_eu_builder *b, struct xp_eu_value value)
{
	static const struct {
		uint32_t keep;
		enum xp_eu_operation_id flush;
	} modes[XP_TYPE_COUNT] = {
		[XP_TYPE_HF] = { XP_EU_KEEP_HALF, XP_EU_FLUSH_HF },
		[XP_TYPE_F] = { XP_EU_KEEP_FLOAT, XP_EU_FLUSH_F },
		[XP_TYPE_DF] = { XP_EU_KEEP_DOUBLE, XP_EU_FLUSH_DF },
	};

	if (!(modes[value.type].keep & ~b->block->denormals))
		return value;
	return xp_eu_emit(b, modes[value.type].flush, value.type, value);
}

/* To 32 bits at least, with the same value. */
static struct xp_eu_value widen(struct xp_eu_builder *b, struct xp_eu_value value)
{
	static const struct {
		enum xp_eu_operation_id operation;
		enum xp_type type;
	} steps[XP_TYPE_COUNT] = {
		[XP_TYPE_B] = { XP_EU_B_TO_D, XP_TYPE_D },
		[XP_TYPE_UB] = { XP_EU_UB_TO_D, XP_TYPE_D },
		[XP_TYPE_W] = { XP_EU_W_TO_D, XP_TYPE_D },
		[XP_TYPE_UW] = { XP_EU_UW_TO_D, XP_TYPE_D },
		[XP_TYPE_HF] = { XP_EU_HF_TO_F, XP_TYPE_F },
		[XP_TYPE_BF] = { XP_EU_BF_TO_F, XP_TYPE_F },
	};

	return steps[value.type].type
		       ? xp_eu_emit(b, steps[value.type].operation, steps[value.type].type, value)
		       : value;
}

static uint64_t largest(enum xp_type type)
{
	return UINT64_MAX >> (64 - xp_type_bits(type) + xp_type_is_signed(type));
}

static struct xp_eu_value clamp(struct xp_eu_builder *b, struct xp_eu_value value, enum xp_type to)
{
	value = widen(b, value);

	enum xp_type from = value.type;

	if (xp_type_is_signed(from) && (!xp_type_is_signed(to) || largest(to) < largest(from)))
		value = xp_eu_emit(b, XP_EU_MAX_D + xp_eu_domain_of(from), from, value,
				   xp_eu_constant(from, xp_type_is_signed(to) ? ~largest(to) : 0));
	if (largest(to) < largest(from))
		value = xp_eu_emit(b, XP_EU_MIN_D + xp_eu_domain_of(from), from, value,
				   xp_eu_constant(from, largest(to)));
	return value;
}

static struct xp_eu_value resize(struct xp_eu_builder *b, struct xp_eu_value value, enum xp_type to)
{
	unsigned int size = xp_type_bytes(to), spare_bits = 64 - xp_type_bits(value.type);
	uint64_t raised = value.source.constant << spare_bits;

	if (value.source.kind == XP_EU_CONSTANT)
		return xp_eu_constant(to, xp_type_is_signed(value.type)
						  ? (uint64_t)((int64_t)raised >> spare_bits)
						  : raised >> spare_bits);
	if (size > xp_type_bytes(value.type))
		value = widen(b, value);
	if (size > xp_type_bytes(value.type))
		return xp_eu_emit(b, XP_EU_D_TO_Q + xp_eu_domain_of(value.type), to, value);
	/* A scalar's low bytes come first. */
	if (size == xp_type_bytes(value.type) ||
	    (value.source.kind == XP_EU_SCALAR && !b->open_operation))
		return xp_eu_as(to, value);
	return xp_eu_emit(b, xp_eu_take_operation(size, xp_type_bytes(value.type)), to, value);
}

static struct xp_eu_value to_real(struct xp_eu_builder *b, struct xp_eu_value value,
				  enum xp_type to)
{
	enum xp_type through = to == XP_TYPE_DF || to == XP_TYPE_HF ? XP_TYPE_DF : XP_TYPE_F;

	value = widen(b, value);
	if (!xp_type_is_float(value.type))
		value = xp_eu_emit(b,
				   (through == XP_TYPE_F ? XP_EU_D_TO_F : XP_EU_D_TO_DF) +
					   xp_eu_domain_of(value.type),
				   through, value);
	else if (value.type != through)
		value = xp_eu_emit(b, through == XP_TYPE_F ? XP_EU_DF_TO_F : XP_EU_F_TO_DF, through,
				   value);
	return to == through ? value
			     : xp_eu_emit(b, to == XP_TYPE_HF ? XP_EU_DF_TO_HF : XP_EU_F_TO_BF, to,
					  value);
}

static struct xp_eu_value truncate_real(struct xp_eu_builder *b, struct xp_eu_value value,
					enum xp_type to)
{
	value = widen(b, value);
	if (value.type == XP_TYPE_F && to == XP_TYPE_UD)
		return xp_eu_emit(b, XP_EU_F_TO_UD, to, value);
	if (value.type == XP_TYPE_F && xp_type_bytes(to) < 8)
		return xp_eu_emit(b, XP_EU_F_TO_D, XP_TYPE_D, value);
	value = to_real(b, value, XP_TYPE_DF);
	return to == XP_TYPE_UQ ? xp_eu_emit(b, XP_EU_DF_TO_UQ, to, value)
				: xp_eu_emit(b, XP_EU_DF_TO_Q, XP_TYPE_Q, value);
}

struct xp_eu_value xp_eu_convert(struct xp_eu_builder *b, struct xp_eu_value value, enum xp_type to,
				 bool saturate)
{
	if (xp_type_is_float(to)) {
		if (saturate) {
			value = to_real(b, value,
					value.type == XP_TYPE_DF ? XP_TYPE_DF : XP_TYPE_F);
			value = xp_eu_emit(b, XP_EU_SATURATE_F + (value.type == XP_TYPE_DF),
					   value.type, value);
		}
		return value.type == to ? value : to_real(b, value, to);
	}
	if (xp_type_is_float(value.type))
		value = clamp(b, truncate_real(b, value, to), to);
	else if (saturate)
		value = clamp(b, value, to);
	return resize(b, value, to);
}
