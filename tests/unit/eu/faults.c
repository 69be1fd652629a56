/* SPDX-License-Identifier: MIT */
/* What stops a launch, and what must not. r1 holds a good address and r2 a misaligned one. */
#include "tests/unit/eu/machine.h"

#define LOAD(swsb) "(W) send.ugm (1|M0) r10 r1 null:0 0x0 0x02108580 {" swsb "}\n"
#define STORE(swsb) "(W) send.ugm (1|M0) null r1 r10:1 0x0 0x02008584 {" swsb "}\n"
#define WRITE(type, swsb) "(W) mov (8|M0) r10.0<1>:" #type " r5.0<1;1,0>:" #type " {" swsb "}\n"
#define READ(type, swsb) "(W) mov (8|M0) r11.0<1>:" #type " r10.0<1;1,0>:" #type " {" swsb "}\n"
#define OTHER "(W) mov (8|M0) r30.0<1>:d 0:w\n"
#define FIVE OTHER OTHER OTHER OTHER OTHER
#define ATOMIC(address) "(W) send.ugm (1|M0) null " #address " r5:2 0x0 0x0400078C {$0}\n"
#define FENCE "(W) send.ugm (1|M0) r40 r0 null:0 0x0 0x0210641F {$1}\n"

/* Lanes 0 to 7 load r10, then the others run `other`, and then all run `after`. */
#define BOTH_SIDES(other, after)                                                                \
	"(W) mov (1|M0) f0.0<1>:uw 0xff00:uw\n(f0.0) goto (16|M0) LA LA\nsend.slm (16|M0) r10 " \
	"r60 null:0 0x0 0x04200500 {$3}\ngoto (16|M0) LA LB\nLA:\njoin (16|M0) LB\n" other      \
	"LB:\njoin (16|M0) LC\nLC:\n" after END
#define MASKED_READ "mov (16|M0) r20.0<1>:d r10.0<1;1,0>:d\n"

struct example {
	const char *code;
	int index; /* of the instruction at fault */
	const char *reason;
};

static void check_examples(struct machine *m, const struct example *examples, size_t count)
{
	m->longs[INPUT / 8] = BASE + DATA;
	m->longs[INPUT / 8 + 4] = BASE + DATA + 4;
	for (const struct example *example = examples; example < examples + count; example++)
		if (example->reason)
			machine_expect_fault(m, example->code, 16 * example->index,
					     example->reason);
		else
			assert_ok(machine_run(m, example->code), &m->error);
}

static void a_missing_wait_is_named(void **state)
{
	static const struct example examples[] = {
		{ LOAD("$3") READ(d, "") END, 1, "must wait for $3.dst" },
		{ LOAD("$3") READ(d, "$3.src") END, 1, "reads r10" },
		{ LOAD("$3") WRITE(d, "$2.dst") END, 1, "writes r10" },
		{ LOAD("$3") LOAD("$4") END, 1, "$3.dst" },
		{ STORE("$3") WRITE(d, "") END, 1, "$3.src" },
		{ LOAD("$3") "sync.allrd null\n" READ(d, "") END, 2, "$3.dst" },
		{ WRITE(d, "") READ(d, "") END, 1, "I@1" },
		{ WRITE(d, "") OTHER READ(d, "I@3") END, 2, "I@2" },
		{ WRITE(f, "") READ(f, "I@1") END, 1, "F@1" },
		{ WRITE(f, "") WRITE(d, "") END, 1, "F@1" },
		{ READ(d, "") WRITE(f, "") END, 1, "may still be reading" },
		{ WRITE(d, "") STORE("$0") END, 1, "I@1" },
		{ WRITE(d, "") FIVE FIVE READ(d, "") END, 11, "I@7" },
		{ LOAD("$3") "(W) jmpi LA\nsync.allwr null\nLA:\n" READ(d, "") END, 3, "$3.dst" },
		{ BOTH_SIDES("", MASKED_READ), 6, "$3.dst" },
		{ BOTH_SIDES(WRITE(d, ""), ""), 5, "$3.dst" },
		{ WRITE(f, "") "(W) mov (1|M0) r20.0<1>:ud sr0.2<0;1,0>:ud {I@1}\n" END, 1,
		  "all pipes" },
		{ "(W) mov (1|M0) r20.0<1>:ud ce0.0<0;1,0>:ud\n" OTHER END, 1,
		  "follows a read of ce0" },
		{ LOAD("") END, 0, "takes no token" },
	};

	check_examples(*state, examples, XP_COUNT_OF(examples));
}

static void what_the_hardware_orders_needs_no_wait(void **state)
{
	static const struct example examples[] = {
		{ .code = LOAD("$3") READ(d, "$3.dst") END },
		{ .code = LOAD("$3") LOAD("$3") END },
		{ .code = "(W) mov (1|M0) tm0.4<1>:ud 0x20:ud\n" END },
		{ .code = LOAD("$3") "sync.allwr ($1,$3)\n" READ(d, "") END },
		{ .code = STORE("$3") LOAD("$4") END },
		{ .code = STORE("$3") STORE("$4") WRITE(d, "$4.src") END },
		{ .code = WRITE(d, "") OTHER READ(d, "I@1") END },
		{ .code = READ(d, "") WRITE(d, "") WRITE(d, "") END },
		{ .code = WRITE(d, "") FIVE FIVE OTHER READ(d, "") END },
		{ .code = WRITE(d, "") "(W) jmpi LA\nnop\nLA:\n" READ(d, "") END },
		{ .code = BOTH_SIDES(MASKED_READ, "") },
		{ .code = ATOMIC(r1) "call (16|M0) r30.0 LA\n" END "LA:\nret (16|M0) r30.0\n" },
		{ .code = ATOMIC(r1) FENCE "sync.nop null {$1.dst}\n" END },
	};

	check_examples(*state, examples, XP_COUNT_OF(examples));
}

static void what_silicon_would_get_wrong_is_refused(void **state)
{
	static const struct example examples[] = {
		{ "nop\n(W) send.ugm (1|M0) r10 r60 null:0 0x0 0x02108580 {$0}\n" END, 1,
		  "loads from the unmapped address 0xdbdbdbdbdbdb" },
		{ ATOMIC(r2) END, 0, "misaligned" },
		{ "(W) send.ugm (16|M0) r10 r1 null:0 0x0 0x04200580 {$0}\n" END, 0,
		  "payload is too short" },
		{ "(W) send.ugm (16|M0) r10 r1 null:0 0x0 0x08100580 {$0}\n" END, 0,
		  "destination is too short" },
		{ "(W) send.ugm (16|M0) r10 r126 null:0 0x0 0x08200580 {$0}\n" END, 0,
		  "past the last register" },
		{ "send.smpl (16|M0) r10 r1 null:0 0x0 0x088A0001 {$0}\n" END, 0,
		  "images and samplers" },
		{ "(W) send.ugm (1|M0) r10 r1 null:0 0x0 0x0210003E {$0}\n" END, 0,
		  "unknown ugm message" },
		{ "mov (16|M0) r10.0<2>:d 0:w\n" END, 0, "more than two registers" },
		{ "mov (8|M0) r200.0<1>:d 0:w\n" END, 0, "past the last register" },
		{ "add (8|M0) r10.0<1>:f r1.0<1;1,0>:f r2.0<1;1,0>:d\n" END, 0,
		  "mixes integer and floating-point" },
		{ "add (8|M0) r10.0<1>:b r1.0<1;1,0>:b 1:w\n" END, 0, "packed bytes" },
		{ "mov (4|M0) r10.0<1>:q r1.0<1;1,0>:q\n" END, 0, "dg2 has no type :q" },
		{ "halt (16|M0) LA LA\nLA:\n" END, 0, "not supported" },
		{ "(W) send.gtwy (8|M0) null r10 null:0 0x0 0x02000010 {EOT}\n", 0,
		  "r112 or above" },
		{ ATOMIC(r1) END, 2, "no fence" },
		{ ATOMIC(r1) FENCE END, 3, "before its fence" },
		{ "goto (8|M0) LA LA\n" END "LA:\njoin (16|M0) LB\nLB:\nnop\n", 2,
		  "lanes 0xff wait" },
		{ "nop\nnop\n", 2, "no instruction starts here" },
	};

	check_examples(*state, examples, XP_COUNT_OF(examples));
}

static void damaged_code_runs_or_is_refused(void **state)
{
	static const char *const samples[] = {
		"(f0.1) mad (16|M0) (lt)f0.1 (sat)r10.0<1>:f -r1.0<1;0>:f r2.0<0;0>:f "
		"acc0.0<1>:f\n" END,
		"add (8|M8) r10.1<2>:d r[a0.2,4]<1,0>:w 3:w {AccWrEn}\n" END,
		"(W) mov (1|M0) a0.0<1>:ud sr0.2<0;1,0>:ud\n" END,
		"mach (8|M0) r10.0<1>:d r1.0<1;1,0>:d r2.0<0;1,0>:d\n" END,
		"math.inv (8|M0) r10.0<1>:f r1.0<4;2,1>:f {$1}\n" END,
		"dpas.8x8 (8|M0) r10:f r20:f r30:bf r40.0:bf {$1}\n" END,
		"send.slm (16|M0) r10 r1 r3:4 0x0 0x04200512 {$0}\n" END,
		"send.dc1 (8|M0) r10 r1 r3:4 0x0 0x024060FE {$0}\n" END,
		"(f0.0) call (16|M0) r30.0 LA\nLA:\n" END,
		STORE("$0") END,
	};
	struct machine *m = *state;
	unsigned int seed = 1, ran = 0, refused = 0;
	atomic_bool cancel = true;

	m->options.cancel = &cancel;
	m->launch.slm_bytes = 1024;
	for (unsigned int i = 0; i < 10000; i++) {
		m->longs[INPUT / 8] = BASE + DATA;
		machine_load(m, samples[i % XP_COUNT_OF(samples)]);
		for (unsigned int flips = 1 + i % 7; flips; flips--)
			m->bytes[rand_r(&seed) % 16] ^= 1 << rand_r(&seed) % 8;

		int err = xp_eu_run(m->eu, &m->launch, &m->options, &m->result, &m->error);

		ran += err == -ECANCELED;
		refused += err == -EFAULT;
	}
	assert_int_equal(ran + refused, 10000);
	assert_true(ran > 1000 && refused > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		machine_test(a_missing_wait_is_named),
		machine_test(what_the_hardware_orders_needs_no_wait),
		machine_test(what_silicon_would_get_wrong_is_refused),
		machine_test(damaged_code_runs_or_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
