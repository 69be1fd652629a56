/* SPDX-License-Identifier: MIT */
/* Batches written by hand, for the commands and mistakes that runtimes rarely produce. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "vgpu/engine/streamer.h"

/* Batches start at BASE, and their data at AT(0). */
#define BASE 0x10000
#define DATA_DWORD 512
#define AT(dword) (BASE + 4 * (DATA_DWORD + (dword))), 0
#define GPR(index) (XP_REGISTER_GPR + 8 * (index))

#define END 0x05000000
#define CALL(dword) 0x18c00101, AT(dword)
#define STORE(dword, value) 0x10000002, AT(dword), (value)
#define LOAD_REGISTER(offset, value) 0x11000001, (offset), (value)
#define MOVE_REGISTER(to, from) 0x15000001, (from), (to)
#define STORE_REGISTER(dword, offset) 0x12000002, (offset), AT(dword)
#define SET_PREDICATE(mode) (0x00800000 | (mode))
#define ALU(opcode, to, from) ((opcode) << 20 | (to) << 10 | (from))
/* GPR 2 = `result` of GPR 0 `opcode` GPR 1. */
#define MATH(opcode, result) \
	0x0d000003, ALU(0x80, 0x20, 0), ALU(0x80, 0x21, 1), ALU(opcode, 0, 0), ALU(0x180, 2, result)
#define ACCUMULATOR 0x31
#define CARRY 0x33

static _Alignas(XP_PAGE_BYTES) uint32_t memory[XP_PAGE_BYTES / sizeof(uint32_t)];
static uint32_t *const data = memory + DATA_DWORD;
static struct xp_streamer streamer;

static int run_batch(const uint32_t *batch, size_t size)
{
	struct xp_binding binding = { .address = BASE, .size = sizeof(memory) };
	struct xp_vm *vm = xp_vm_create();
	struct xp_process *process;
	int err;

	memcpy(memory, batch, size);
	assert_int_equal(xp_process_open(getpid(), &process), 0);
	assert_int_equal(
		xp_object_wrap(process, (uintptr_t)memory, sizeof(memory), &binding.object), 0);
	assert_int_equal(xp_vm_bind(vm, binding), 0);
	streamer = (struct xp_streamer){ .model = xp_model_at(0) };
	xp_streamer_start(&streamer, vm, BASE);
	/* When the batch has to wait, this plays the client that signals its semaphore. */
	err = xp_streamer_run(&streamer, true);
	if (err == -EAGAIN) {
		data[1] = 1;
		err = xp_streamer_run(&streamer, false);
	}
	xp_vm_put(vm);
	xp_object_put(binding.object);
	xp_process_put(process);
	return err;
}

#define RUN(...) \
	run_batch((uint32_t[]){ __VA_ARGS__, END }, sizeof((uint32_t[]){ __VA_ARGS__, END }))

static int clear(void **state)
{
	(void)state;
	memset(memory, 0, sizeof(memory));
	return 0;
}

static void the_alu_works_on_64_bits(void **state)
{
	static const struct {
		uint32_t opcode;
		uint64_t result;
	} cases[] = {
		{ 0x100, 0x100000003 }, { 0x101, 0xfffffffb }, { 0x102, 4 },
		{ 0x103, 0xffffffff },	{ 0x104, 0xfffffffb }, { 0x105, 0xffffffff0 },
		{ 0x106, 0x0fffffff },
	};

	(void)state;
	for (size_t i = 0; i < XP_COUNT_OF(cases); i++) {
		assert_int_equal(RUN(LOAD_REGISTER(GPR(0), UINT32_MAX), LOAD_REGISTER(GPR(1), 4),
				     MATH(cases[i].opcode, ACCUMULATOR), STORE_REGISTER(0, GPR(2)),
				     STORE_REGISTER(1, GPR(2) + 4)),
				 0);
		assert_int_equal(data[0] | (uint64_t)data[1] << 32, cases[i].result);
	}
}

static void a_comparison_can_skip_commands(void **state)
{
	(void)state;
	for (uint32_t value = 4; value <= 6; value++) {
		data[0] = data[1] = 0;
		assert_int_equal(RUN(LOAD_REGISTER(GPR(0), value), LOAD_REGISTER(GPR(1), 5),
				     MATH(0x101, CARRY),
				     MOVE_REGISTER(XP_REGISTER_PREDICATE_RESULT_2, GPR(2)),
				     SET_PREDICATE(2), STORE(0, 1), SET_PREDICATE(0), STORE(1, 1)),
				 0);
		assert_int_equal(data[0], value >= 5);
		assert_int_equal(data[1], 1);
	}
}

static void a_second_level_batch_returns(void **state)
{
	(void)state;
	memcpy(&data[16], (uint32_t[]){ STORE(0, 1), STORE(1, 1), END }, 9 * sizeof(*data));
	assert_int_equal(RUN(CALL(16), STORE(1, 2)), 0);
	assert_true(data[0] == 1 && data[1] == 2);
}

static void a_command_may_change_a_later_one(void **state)
{
	(void)state;
	assert_int_equal(RUN(STORE(7 - DATA_DWORD, 9), STORE(0, 1)), 0);
	assert_int_equal(data[0], 9);
}

static void atomics_carry_only_when_wide(void **state)
{
	(void)state;
	data[0] = data[2] = UINT32_MAX;
	assert_int_equal(RUN(0x17800501, AT(0), 0x17882501, AT(2)), 0);
	assert_memory_equal(data, ((uint32_t[]){ 0, 0, 0, 1 }), 4 * sizeof(*data));
}

static void the_blitter_fills_a_rectangle(void **state)
{
	/* 32-bit pixels from (1, 1) up to (3, 3), in rows of 16 bytes. */
	const uint32_t expected[] = { 0, 0, 0, 0, 0, 7, 7, 0, 0, 7, 7, 0, 0, 0, 0, 0 };

	(void)state;
	assert_int_equal(RUN(0x51100009, 15, 0x10001, 0x30003, AT(0), 0, 7, 0, 0, 0), 0);
	assert_memory_equal(data, expected, sizeof(expected));
}

static void timestamps_have_36_bits_before_xe2(void **state)
{
	(void)state;
	assert_int_equal(
		RUN(0x7a000004, 3 << 14, AT(0), 0, 0, STORE_REGISTER(2, XP_REGISTER_TIMESTAMP + 4)),
		0);
	assert_true((data[0] || data[1]) && data[1] < 16 && data[2] < 16);
}

static void a_hurried_batch_stops_at_a_semaphore_and_goes_on_from_it(void **state)
{
	(void)state;
	assert_int_equal(RUN(0x17800501, AT(0), 0x0e00c002, 1, AT(1), STORE(2, 5)), 0);
	assert_memory_equal(data, ((uint32_t[]){ 1, 1, 5 }), 3 * sizeof(*data));
}

static void mistakes_are_named(void **state)
{
	(void)state;
	assert_int_equal(RUN(0, 0x7fff0000), -EINVAL);
	assert_string_equal(streamer.error.text, "unknown command 0x7fff0000 at 0x10004");
	assert_int_equal(RUN(0x72080000, 0), -EINVAL);
	assert_string_equal(streamer.error.text, "COMPUTE_WALKER: it has 2 dwords and needs 39");
	assert_int_equal(RUN(STORE(DATA_DWORD, 1)), -EFAULT);
	assert_non_null(strstr(streamer.error.text, "cannot write 4 bytes at 0x11000"));
	assert_int_equal(RUN(CALL(DATA_DWORD)), -EFAULT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_alu_works_on_64_bits, clear),
		cmocka_unit_test_setup(a_comparison_can_skip_commands, clear),
		cmocka_unit_test_setup(a_second_level_batch_returns, clear),
		cmocka_unit_test_setup(a_command_may_change_a_later_one, clear),
		cmocka_unit_test_setup(atomics_carry_only_when_wide, clear),
		cmocka_unit_test_setup(the_blitter_fills_a_rectangle, clear),
		cmocka_unit_test_setup(timestamps_have_36_bits_before_xe2, clear),
		cmocka_unit_test_setup(a_hurried_batch_stops_at_a_semaphore_and_goes_on_from_it,
				       clear),
		cmocka_unit_test_setup(mistakes_are_named, clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
