/* SPDX-License-Identifier: MIT */
/* The tool check on made-up records, in orders that the virtual GPU does not produce. */
#include "tests/unit/user/accesses.h"

#define FINDINGS "SELECT kind, pc, other_pc, count FROM findings"
#define BUFFER 0x10000
#define KERNEL 0x77

static void store_value(uint32_t slot, uint32_t pc, uint32_t address, uint32_t value)
{
	put(XP_TRACE_ACCESS | STORE | XP_TRACE_HAS_VALUES, slot, pc, 1, 4, 0, address, 0, value);
}

static void barrier(uint32_t slot)
{
	put(XP_TRACE_BARRIER, slot, 8, 1);
}

static void allocate(uint64_t name, uint64_t bytes, bool is_handle)
{
	tell(XP_EVENT_ALLOCATED,
	     (struct xp_event_allocated){ .name = name, .bytes = bytes, .is_handle = is_handle });
}

static void a_barrier_orders_only_its_own_group(void **state)
{
	(void)state;
	start_thread(0, 0, 0);
	start_thread(1, 0, 1);
	start_thread(2, 1, 0);
	store_value(0, 16, BUFFER, 1);
	barrier(0), barrier(1), barrier(2);
	touch(1, 32, LOAD, 1, BUFFER, 0);
	touch(2, 48, LOAD, 1, BUFFER, 0);
	analyse(XP_TOOL_CHECK);
	assert_rows("SELECT kind, pc, other_pc, work_item, other_work_item FROM findings",
		    "race 16 48 thread 0 of group (0,0,0) thread 0 of group (1,0,0);");
}

static void a_strangers_load_is_remembered_behind_later_ones(void **state)
{
	(void)state;
	start_thread(9, 1, 0);
	touch(9, 16, LOAD, 1, BUFFER, 0);
	for (uint32_t slot = 0; slot < 4; slot++) {
		start_thread(slot, 0, slot);
		touch(slot, 32, LOAD, 1, BUFFER, 0);
	}
	for (uint32_t slot = 0; slot < 4; slot++)
		barrier(slot);
	store_value(0, 48, BUFFER, 1);
	analyse(XP_TOOL_CHECK);
	assert_rows(FINDINGS, "race 48 16 1;");
}

static void a_fence_and_an_atomic_hand_data_over(void **state)
{
	(void)state;
	start_thread(0, 0, 0);
	start_thread(1, 1, 0);
	store_value(0, 16, BUFFER, 1);
	put(XP_TRACE_FENCE, 0, 24, 1);
	store_value(0, 32, BUFFER + 4, 1);
	touch(0, 48, ATOMIC, 1, BUFFER + 64, 0);
	touch(1, 48, ATOMIC, 1, BUFFER + 64, 0);
	touch(1, 64, LOAD, 3, BUFFER, 4);
	analyse(XP_TOOL_CHECK);
	assert_rows(FINDINGS, "race 32 64 1;");
}

static void lanes_of_one_thread_race_only_on_request(void **state)
{
	(void)state;
	for (int asked = 0; asked < 2; asked++) {
		test.options.checks_lanes = asked;
		start_thread(0, 0, 0);
		touch(0, 16, STORE | LOCAL, 0xf, 0, 4);
		touch(0, 32, LOAD | LOCAL, 0xf, 12, -4);
		analyse(XP_TOOL_CHECK);
		assert_rows(FINDINGS, asked ? "race 16 32 4;" : "");
	}
}

static void a_launch_sees_the_memory_of_its_time(void **state)
{
	(void)state;
	allocate(BUFFER, 16, false);
	tell(XP_EVENT_WRITTEN, (struct xp_event_written){ 0, BUFFER + 4, 8 });
	tell(XP_EVENT_LAUNCHED, (struct xp_event_launched){ 1, 0, true });
	tell(XP_EVENT_FREED, (struct xp_event_freed){ BUFFER, false });
	allocate(BUFFER, 4096, false);
	start_thread(0, 0, 0);
	touch(0, 16, LOAD, 0x7f, BUFFER - 4, 4);
	analyse_told(1, XP_TOOL_CHECK);
	assert_rows("SELECT kind, count, region_offset, region_bytes FROM findings",
		    "out-of-bounds 3 -4 16;uninitialized 2 0 16;");
}

static void a_sub_buffer_has_its_own_bounds_and_its_parents_bytes(void **state)
{
	(void)state;
	allocate(0xa, 256, true);
	tell(XP_EVENT_ALLOCATED, (struct xp_event_allocated){ 0xb, 16, 0xa, 128, true, false });
	tell(XP_EVENT_WRITTEN, (struct xp_event_written){ 0xa, 120, 16 });
	tell(XP_EVENT_ARGUMENT, (struct xp_event_argument){ KERNEL, 0xb, 0, 2 });
	tell(XP_EVENT_ARGUMENTS_TAKEN, (struct xp_event_arguments_taken){ KERNEL, 1, true });
	tell(XP_EVENT_ARGUMENT, (struct xp_event_argument){ KERNEL, 0xa, 0, 2 });
	start_thread(0, 0, 0);
	put(XP_TRACE_POINTER, 0, 0, 0, XP_TRACE_GLOBAL_ARGUMENT | 2 << 8, 0, BUFFER, 0);
	touch(0, 16, LOAD, 0x1f, BUFFER, 4);
	analyse(XP_TOOL_CHECK);
	assert_rows("SELECT kind, count, argument, region_offset FROM findings",
		    "out-of-bounds 1 2 16;uninitialized 2 2 8;");
}

static void a_launch_without_probes_may_have_written_anything(void **state)
{
	(void)state;
	allocate(BUFFER, 64, false);
	test.launches++;
	tell(XP_EVENT_LAUNCHED, (struct xp_event_launched){ test.launches, 0, false });
	allocate(2 * BUFFER, 64, false);
	start_thread(0, 0, 0);
	touch(0, 16, LOAD, 1, BUFFER, 0);
	touch(0, 32, LOAD, 1, 2 * BUFFER, 0);
	analyse(XP_TOOL_CHECK);
	assert_rows(FINDINGS, "uninitialized 32 32 1;");
}

static void events_may_be_lost_in_the_middle_of_a_launch(void **state)
{
	struct xp_analysed_launch launch = { &test.options, test.store, .id = 1, .process_id = 1,
					     .kernel_id = 1 };

	(void)state;
	allocate(BUFFER, 64, false);
	test.launches++;
	tell(XP_EVENT_LAUNCHED, (struct xp_event_launched){ test.launches, 0, true });
	test.options.tools = XP_TOOL_CHECK;
	launch.memory = xp_launch_memory_open(&test.memory, test.launches);
	xp_analyses_begin(&launch);
	start_thread(0, 0, 0);
	touch(0, 16, LOAD, 1, BUFFER, 0);
	xp_analyses_feed(&launch, test.records.items, test.records.count);
	xp_program_memory_forget(&test.memory);
	/* It would take the place of an allocation that had been freed. */
	allocate(1000 * BUFFER, 64, false);
	test.records.count = 0;
	touch(0, 32, LOAD, 1, BUFFER + 4, 0);
	touch(0, 48, LOAD, 1, BUFFER + 64, 0);
	xp_analyses_feed(&launch, test.records.items, test.records.count);
	xp_analyses_end(&launch, NULL);
	xp_launch_memory_close(&launch.memory);

	test.records.count = 0;
	start_thread(0, 0, 0);
	touch(0, 64, LOAD, 1, BUFFER + 64, 0);
	analyse(XP_TOOL_CHECK);
	assert_rows(FINDINGS, "out-of-bounds 48 48 1;uninitialized 16 16 1;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_barrier_orders_only_its_own_group),
		CASE(a_strangers_load_is_remembered_behind_later_ones),
		CASE(a_fence_and_an_atomic_hand_data_over),
		CASE(lanes_of_one_thread_race_only_on_request),
		CASE(a_launch_sees_the_memory_of_its_time),
		CASE(a_sub_buffer_has_its_own_bounds_and_its_parents_bytes),
		CASE(a_launch_without_probes_may_have_written_anything),
		CASE(events_may_be_lost_in_the_middle_of_a_launch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
