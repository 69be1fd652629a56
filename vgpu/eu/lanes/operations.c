/* SPDX-License-Identifier: MIT */
/* Makes each row of operations.h a function for one lane, and a loop that the compiler vectorises.
 */
#include "vgpu/eu/operations.h"

#include <xmmintrin.h>

#include "vgpu/eu/arithmetic.h"
#include "vgpu/eu/thread.h"

#define CHUNK 8

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

/* The words that the rows use. */
#define BITS(x)                                                                       \
	XP_EU_BITS(__typeof__(__builtin_choose_expr(sizeof(x) == 4, (u32)0, (u64)0)), \
		   __typeof__(x), x)
#define LAST_BIT (8 * sizeof(a) - 1)
#define MATH(function) _Generic(a, f32 : function##f, default : (function))
#define PUT(Wide) ((a & ~((Wide)(__typeof__(b))-1 << p)) | (Wide)b << p)

static const u32 lane_bit[CHUNK] = { 1, 2, 4, 8, 16, 32, 64, 128 };

static inline const u8 *place(const struct xp_eu_thread *thread, const struct xp_eu_source *source)
{
	return source->kind == XP_EU_CONSTANT ? (const u8 *)&source->constant
					      : thread->bytes + source->at;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

/* Yields where source `n` is and how far it moves on each time. A scalar is spread first. */
#define OPEN(T, name, n, sources)                                    \
	const u8 *name##_at = thread->bytes + step->src[n].at;       \
	size_t name##_advance = sizeof(T[SPAN]);                     \
	T name##_spread[SPAN];                                       \
	if (n < sources && step->src[n].kind != XP_EU_VECTOR) {      \
		T scalar = *(const T *)place(thread, &step->src[n]); \
		for (unsigned int i = 0; i < SPAN; i++)              \
			name##_spread[i] = scalar;                   \
		name##_at = (const u8 *)name##_spread;               \
		name##_advance = 0;                                  \
	}

/* A loop computes SPAN lanes at once: more than a chunk if that of its source is under 32 bytes. */
#define DEFINE(name, sources, R, A, B, value)                                                   \
	static inline R lane_##name(A a, B b, B c, u32 p, bool chosen)                          \
	{                                                                                       \
		(void)b, (void)c, (void)p, (void)chosen;                                        \
		return value;                                                                   \
	}                                                                                       \
	static void one_##name(struct xp_eu_thread *thread, const struct xp_eu_step *step)      \
	{                                                                                       \
		if (xp_eu_enabled(thread, step))                                                \
			*(R *)(thread->bytes + step->dst) = lane_##name(                        \
				*(const A *)place(thread, &step->src[0]),                       \
				*(const B *)place(thread, &step->src[1]),                       \
				*(const B *)place(thread, &step->src[2]), step->parameter,      \
				thread->masks[XP_EU_MASK_PREDICATE] & 1);                       \
	}                                                                                       \
	static void many_##name(struct xp_eu_thread *thread, const struct xp_eu_step *step)     \
	{                                                                                       \
		enum {                                                                          \
			SPAN = sizeof(A) < 4 && sizeof(R) == 4 ? 32 / sizeof(A) : CHUNK         \
		};                                                                              \
		u32 enabled = xp_eu_enabled(thread, step), p = step->parameter;                 \
		u32 chosen = thread->masks[XP_EU_MASK_PREDICATE];                               \
		R *dst = (R *)(thread->bytes + step->dst);                                      \
		OPEN(A, a, 0, sources)                                                          \
		OPEN(B, b, 1, sources)                                                          \
		OPEN(B, c, 2, sources)                                                          \
		for (; enabled; chosen >>= CHUNK) {                                             \
			R result[SPAN];                                                         \
			_Pragma("GCC unroll 1") for (unsigned int i = 0; i < SPAN; i++)         \
				result[i] =                                                     \
					lane_##name(((const A *)a_at)[i], ((const B *)b_at)[i], \
						    ((const B *)c_at)[i], p,                    \
						    chosen & lane_bit[i % CHUNK]);              \
			for (unsigned int i = 0; i < SPAN && enabled;                           \
			     i += CHUNK, dst += CHUNK, enabled >>= CHUNK)                       \
				store(dst, result + i, sizeof(R), enabled);                     \
			a_at += a_advance, b_at += b_advance, c_at += c_advance;                \
		}                                                                               \
	}

#define MERGE(T)                                                                         \
	_Pragma("GCC unroll 1") for (unsigned int i = 0; i < CHUNK; i++)((T *)dst)[i] ^= \
		(((T *)dst)[i] ^ ((const T *)result)[i]) & -(T) !!(enabled & lane_bit[i])

/* NOLINTEND(bugprone-macro-parentheses) */

static inline __attribute__((always_inline)) void
store(void *restrict dst, const void *restrict result, size_t size, u32 enabled)
{
	if ((u8)enabled == UINT8_MAX)
		memcpy(dst, result, CHUNK * size);
	else if (size == 1)
		MERGE(u8);
	else if (size == 2)
		MERGE(u16);
	else if (size == 4)
		MERGE(u32);
	else
		MERGE(u64);
}

XP_EU_OPERATIONS(DEFINE)

#define ROW(name, ...) [XP_EU_##name] = { one_##name, many_##name },
const struct xp_eu_operation_forms XP_EU_AT_LEVEL(xp_eu_operations)[] = { XP_EU_OPERATIONS(ROW) };

void XP_EU_AT_LEVEL(xp_eu_set_flags)(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	const u8 *tests = place(thread, &step->src[0]);
	u8 *flag = thread->bytes + XP_SPACE_FLAG + step->parameter / 32 * sizeof(u32);
	u32 shift = step->parameter % 32, enabled = xp_eu_enabled(thread, step) << shift, bits = 0;

	if (step->src[0].kind != XP_EU_VECTOR)
		bits = (s32)xp_eu_get32(tests) >> 31;
	else
		for (unsigned int i = 0; i < step->lanes; i += 4)
			bits |= (u32)_mm_movemask_ps(_mm_loadu_ps((const f32 *)tests + i)) << i;
	xp_eu_put32(flag, xp_eu_choose_bits(enabled, bits << shift, xp_eu_get32(flag)));
}
