/* SPDX-License-Identifier: MIT */
/* Atomics are the host's own, so they also hold against other host threads and the program. */
#include "vgpu/eu/access.h"
#include "vgpu/eu/arithmetic.h"

static double to_real(uint64_t bits, unsigned int size)
{
	if (size == 2)
		return xp_eu_from_half(bits);
	return size == 4 ? XP_EU_BITS(float, uint32_t, bits) : XP_EU_BITS(double, uint64_t, bits);
}

static uint64_t from_real(double value, unsigned int size)
{
	if (size == 2)
		return xp_eu_to_half(value);
	return size == 4 ? XP_EU_BITS(uint32_t, float, value) : XP_EU_BITS(uint64_t, double, value);
}

static uint64_t combine_reals(enum xp_atomic atomic, unsigned int size, uint64_t old, uint64_t a,
			      uint64_t b)
{
	double x = to_real(old, size), y = to_real(a, size);

	if (atomic == XP_ATOMIC_FCAS)
		return x == y ? b : old;
	if (atomic == XP_ATOMIC_FMIN || atomic == XP_ATOMIC_FMAX)
		return from_real(atomic == XP_ATOMIC_FMIN ? fmin(x, y) : fmax(x, y), size);
	return from_real(atomic == XP_ATOMIC_FADD ? x + y : x - y, size);
}

static uint64_t combine(enum xp_atomic atomic, unsigned int size, uint64_t old, uint64_t a,
			uint64_t b)
{
	uint64_t sign = UINT64_C(1) << (8 * size - 1);

	switch (atomic) {
	case XP_ATOMIC_IINC:
		return old + 1;
	case XP_ATOMIC_IDEC:
	case XP_ATOMIC_IPDEC:
		return old - 1;
	case XP_ATOMIC_LOAD:
		return old;
	case XP_ATOMIC_STORE:
		return a;
	case XP_ATOMIC_IADD:
		return old + a;
	case XP_ATOMIC_ISUB:
		return old - a;
	case XP_ATOMIC_IRSUB:
		return a - old;
	case XP_ATOMIC_SMIN:
		return MIN(old ^ sign, a ^ sign) ^ sign;
	case XP_ATOMIC_SMAX:
		return MAX(old ^ sign, a ^ sign) ^ sign;
	case XP_ATOMIC_UMIN:
		return MIN(old, a);
	case XP_ATOMIC_UMAX:
		return MAX(old, a);
	case XP_ATOMIC_ICAS:
		return old == a ? b : old;
	case XP_ATOMIC_AND:
		return old & a;
	case XP_ATOMIC_OR:
		return old | a;
	case XP_ATOMIC_XOR:
		return old ^ a;
	default:
		return combine_reals(atomic, size, old, a, b);
	}
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type. */
#define UPDATE(T)                                                                        \
	({                                                                               \
		T seen = atomic_load((_Atomic T *)target);                               \
		while (!atomic_compare_exchange_weak((_Atomic T *)target, &seen,         \
						     combine(atomic, size, seen, a, b))) \
			;                                                                \
		seen;                                                                    \
	})
/* NOLINTEND(bugprone-macro-parentheses) */

uint64_t xp_eu_atomic(enum xp_atomic atomic, void *target, unsigned int size, uint64_t a,
		      uint64_t b)
{
	uint64_t old = size == 2   ? UPDATE(uint16_t)
		       : size == 4 ? UPDATE(uint32_t)
				   : UPDATE(uint64_t);

	/* A pre-decrement alone returns the new value. */
	return old - (atomic == XP_ATOMIC_IPDEC);
}
