/* SPDX-License-Identifier: MIT */
/* Loads, stores, atomics and barriers. The addresses come in r1 and on. */
#include "tests/unit/eu/machine.h"

#define FENCE "(W) send.ugm (1|M0) r40 r0 null:0 0x0 0x0210641F {$9}\nsync.nop null {$9.dst}\n"
#define BARRIER                                         \
	"(W) mov (1|M0) r50.2<1>:ud 0x0:ud {$8.src}\n"  \
	"(W) mov (2|M0) r50.10<1>:ub r0.11<0;1,0>:ub\n" \
	"(W) send.gtwy (1|M0) null r50 null:0 0x0 0x02000004 {A@1,$8}\n(W) sync.bar null\n"

static void bind_surface(struct machine *m, unsigned int index, uint32_t type, uint32_t size)
{
	uint32_t at = STATES + 64 + 64 * index, *state = &m->words[at / 4];

	m->words[STATES / 4 + index] = at;
	state[0] = type << 29;
	state[2] = (size - 1) % 128 | (size - 1) / 128 << 16;
	state[3] = size - 1;
	m->longs[at / 8 + 4] = BASE + DATA;
}

static void vectors_load_alike_across_windows(void **state)
{
	struct machine *m = *state;

	for (unsigned int i = 0; i < 4096; i++)
		m->bytes[DATA + i] = i * 7 + i / 256;
	for (unsigned int lane = 0; lane < 16; lane++)
		m->longs[INPUT / 8 + lane] = BASE + DATA + 61 * lane;
	for (m->window_bytes = MEMORY_BYTES; m->window_bytes >= 8; m->window_bytes /= 128) {
		machine_compute(m, "send.ugm (16|M0) r10 r1 null:0 0x0 0x08602580 {$0}");
		for (unsigned int i = 0; i < 48; i++)
			assert_memory_equal(&m->words[OUTPUT / 4 + i],
					    m->bytes + DATA + 61 * (i % 16) + 4 * (i / 16), 4);
	}
}

static void a_buffer_ends_in_zeros(void **state)
{
	struct machine *m = *state;

	bind_surface(m, 1, 4, 40);
	for (unsigned int lane = 0; lane < 16; lane++) {
		m->words[INPUT / 4 + lane] = 4 * lane;
		m->words[DATA / 4 + lane] = 1000;
	}
	machine_compute(m, "send.ugm (16|M0) r10 r1 null:0 0x1000000 0x64200500 {$0}\nsend.ugm "
			   "(16|M0) null r1 r1:2 0x1000000 0x64000504 {$0}");
	for (unsigned int lane = 0; lane < 16; lane++) {
		assert_int_equal(m->words[OUTPUT / 4 + lane], lane < 10 ? 1000 : 0);
		assert_int_equal(m->words[DATA / 4 + lane], lane < 10 ? 4 * lane : 1000);
	}
}

static void each_thread_has_its_own_scratch_space(void **state)
{
	struct machine *m = *state;

	bind_surface(m, 0, 6, 64);
	m->launch.state.scratch_offset = (STATES + 64) << 4;
	m->launch.threads_per_group = 3;
	machine_compute(m, "(W) send.dc0 (8|M0) null r0 r0:1 0x0 0x020E0001 {$0}");
	for (unsigned int thread = 0; thread < 3; thread++)
		assert_int_equal(m->bytes[DATA + 64 * thread + 32 + 8], thread);
	machine_expect_fault(m, "(W) send.dc0 (8|M0) null r0 r0:1 0x0 0x020E0002 {$0}\n" END, 0,
			     "offset 64 of a scratch space of 64 bytes");
}

static void atomics_of_all_host_threads_add_up(void **state)
{
	struct machine *m = *state;

	for (unsigned int lane = 0; lane < 16; lane++) {
		m->longs[INPUT / 8 + lane] = BASE + DATA + lane % 2 * 8;
		m->longs[INPUT / 8 + 16 + lane] = UINT32_MAX;
	}
	m->launch.group_end[0] = 5000;
	m->launch.group_end[2] = 4;
	m->launch.threads_per_group = 2;
	assert_ok(
		machine_run(m, "(W) send.ugm (16|M0) null r1 r5:4 0x0 0x0800078C {$0}\n" FENCE END),
		&m->error);
	assert_int_equal(m->result.threads, 40000);
	assert_int_equal(m->result.messages, 3 * 40000);
	assert_int_equal(m->longs[DATA / 8], UINT64_C(40000) * 8 * UINT32_MAX);
	assert_int_equal(m->longs[DATA / 8 + 1], m->longs[DATA / 8]);
}

static void an_atomic_returns_what_the_lane_before_left(void **state)
{
	struct machine *m = *state;

	for (unsigned int lane = 0; lane < 16; lane++)
		m->longs[INPUT / 8 + lane] = BASE + DATA;
	machine_compute(m, "send.ugm (16|M0) r10 r1 null:0 0x0 0x08200588 {$0}");
	for (unsigned int lane = 0; lane < 16; lane++)
		assert_int_equal(m->words[OUTPUT / 4 + lane], lane);
}

static void a_barrier_waits_for_the_whole_group(void **state)
{
	struct machine *m = *state;

	/* Each thread stores its index in local memory, and the last to pass reports them all. */
	m->launch.threads_per_group = 8;
	m->launch.slm_bytes = 1024;
	assert_ok(machine_run(m,
			      "(W) mov (1|M0) r20.0<1>:ud r0.8<0;1,0>:ub\n(W) shl (1|M0) "
			      "r21.0<1>:ud r0.8<0;1,0>:ub 2:w\n"
			      "(W) send.slm (1|M0) null r21 r20:1 0x0 0x02000504 {A@1,$0}\n" BARRIER
				      BARRIER
			      "(W) mov (1|M0) r22.0<1>:ud 0x10000000:ud\n(W) send.slm "
			      "(1|M0) r10 r22 null:0 0x0 0x0220D500 {A@1,$1}\n"
			      "(W) cmp (1|M0) (eq)f0.0 null<1>:ud r20.0<0;1,0>:ud "
			      "0x0:ud\n(W&~f0.0) jmpi LZ\n" REPORT(8) "LZ:\n" END),
		  &m->error);
	for (unsigned int i = 0; i < 16; i++)
		assert_int_equal(m->words[OUTPUT / 4 + i], i < 8 ? i : POISON);
	machine_expect_fault(m,
			     "(W) cmp (1|M0) (eq)f0.0 null<1>:ud r0.8<0;1,0>:ub 0x0:uw\n(W&f0.0) "
			     "jmpi LZ\n" BARRIER "LZ:\n" END,
			     0x50, "only 7 of the group's 8 threads");
}

static void note_access(void *context, const struct xp_eu_access_event *event)
{
	xp_buffer_printf(context, "%u:%u:%d:%d:%x+%u ", event->pc, event->lane, event->space,
			 event->operation, (unsigned int)event->address, event->bytes);
}

static void the_log_gives_each_enabled_lane(void **state)
{
	struct machine *m = *state;
	struct xp_buffer log = { 0 };

	m->longs[INPUT / 8] = BASE + 0x10;
	m->longs[INPUT / 8 + 2] = BASE + 0x20;
	m->launch.last_thread_mask = 5;
	m->options = (struct xp_eu_options){ .log_access = note_access, .log_context = &log };
	assert_ok(machine_run(m,
			      "send.ugm (16|M0) r10 r1 null:0 0x0 0x08602580 {$0}\n" REPORT(8) END),
		  &m->error);
	assert_string_equal(log.items, "0:0:0:0:10+12 0:2:0:0:20+12 48:0:0:1:a000+256 ");
	xp_buffer_free(&log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		machine_test(vectors_load_alike_across_windows),
		machine_test(a_buffer_ends_in_zeros),
		machine_test(each_thread_has_its_own_scratch_space),
		machine_test(atomics_of_all_host_threads_add_up),
		machine_test(an_atomic_returns_what_the_lane_before_left),
		machine_test(a_barrier_waits_for_the_whole_group),
		machine_test(the_log_gives_each_enabled_lane),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
