/* SPDX-License-Identifier: MIT */
/* Control flow, what is counted, and what a thread can read about itself. */
#include "tests/unit/eu/machine.h"

/* Three instructions that leave each lane's number in r20 and r21. */
#define LANE_NUMBERS                                           \
	"(W) mov (8|M0) r19.0<1>:w 0x76543210:v\n"             \
	"(W) add (8|M0) r19.8<1>:w r19.0<1;1,0>:w 8:w {A@1}\n" \
	"(W) mov (16|M0) r20.0<1>:d r19.0<1;1,0>:w {A@1}\n"
#define LANES_BELOW(n) "cmp (16|M0) (lt)f0.0 null<1>:d r20.0<1;1,0>:d " #n ":w {A@1}\n"
#define SET(value) "mov (16|M0) r10.0<1>:d " #value ":w {A@1}\n"
#define ADD(value) "add (16|M0) r10.0<1>:d r10.0<1;1,0>:d " #value ":w {A@1}\n"

/* Those of LANE_NUMBERS, REPORT and END. */
#define FRAME_INSTRUCTIONS 8

static void run_framed(struct machine *m, const char *body, unsigned int instructions,
		       unsigned int lane_instructions)
{
	struct xp_buffer text = { 0 };

	xp_buffer_printf(&text, LANE_NUMBERS "%s" REPORT(8) END, body);
	assert_ok(machine_run(m, text.items), &m->error);
	xp_buffer_free(&text);
	assert_int_equal(m->result.instructions, FRAME_INSTRUCTIONS + instructions);
	assert_int_equal(m->result.lane_instructions, 16 * FRAME_INSTRUCTIONS + lane_instructions);
	assert_int_equal(m->result.messages, 2);
}

static void a_join_counts_with_the_lanes_that_it_wakes(void **state)
{
	struct machine *m = *state;

	run_framed(
		m,
		LANES_BELOW(5) "(f0.0) goto (16|M0) LA LA\n" SET(
			1) "goto (16|M0) LA LB\nLA:\njoin (16|M0) LB\n" SET(2) "LB:\njoin (16|M0) "
									       "LC\nLC:\n",
		7, 16 + 16 + 11 + 11 + 5 + 5 + 16);
	for (unsigned int lane = 0; lane < 16; lane++)
		assert_int_equal(m->words[OUTPUT / 4 + lane], lane < 5 ? 2 : 1);
}

static void a_join_that_wakes_no_lane_does_not_count(void **state)
{
	run_framed(*state,
		   "goto (16|M0) LA LB\n" SET(1) "LA:\njoin (16|M0) LB\n" SET(
			   2) "LB:\njoin (16|M0) LC\nLC:\n",
		   2, 32);
}

static void if_and_else_part_the_lanes(void **state)
{
	struct machine *m = *state;

	run_framed(m,
		   LANES_BELOW(3) "(f0.0) if (16|M0) LA LB\n" SET(
			   1) "else (16|M0) LB LB\nLA:\n" SET(2) "LB:\nendif (16|M0) LC\nLC:\n",
		   6, 16 + 16 + 3 + 3 + 13 + 16);
	for (unsigned int lane = 0; lane < 16; lane++)
		assert_int_equal(m->words[OUTPUT / 4 + lane], lane < 3 ? 1 : 2);
}

static void each_lane_leaves_a_loop_in_its_own_round(void **state)
{
#define ROUND "LA:\n" ADD(1) "cmp (16|M0) (le)f0.0 null<1>:d r10.0<1;1,0>:d r20.0<1;1,0>:d {A@1}\n"
	static const struct {
		const char *body;
		unsigned int instructions, lane_instructions;
	} loops[] = {
		{ SET(0) ROUND "(f0.0) goto.b (16|M0) LB LA\nLB:\njoin (16|M0) LC\nLC:\n",
		  2 + 3 * 16, 32 + 3 * 136 },
		{ SET(0) ROUND "(f0.0) while (16|M0) LA\n", 1 + 3 * 16, 16 + 3 * 136 },
		{ SET(0) ROUND "(~f0.0) break (16|M0) LB LB\nLB:\nwhile (16|M0) LA\n",
		  1 + 3 * 16 + 15, 16 + 3 * 136 + 120 },
	};
	struct machine *m = *state;

	for (size_t i = 0; i < XP_COUNT_OF(loops); i++) {
		run_framed(m, loops[i].body, loops[i].instructions, loops[i].lane_instructions);
		for (unsigned int lane = 0; lane < 16; lane++)
			assert_int_equal(m->words[OUTPUT / 4 + lane], lane + 1);
	}
}

static void a_call_takes_only_its_lanes_and_waits_for_all_to_return(void **state)
{
	struct machine *m = *state;

	run_framed(m,
		   SET(0) LANES_BELOW(8) "(f0.0) call (16|M0) r30.0 LF {A@1}\n" ADD(
			   100) "(W) jmpi LZ\n"
				"LF:\n" ADD(1)
					LANES_BELOW(2) "(f0.0) ret (16|M0) r30.0 {A@1}\n" ADD(
						10) "ret (16|M0) r30.0\nLZ:\n",
		   10, 5 * 16 + 3 * 8 + 2 * 6);
	for (unsigned int lane = 0; lane < 16; lane++)
		assert_int_equal(m->words[OUTPUT / 4 + lane], lane < 2	 ? 101
							      : lane < 8 ? 111
									 : 100);
}

static void a_function_in_another_section_is_decoded_when_it_changes(void **state)
{
	struct machine *m = *state;

	for (unsigned int i = 0; i < 2; i++) {
		struct xp_buffer code = { 0 };

		assert_ok(
			xp_assemble(m->launch.platform,
				    i ? SET(8) "ret (16|M0) r30.0\n" : SET(7) "ret (16|M0) r30.0\n",
				    &code, &m->error),
			&m->error);
		memcpy(m->bytes + 0x4000, code.items, code.count);
		xp_buffer_free(&code);
		run_framed(
			m,
			"(W) mov (1|M0) r31.0<1>:ud 0x4000:ud\ncalla (16|M0) r30.0 r31.0 {A@1}\n",
			4, 4 * 16);
		assert_int_equal(m->words[OUTPUT / 4], 7 + i);
	}
}

/* Each bit of the group's id leaves a store in flight or not. */
static void more_states_of_the_scoreboard_than_are_remembered(void **state)
{
	const unsigned int bits = 14;
	struct machine *m = *state;
	struct xp_buffer text = { 0 };

	for (unsigned int i = 0; i < bits; i++)
		xp_buffer_printf(
			&text,
			"(W) and (1|M0) (eq)f0.0 null<1>:ud r0.1<0;1,0>:ud %u:uw\n(W&f0.0) jmpi "
			"L%u\n(W) send.slm (1|M0) null r1 r2:1 0x0 0x02008504 {$%u}\nL%u:\n",
			1 << i, i, i, i);
	xp_buffer_printf(&text, END);
	m->launch.group_end[0] = 1 << bits;
	assert_ok(machine_run(m, text.items), &m->error);
	assert_int_equal(m->result.messages, (bits / 2 + 1) << bits);
	xp_buffer_free(&text);
}

static void a_fused_thread_is_dragged_through_a_guarded_block(void **state)
{
#define SKIPPED(guard)                                                                          \
	"goto (16|M0) LA LA\n" guard                                                            \
	"(W) send.dc0 (1|M0) r10 r60 null 0x0 0x021108FF {$0}\nLA:\njoin (16|M0) LB\nLB:\n(W) " \
	"send.ts (8|M0) null r127 null 0x0 0x02000010 {EOT}\n"
	const char *guarded =
		SKIPPED("cmp (16|M0) (eq)f0.0 null<1>:uw r0.0<0;1,0>:uw r0.0<0;1,0>:uw\n");
	struct machine *m = *state;

	m->launch.platform = xp_platform_by_name("tgl");
	assert_ok(machine_run(m, SKIPPED("nop\n")), &m->error);
	machine_expect_fault(m, guarded, 32, "unmapped");
	assert_int_equal(m->result.instructions, 1);
}

static void ce0_shows_lanes_that_were_never_dispatched(void **state)
{
	struct machine *m = *state;

	m->launch.last_thread_mask = 0xff;
	assert_ok(machine_run(m,
			      LANE_NUMBERS LANES_BELOW(
				      2) "(f0.0) goto (16|M0) LA LA\n(W) mov (1|M0) r10.0<1>:ud "
					 "ce0.0<0;1,0>:ud {A@1}\n"
					 "(W) mov (1|M0) r10.1<1>:ud sr0.2<0;1,0>:ud {A@1}\nLA:\n"
					 "join (16|M0) LB\nLB:\n" REPORT(8) END),
		  &m->error);
	assert_int_equal(m->words[OUTPUT / 4], 0xfffffffc);
	assert_int_equal(m->words[OUTPUT / 4 + 1], 0xff);
}

static void the_clock_follows_the_documented_model(void **state)
{
	struct machine *m = *state;

	assert_ok(machine_run(m, "(W) mov (2|M0) r10.0<1>:ud tm0.0<1;1,0>:ud\nnop\n" REPORT(
					 8) "(W) mov (2|M0) r10.2<1>:ud tm0.0<1;1,0>:ud "
					    "{$15.src}\n" REPORT(8) END),
		  &m->error);
	assert_int_equal(m->longs[OUTPUT / 8 + 1] - m->longs[OUTPUT / 8], 4 * 2 + 200);
}

static void note_block(void *context, const struct xp_eu_block_event *event)
{
	xp_buffer_printf(context, "%u.%u+%d:%x ", event->id.group[1], event->id.thread,
			 (int)event->pc, event->lanes);
}

static void the_log_gives_blocks_in_a_fixed_order(void **state)
{
	struct machine *m = *state;
	struct xp_buffer log = { 0 };

	m->launch.group_start[1] = 4;
	m->launch.group_end[1] = 6;
	m->launch.threads_per_group = 2;
	m->launch.last_thread_mask = 1;
	m->options = (struct xp_eu_options){ .log_block = note_block, .log_context = &log };
	assert_ok(machine_run(m, "(W) jmpi LA\nnop\nLA:\n" END), &m->error);
	assert_string_equal(
		log.items,
		"4.0+0:ffff 4.0+32:ffff 4.1+0:1 4.1+32:1 5.0+0:ffff 5.0+32:ffff 5.1+0:1 5.1+32:1 ");
	xp_buffer_free(&log);
}

static void an_endless_kernel_can_be_cancelled(void **state)
{
	struct machine *m = *state;
	atomic_bool cancel = true;

	m->options.cancel = &cancel;
	assert_int_equal(machine_run(m, "LA:\nnop\n(W) jmpi LA\n" END), -ECANCELED);
}

static void other_code_at_the_same_address_is_decoded_anew(void **state)
{
	struct machine *m = *state;
	struct xp_buffer text = { 0 };

	/* More kernels than the cache holds, each twice. */
	for (unsigned int i = 0; i < 200; i++) {
		text.count = 0;
		xp_buffer_printf(&text, "mov (1|M0) r10.0<1>:d %u:w", i / 2 % 70);
		machine_compute(m, text.items);
		assert_int_equal(m->words[OUTPUT / 4], i / 2 % 70);
	}
	xp_buffer_free(&text);
}

static void local_ids_are_generated_in_the_walk_order(void **state)
{
	struct machine *m = *state;
	const uint16_t *ids = (const uint16_t *)(m->bytes + OUTPUT);

	m->launch.payload = (struct xp_eu_payload){
		.local_id_mask = 3, .walk_order = 2, .inline_bytes = 32, .inline_data = { 42 }
	};
	memcpy(m->launch.local_size, (uint32_t[]){ 8, 2, 1 }, sizeof(m->launch.local_size));
	machine_compute(
		m, "mov (16|M0) r10.0<1>:ud r1.0<1;1,0>:ud\nmov (8|M0) r12.0<1>:ud r3.0<1;1,0>:ud");
	for (unsigned int lane = 0; lane < 16; lane++) {
		assert_int_equal(ids[lane], lane / 2);
		assert_int_equal(ids[16 + lane], lane % 2);
	}
	assert_int_equal(ids[32], 42);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		machine_test(a_join_counts_with_the_lanes_that_it_wakes),
		machine_test(a_join_that_wakes_no_lane_does_not_count),
		machine_test(if_and_else_part_the_lanes),
		machine_test(each_lane_leaves_a_loop_in_its_own_round),
		machine_test(a_call_takes_only_its_lanes_and_waits_for_all_to_return),
		machine_test(a_function_in_another_section_is_decoded_when_it_changes),
		machine_test(more_states_of_the_scoreboard_than_are_remembered),
		machine_test(a_fused_thread_is_dragged_through_a_guarded_block),
		machine_test(ce0_shows_lanes_that_were_never_dispatched),
		machine_test(the_clock_follows_the_documented_model),
		machine_test(the_log_gives_blocks_in_a_fixed_order),
		machine_test(an_endless_kernel_can_be_cancelled),
		machine_test(other_code_at_the_same_address_is_decoded_anew),
		machine_test(local_ids_are_generated_in_the_walk_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
