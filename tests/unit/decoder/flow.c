/* SPDX-License-Identifier: MIT */
/* Control flow and liveness of small kernels that are written in assembly. */
#include "decoder/liveness.h"
#include "tests/unit/check.h"

#define EOT "(W) send.gtwy (8|M0) null r127 null:0 0x0 0x02000010 {EOT}\n"
#define BOTH (XP_EDGE_THREAD | XP_EDGE_LANE)

static struct {
	struct xp_code *code;
	struct xp_cfg *cfg;
	struct xp_liveness liveness;
} kernel;

static void analyse(const char *text)
{
	const struct xp_platform *platform = xp_platform_by_name("dg2");
	struct xp_buffer bytes = { 0 };
	struct xp_error error;

	assert_ok(xp_assemble(platform, text, &bytes, &error), &error);
	assert_ok(xp_code_decode(platform, bytes.items, bytes.count, &kernel.code, &error), &error);
	assert_ok(xp_cfg_build(kernel.code, 0, &kernel.cfg, &error), &error);
	assert_ok(xp_liveness_compute(kernel.cfg, &kernel.liveness, &error), &error);
	xp_buffer_free(&bytes);
}

static int forget(void **state)
{
	(void)state;
	xp_liveness_free(&kernel.liveness);
	xp_cfg_free(kernel.cfg);
	xp_code_free(kernel.code);
	kernel.cfg = NULL;
	kernel.code = NULL;
	return 0;
}

static uint32_t edge_flags(uint32_t from, uint32_t to)
{
	uint32_t flags = 0;

	xp_array_for_each(edge, &kernel.cfg->edges)
		if (edge->from == from && edge->to == to)
			flags |= edge->flags;
	return flags;
}

static bool live_before(size_t inst, unsigned int reg)
{
	return xp_regs_has(&kernel.liveness.before[inst], reg);
}

static const char if_else[] = "(f0.0) goto (8|M0) other other\n"
			      "       mov (8|M0) r10.0<1>:d r20.0<1;1,0>:d\n"
			      "       goto (8|M0) other end\n"
			      "other:\njoin (8|M0) end\n"
			      "       mov (8|M0) r10.0<1>:d r21.0<1;1,0>:d\n"
			      "end:\njoin (8|M0) out\n"
			      "out:\nmov (8|M0) r127.0<1>:d r10.0<1;1,0>:d\n" EOT;

static void threads_and_lanes_take_different_edges(void **state)
{
	(void)state;
	analyse(if_else);
	assert_int_equal(kernel.cfg->blocks.count, 4);
	assert_int_equal(edge_flags(0, 1), BOTH);
	assert_int_equal(edge_flags(0, 2), BOTH);
	assert_int_equal(edge_flags(1, 2), XP_EDGE_THREAD);
	assert_int_equal(edge_flags(1, 3), XP_EDGE_LANE);
	assert_int_equal(edge_flags(2, 3), BOTH | XP_EDGE_SKIP);
	assert_int_equal(kernel.cfg->edges.count, 6);
}

static void a_waiting_lane_keeps_its_registers(void **state)
{
	(void)state;
	analyse(if_else);
	assert_true(live_before(1, 21)); /* the lanes of the other side wait */
	assert_true(live_before(4, 10)); /* those of the first side have their result */
	assert_false(live_before(1, 10));
	assert_false(live_before(4, 20));
	assert_true(kernel.liveness.is_divergent[1]);
	assert_false(kernel.liveness.is_divergent[3]);
}

static void lanes_stop_waiting_at_their_join(void **state)
{
	(void)state;
	analyse("(f0.0) goto (8|M0) other other\n"
		"goto (8|M0) other end\n"
		"other:\njoin (8|M0) end\n"
		"(f1.0) goto (8|M0) inner inner\n"
		"nop\n"
		"inner:\njoin (8|M0) end\n"
		"mov (8|M0) r11.0<1>:d r10.0<1;1,0>:d\n"
		"end:\njoin (8|M0) out\n"
		"out:\n" EOT);
	assert_true(live_before(4, 10));
	assert_false(live_before(8, 10));
	assert_false(kernel.liveness.is_divergent[5]);
}

static void a_lane_that_left_a_loop_keeps_its_result(void **state)
{
	(void)state;
	analyse("      nop\n"
		"loop:\nnop\n"
		"      mov (8|M0) r10.0<1>:d 1:d\n"
		"(f0.0) goto.b (8|M0) end loop\n"
		"end:\njoin (8|M0) out\n"
		"out:\nmov (8|M0) r127.0<1>:d r10.0<1;1,0>:d\n" EOT);
	assert_true(live_before(1, 10));
	assert_false(live_before(0, 10));
	assert_int_equal(kernel.cfg->blocks.items[1].loop_depth, 1);
	assert_int_equal(kernel.cfg->blocks.items[2].loop_depth, 0);
}

static void a_masked_write_leaves_other_lanes_for_an_unmasked_read(void **state)
{
	(void)state;
	analyse("(W) mov (8|M0) r10.0<1>:d 0:d\n"
		"    mov (8|M0) r10.0<1>:d 1:d\n"
		"    mov (8|M0) r11.0<1>:d 1:d\n"
		"(f0.0) mov (8|M0) r12.0<1>:d 1:d\n"
		"(W) mov (8|M0) r127.0<1>:d r10.0<1;1,0>:d\n"
		"    add (8|M0) r127.0<1>:d r11.3<0;1,0>:d r12.0<1;1,0>:d\n" EOT);
	assert_false(live_before(0, 10));
	assert_true(live_before(1, 10));
	assert_true(live_before(2, 11)); /* one lane's value goes to all */
	assert_true(live_before(3, 12)); /* the predicate may spare a lane */
}

static void the_accumulator_lives_from_mul_to_mach(void **state)
{
	(void)state;
	analyse("mul (8|M0) acc0.0<1>:d r2.0<1;1,0>:d r3.0<2;1,0>:uw\n"
		"mach (8|M0) r127.0<1>:d r2.0<1;1,0>:d r3.0<1;1,0>:d\n" EOT);
	assert_false(live_before(0, XP_REGS_ACC));
	assert_true(live_before(1, XP_REGS_ACC));
	assert_true(live_before(1, XP_REGS_ACC + 1));
	assert_false(live_before(2, XP_REGS_ACC));
}

static void a_predicated_write_starts_an_accumulator_only_at_the_top_of_a_block(void **state)
{
	(void)state;
	analyse("(f0.0) mov (8|M0) acc0.0<1>:f r2.0<1;1,0>:f\n"
		"(f1.0) mov (8|M0) acc0.0<1>:f r3.0<1;1,0>:f\n"
		"(f0.0) mov (8|M0) r127.0<1>:f acc0.0<1;1,0>:f\n" EOT);
	assert_false(live_before(0, XP_REGS_ACC));
	assert_true(live_before(1, XP_REGS_ACC));
}

static void an_indirect_read_may_need_any_register(void **state)
{
	(void)state;
	analyse("mov (8|M0) r127.0<1>:d r[a0.0]<1;1,0>:d\n" EOT);
	assert_true(live_before(0, 77));
	assert_false(live_before(1, 77));
}

static void a_subroutine_keeps_what_its_callers_need(void **state)
{
	(void)state;
	analyse("call (8|M0) r5.0 sub\n"
		"mov (8|M0) r11.0<1>:d r10.0<1;1,0>:d\n"
		"call (8|M0) r5.0 sub\n"
		"mov (8|M0) r127.0<1>:d r11.0<1;1,0>:d\n" EOT "sub:\nret (8|M0) r5.0\n");
	assert_int_equal(kernel.cfg->blocks.items[3].function, 3);
	assert_int_equal(edge_flags(3, 1), BOTH | XP_EDGE_RETURN);
	assert_int_equal(edge_flags(3, 2), BOTH | XP_EDGE_RETURN);
	assert_true(live_before(5, 10));
	assert_true(live_before(5, 11));
	assert_false(kernel.cfg->has_unknown_targets);
}

static void a_jump_through_a_register_is_noted(void **state)
{
	(void)state;
	analyse("(W) jmpi r5.0\n" EOT);
	assert_true(kernel.cfg->has_unknown_targets);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(threads_and_lanes_take_different_edges, forget),
		cmocka_unit_test_teardown(a_waiting_lane_keeps_its_registers, forget),
		cmocka_unit_test_teardown(lanes_stop_waiting_at_their_join, forget),
		cmocka_unit_test_teardown(a_lane_that_left_a_loop_keeps_its_result, forget),
		cmocka_unit_test_teardown(a_masked_write_leaves_other_lanes_for_an_unmasked_read,
					  forget),
		cmocka_unit_test_teardown(the_accumulator_lives_from_mul_to_mach, forget),
		cmocka_unit_test_teardown(
			a_predicated_write_starts_an_accumulator_only_at_the_top_of_a_block,
			forget),
		cmocka_unit_test_teardown(an_indirect_read_may_need_any_register, forget),
		cmocka_unit_test_teardown(a_subroutine_keeps_what_its_callers_need, forget),
		cmocka_unit_test_teardown(a_jump_through_a_register_is_noted, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
