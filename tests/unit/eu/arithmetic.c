/* SPDX-License-Identifier: MIT */
/* Single instructions against values worked out from the manuals, and against 128-bit arithmetic.
 */
#include <immintrin.h>
#include <stdio.h>

#include "tests/unit/eu/machine.h"
#include "vgpu/eu/arithmetic.h"

#define F(value) XP_EU_BITS(uint32_t, float, value)
#define ABC(type) " r1.0<1;0>:" #type " r2.0<1;0>:" #type " r3.0<1>:" #type
#define AB(type) " r1.0<1;1,0>:" #type " r2.0<1;1,0>:" #type
#define A(type) " r1.0<1;1,0>:" #type
#define TO(type) " (4|M0) r10.0<1>:" #type
#define CONTROL(bits) "(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud " #bits ":uw\n"

struct example {
	const char *code;
	uint32_t in[3][4], out[4];
};

static void check_examples(struct machine *m, const struct example *examples, size_t count)
{
	for (size_t i = 0; i < 2 * count; i++) {
		const struct example *example = &examples[i / 2];
		const uint32_t *out = &m->words[OUTPUT / 4];

		m->options.no_avx2 = i % 2;
		for (unsigned int k = 0; k < 3; k++)
			memcpy(m->bytes + INPUT + k * m->launch.platform->grf_bytes, example->in[k],
			       sizeof(example->in[k]));
		machine_compute(m, example->code);
		if (memcmp(out, example->out, sizeof(example->out)) != 0)
			fail_msg("%s\ngives %x %x %x %x", example->code, out[0], out[1], out[2],
				 out[3]);
	}
}

static void integers_follow_the_manual(void **state)
{
	static const struct example examples[] = {
		{ "mul (4|M0) acc0.0<1>:d r1.0<1;1,0>:d r2.0<2;1,0>:uw\nmach" TO(d)
			  AB(d) " {AccWrEn}",
		  { { -1, INT32_MIN, 0x12345678, 7 }, { 1, INT32_MIN, 0x10000, -3 } },
		  { -1, 1 << 30, 0x1234, -1 } },
		{ "mul (4|M0) acc0.0<1>:ud r1.0<1;1,0>:ud r2.0<2;1,0>:uw\nmach" TO(ud)
			  AB(ud) " {AccWrEn}",
		  { { -1, -1, 3, 0 }, { -1, 2, 5, 9 } },
		  { -2, 1, 0, 0 } },
		{ "mul (4|M0) acc0.0<1>:d r1.0<1;1,0>:d r2.0<2;1,0>:uw\nmach" TO(d) AB(d),
		  { { -1, 100000, 3, 0 }, { -1, 100000, -5, 9 } },
		  { 1, 1410065408, -15, 0 } },
		{ "addc (4|M0) r20.0<1>:ud" AB(ud) " {AccWrEn}\nmov" TO(ud) " acc0.0<1;1,0>:ud",
		  { { -1, -1, 1U << 31, 5 }, { 1, 0, 1U << 31, 5 } },
		  { 1, 0, 1, 0 } },
		{ "subb (4|M0) r20.0<1>:ud" AB(ud) " {AccWrEn}\nmov" TO(ud) " acc0.0<1;1,0>:ud",
		  { { 0, 1, 5, -1 }, { 1, 0, 5, 0 } },
		  { 1, 0, 0, 0 } },
		{ "bfe" TO(d) ABC(d),
		  { { 4, 4, 0, 8 }, { 4, 0, 3, 28 }, { 0xf0, 0x7, -1, INT32_MIN } },
		  { -1, 7, 0, -8 } },
		{ "bfi2" TO(ud) ABC(ud),
		  { { 0xf0, 0, -1, 0xff00 }, { 0x5, 1, 9, 0x1ab }, { 0xfff, 7, 1, 0 } },
		  { 0xf5f, 7, 9, 0xab00 } },
		{ "bfn.(s0&s1|~s2)" TO(ud) ABC(ud),
		  { { 0xaa, 0, -1, 1 }, { 0xcc, 0, -1, 1 }, { 0xf0, -1, -1, -1 } },
		  { 0xffffff8f, 0, -1, 1 } },
		{ "fbh" TO(ud) A(d), { { 0, -1, 1, -2 } }, { -1, -1, 31, 31 } },
		{ "fbl" TO(ud) A(ud), { { 0, 8, 1U << 31, 1 } }, { -1, 3, 31, 0 } },
		{ "lzd" TO(ud) A(ud), { { 0, 8, 1U << 31, 1 } }, { 32, 28, 0, 31 } },
		{ "bfrev" TO(ud) A(ud),
		  { { 1, 0x12345678, -1, 0 } },
		  { 1U << 31, 0x1e6a2c48, -1, 0 } },
		{ "shr" TO(d) AB(d), { { -1, -1, 64, 64 }, { 28, 32, 33, 3 } }, { 15, -1, 32, 8 } },
		{ "rol (4|M0) r10.0<1>:uw" AB(uw),
		  { { 0x80018001, 0x12341234 }, { 0x00100001, 0x00080004 } },
		  { 0x80010003, 0x34122341, POISON, POISON } },
		{ "dp4a" TO(d) " r1.0<1;0>:d r2.0<1;0>:d r3.0<1>:ud",
		  { { 1, 0, 0, 0 }, { 0x01020304, -1, 0x80, 0 }, { 0x01010101, -1, 2, 0 } },
		  { 11, -1020, -256, 0 } },
		{ "mov (4|M0) r10.0<1>:ud 0xc080400:uv", { { 0 } }, { 0, 4, 8, 12 } },
		{ "mov (8|M0) r10.0<1>:w 0x89ab7210:v",
		  { { 0 } },
		  { 0x10000, 0x70002, 0xfffafffb, 0xfff8fff9 } },
		{ "(W) mov (4|M0) a0.0<1>:uw r2.0<2;1,0>:uw\nmov" TO(ud) " r[a0.0,4]<1,0>:ud",
		  { { 10, 11, 12, 13 }, { 40, 28, 32, 0x7000 } },
		  { 13, 10, 11, POISON } },
		{ "cmp (4|M0) (lt)f1.1 null<1>:d" AB(d) "\n(~f1.1) mov" TO(d) " 1:w",
		  { { 1, 2, 3, -4 }, { 2, 2, 2, 2 } },
		  { POISON, 1, 1, POISON } },
		{ "cmp (4|M0) (lt)f0.0 null<1>:d" AB(d) "\n(f0.0.any2h) mov" TO(d) " 1:w",
		  { { 1, 2, 3, 4 }, { 2, 2, 2, 2 } },
		  { 1, 1, POISON, POISON } },
	};

	check_examples(*state, examples, XP_COUNT_OF(examples));
}

static void floats_follow_the_modes_of_cr0(void **state)
{
	const uint32_t nan = 0x7fc00000, one = F(1), tiny = F(0x1p-30F), negative = 1U << 31;
	const struct example examples[] = {
		{ "add" TO(f) AB(f),
		  { { one, one, 1, negative | 1 }, { tiny, tiny | negative, 1, negative } },
		  { one, one, 0, negative } },
		{ CONTROL(0x80) "add" TO(f) AB(f),
		  { { 1, 2, 3, 4 }, { 1, 1, 1, 1 } },
		  { 2, 3, 4, 5 } },
		{ CONTROL(0x10) "add" TO(f) AB(f),
		  { { one, F(-1), one, 0 }, { tiny, tiny, 0, 0 } },
		  { one + 1, F(-1) - 1, one, 0 } },
		{ CONTROL(0x20) "mov" TO(f) A(ud),
		  { { -1, 0x1000001, 0, 1 } },
		  { F(0x1p32F) - 1, F(0x1p24F), 0, one } },
		{ CONTROL(0x30) "mov" TO(f) A(d),
		  { { INT32_MAX, -INT32_MAX, 0, 1 } },
		  { F(0x1p31F) - 1, F(-0x1p31F) - 1, 0, one } },
		{ "mad" TO(f) ABC(f),
		  { { F(-1), 0, 0, 0 },
		    { F(1 + 0x1p-20F), 0, 0, 0 },
		    { F(1 - 0x1p-20F), 0, 0, 0 } },
		  { F(-0x1p-40F), 0, 0, 0 } },
		{ "mov" TO(d) A(f),
		  { { nan, F(3e9F), F(-3e9F), F(-1.9F) } },
		  { 0, INT32_MAX, INT32_MIN, -1 } },
		{ "mov" TO(ud) A(f),
		  { { nan, F(3e9F), F(5e9F), F(-1.9F) } },
		  { 0, 3000000000, -1, 0 } },
		{ "mov (4|M0) (sat)r10.0<1>:f" A(f),
		  { { nan, F(2), F(-2), F(0.5F) } },
		  { 0, one, 0, F(0.5F) } },
		{ "sel (4|M0) (lt)f0.0 r10.0<1>:f" AB(f),
		  { { nan, one, 0, F(2) }, { one, nan, negative, one } },
		  { one, one, negative, one } },
		{ "cmp (4|M0) (ne)f0.0 r10.0<1>:f" AB(f),
		  { { nan, one, 0, F(2) }, { nan, one, negative, one } },
		  { -1, 0, 0, -1 } },
		{ CONTROL(0x10) "rnde" TO(f) A(f),
		  { { F(0.5F), F(1.5F), F(2.5F), F(-0.5F) } },
		  { 0, F(2), F(2), negative } },
		{ "math.rsqt" TO(f) A(f) " {$0}",
		  { { F(4), 0, negative, F(0.25F) } },
		  { F(0.5F), 0x7f800000, 0xff800000, F(2) } },
		{ "mov" TO(f) " 0xc0403000:vf", { { 0 } }, { 0, one, F(2), F(-2) } },
		{ "mov (4|M0) r10.0<1>:bf" A(f),
		  { { 0x3f808000, 0x3f818000, 0x7f7fffff, 0x7f800001 } },
		  { 0x3f823f80, 0x7fc07f80, POISON, POISON } },
		{ "add (4|M0) r10.0<1>:hf" AB(hf),
		  { { 0x3c000001, 0x7bff0400 }, { 0x3c000001, 0x7bff0400 } },
		  { 0x40000000, 0x7c000800, POISON, POISON } },
	};

	check_examples(*state, examples, XP_COUNT_OF(examples));
}

__attribute__((target("f16c"))) static void halves_round_as_the_processor_does(void **state)
{
	unsigned int host_mode = _mm_getcsr();

	(void)state;
	for (uint32_t half = 0; half <= UINT16_MAX; half++)
		if (!isnan(_cvtsh_ss(half)))
			assert_int_equal(F(xp_eu_from_half(half)), F(_cvtsh_ss(half)));
	/* Every exponent, with every pattern of the bits around a half's last, in every mode. */
	for (uint32_t i = 0; i < 1 << 23; i++) {
		volatile float value = XP_EU_BITS(float, uint32_t, i >> 3 << 12 | (i >> 2 & 1));

		_MM_SET_ROUNDING_MODE(i % 4 * _MM_ROUND_DOWN);
		if (xp_eu_to_half(value) != _cvtss_sh(value, _MM_FROUND_CUR_DIRECTION))
			fail_msg("%a in mode %u gives %x", value, i % 4, xp_eu_to_half(value));
	}
	_mm_setcsr(host_mode);
}

struct operand {
	unsigned int type, size, stride, first;
	bool is_signed, negate, absolute;
};

static const char *const type_names[] = { "ub", "b", "uw", "w", "ud", "d", "q" };

static struct operand random_operand(unsigned int *seed, unsigned int lanes, bool is_source)
{
	struct operand operand = { .type = rand_r(seed) % XP_COUNT_OF(type_names) };

	operand.size = 1 << operand.type / 2;
	operand.is_signed = operand.type % 2 || operand.size == 8;
	do {
		operand.stride = 1 << rand_r(seed) % 4 >> 1;
		operand.first = rand_r(seed) % 4 * (operand.size == 1 && is_source ? 2 : 1);
	} while ((operand.first + (lanes - 1) * operand.stride + 1) * operand.size > 128 ||
		 (!is_source && operand.stride * operand.size < 2));
	operand.negate = is_source && rand_r(seed) % 4 == 0;
	operand.absolute = is_source && rand_r(seed) % 4 == 0;
	return operand;
}

static __int128 element(const uint8_t *bytes, const struct operand *operand, unsigned int lane)
{
	unsigned int spare_bits = 64 - 8 * operand->size;
	uint64_t bits = 0;

	memcpy(&bits, bytes + (operand->first + lane * operand->stride) * operand->size,
	       operand->size);

	__int128 value =
		operand->is_signed ? (__int128)((int64_t)(bits << spare_bits) >> spare_bits) : bits;

	value = operand->absolute && value < 0 ? -value : value;
	return operand->negate ? -value : value;
}

static void print_source(struct xp_buffer *text, unsigned int reg, const struct operand *operand)
{
	xp_buffer_printf(text, " %s%sr%u.%u<%u;1,0>:%s", operand->negate ? "-" : "",
			 operand->absolute ? "(abs)" : "", reg, operand->first, operand->stride,
			 type_names[operand->type]);
}

static void check_random_instruction(struct machine *m, unsigned int *seed)
{
	static const char *const opcodes[] = { "mov", "add", "sel", "avg" };
	unsigned int op = rand_r(seed) % 4, lanes = 1 << rand_r(seed) % 5;
	struct operand dst = random_operand(seed, lanes, false),
		       a = random_operand(seed, lanes, true), b = random_operand(seed, lanes, true);
	bool saturate = rand_r(seed) % 2 && a.size < 8 && b.size < 8;
	__int128 highest = ((__int128)1 << (8 * dst.size - dst.is_signed)) - 1,
		 lowest = dst.is_signed ? ~highest : 0;
	struct xp_buffer text = { 0 };
	uint8_t expected[128];

	if (op == 3 && (a.size == 8 || b.size == 8))
		op = 1;
	for (unsigned int i = 0; i < INPUT_BYTES; i++)
		m->bytes[INPUT + i] = rand_r(seed) % 2 ? rand_r(seed) : -(rand_r(seed) % 2);
	m->launch.last_thread_mask = rand_r(seed) % 2 ? UINT32_MAX : (uint32_t)rand_r(seed) | 1;
	m->options.no_avx2 = rand_r(seed) % 2;
	xp_buffer_printf(&text, "%s (%u|M0) %s %sr10.%u<%u>:%s", opcodes[op], lanes,
			 op == 2 ? "(lt)f0.0" : "", saturate ? "(sat)" : "", dst.first, dst.stride,
			 type_names[dst.type]);
	print_source(&text, 1, &a);
	if (op)
		print_source(&text, 3, &b);
	machine_compute(m, text.items);

	memset(expected, (uint8_t)POISON, sizeof(expected));
	for (unsigned int lane = 0; lane < lanes; lane++) {
		__int128 x = element(m->bytes + INPUT, &a, lane),
			 y = element(m->bytes + INPUT + 128, &b, lane);
		__int128 results[] = { x, x + y, MIN(x, y), (x + y + 1) >> 1 };
		__int128 result = saturate ? MAX(MIN(results[op], highest), lowest) : results[op];

		if (m->launch.last_thread_mask >> lane & 1)
			memcpy(expected + (dst.first + lane * dst.stride) * dst.size, &result,
			       dst.size);
	}
	if (memcmp(expected, m->bytes + OUTPUT, sizeof(expected)) != 0)
		fail_msg("wrong result of %s", text.items);
	xp_buffer_free(&text);
}

static void types_regions_and_masks_combine_exactly(void **state)
{
	struct machine *m = *state;
	unsigned int seed = 1;

	m->launch.platform = xp_platform_by_name("pvc");
	for (unsigned int i = 0; i < 3000; i++)
		check_random_instruction(m, &seed);
}

static void a_source_is_read_before_an_overlapping_destination_is_written(void **state)
{
	struct machine *m = *state;

	for (unsigned int i = 0; i < 8; i++)
		m->words[INPUT / 4 + i] = 2 * i | (2 * i + 1) << 16;
	machine_compute(
		m,
		"mov (8|M0) r10.0<1>:ud r1.0<1;1,0>:ud\nmov (16|M0) r10.0<1>:ud r10.0<1;1,0>:uw");
	for (unsigned int i = 0; i < 16; i++)
		assert_int_equal(m->words[OUTPUT / 4 + i], i);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		machine_test(integers_follow_the_manual),
		machine_test(floats_follow_the_modes_of_cr0),
		cmocka_unit_test(halves_round_as_the_processor_does),
		machine_test(types_regions_and_masks_combine_exactly),
		machine_test(a_source_is_read_before_an_overlapping_destination_is_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
