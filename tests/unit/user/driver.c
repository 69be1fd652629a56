// SPDX-License-Identifier: MIT
/* The driver tool's names, bookkeeping and join, on orders of events that a guest cannot force. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <i915_drm.h>
#include <unistd.h>

#include "user/collect/driver_events.h"
#include "user/collect/driver_uapi.h"

static char path[] = "/tmp/xeprobe-test-XXXXXX/xeprobe.db";
static struct xp_store *store;
static struct xp_driver_state seen;

#define SLASH (sizeof("/tmp/xeprobe-test-XXXXXX") - 1)
/* Compares one column's values, in order, with a list that commas separate. */
#define assert_rows(query, expected)                                                             \
	assert_true(xp_store_write(store,                                                        \
				   "WITH r(v) AS (" query ") SELECT group_concat(v) = ? FROM r", \
				   XP_TEXT(expected)))

static int make_directory(void **state)
{
	(void)state;
	path[SLASH] = '\0';
	if (!mkdtemp(path))
		return -1;
	path[SLASH] = '/';
	return 0;
}

static int remove_directory(void **state)
{
	(void)state;
	path[SLASH] = '\0';
	return rmdir(path);
}

static int open_store(void **state)
{
	struct xp_error error;
	char *kept;

	(void)state;
	return xp_store_create(path, &store, &kept, &error);
}

static int close_store(void **state)
{
	struct xp_error error;
	int err = xp_store_commit(store, &error);

	(void)state;
	xp_driver_state_free(&seen);
	xp_store_close(store);
	return err || unlink(path);
}

static const struct xp_bpf_process process = { .start_ns = 30000000, .pid = 7, .comm = "sh" };

static void happen(struct xp_bpf_event event)
{
	event.process = process;
	event.driver = event.driver.name[0] ? event.driver : (struct xp_bpf_driver){ "i915" };
	event.end_ns = MAX(event.end_ns, event.start_ns + 1);
	event.vm = XP_BPF_UNKNOWN;
	assert_int_equal(xp_driver_store_event(&seen, store, &event), 0);
}

#define EVENT(kind, ...) happen((struct xp_bpf_event){ .type = XP_BPF_##kind, __VA_ARGS__ })

static void ioctls_are_named_by_driver_and_number(void **state)
{
	(void)state;
	assert_string_equal(xp_ioctl_name("i915", 0x40406469), "I915_GEM_EXECBUFFER2");
	assert_string_equal(xp_ioctl_name("i915", 0xc0406469), "I915_GEM_EXECBUFFER2_WR");
	assert_string_equal(xp_ioctl_name("i915", 0xc008646d), "I915_GEM_CONTEXT_CREATE");
	assert_string_equal(xp_ioctl_name("i915", 0xc020646d), "I915_GEM_CONTEXT_CREATE_EXT");
	assert_string_equal(xp_ioctl_name("amdgpu", 0x40086409), "GEM_CLOSE");
	assert_string_equal(xp_ioctl_name("xe", 0x40386449), "XE_EXEC");
	assert_string_equal(xp_ioctl_name("i915", 0x40386449), "I915_FREE");
	assert_null(xp_ioctl_name("amdgpu", 0x40406469));
	assert_null(xp_ioctl_name("i915", 0x4040649f));
}

static void a_late_destruction_spares_the_handles_next_owner(void **state)
{
	(void)state;
	EVENT(CONTEXT_CREATE, .handle = 1, .start_ns = 10);
	EVENT(CONTEXT_CREATE, .handle = 1, .start_ns = 22);
	EVENT(CONTEXT_DESTROY, .handle = 1, .start_ns = 20, .end_ns = 25);
	EVENT(SUBMIT, .handle = 1, .start_ns = 30);
	assert_rows("SELECT coalesce(destroyed_ns, 'alive') FROM contexts", "23,alive");
	assert_rows("SELECT context_id FROM submissions", "2");
}

static void each_file_has_its_own_default_context(void **state)
{
	(void)state;
	EVENT(SUBMIT, .client = 1, .start_ns = 10);
	EVENT(SUBMIT, .client = 2, .start_ns = 20);
	EVENT(SUBMIT, .client = 2, .handle = 9, .start_ns = 30, .error = ENOENT);
	EVENT(CLOSE, .client = 2, .end_ns = 40);
	assert_rows("SELECT coalesce(created_ns, destroyed_ns, '-') FROM contexts", "-,40");
	assert_rows("SELECT coalesce(context_id, '-') FROM submissions ORDER BY id", "1,2,-");
}

static void a_balanced_context_lists_its_engines(void **state)
{
	(void)state;
	EVENT(CONTEXT_CREATE, .engine_count = 3,
	      .engines = { { (uint16_t)I915_ENGINE_CLASS_INVALID, UINT16_MAX },
			   { I915_ENGINE_CLASS_COMPUTE, 0 },
			   { I915_ENGINE_CLASS_COMPUTE, 1 } });
	assert_rows("SELECT engine FROM contexts", "compute0,compute1");
}

static void count_keys(const struct xp_bpf_count_key *key, void *count)
{
	(void)key;
	++*(int *)count;
}

static void counts_add_up_across_drains_and_execs(void **state)
{
	struct xp_bpf_count_key before = { process, { "i915" }, DRM_IOCTL_VERSION }, after = before;
	int forgotten = 0;

	(void)state;
	after.process = (struct xp_bpf_process){ process.start_ns, process.pid, 1, "app" };
	for (uint64_t calls = 2; calls <= 3; calls++) {
		struct xp_bpf_count count = { .calls = calls, .errors = 1, .total_ns = 10 * calls };

		assert_int_equal(xp_driver_store_count(&seen, store, &after, &count), 0);
		assert_int_equal(xp_driver_store_count(&seen, store, &before, &count), 0);
		xp_driver_forget_exited(&seen, count_keys, &forgotten);
	}
	assert_rows("SELECT printf('%d %d %d', calls, errors, total_ns) FROM ioctls", "6 2 60");
	assert_rows("SELECT printf('%d %d %s', pid, start_ticks, comm) FROM processes", "7 3 app");
	assert_int_equal(forgotten, 0);
	EVENT(EXIT);
	xp_driver_forget_exited(&seen, count_keys, &forgotten);
	assert_int_equal(forgotten, 2);
	assert_int_equal(seen.processes.count, 0);
}

/* The call takes 9 ns. A `gpu_start_ns` of 0 is unknown. */
static void launch(const char *api, const char *kind, int queue, int start_ns, int gpu_start_ns)
{
	xp_store_write(
		store,
		"INSERT INTO launches (process_id, tid, api, kind, call, queue, call_start_ns, "
		"call_end_ns, gpu_start_ns) VALUES (1, 0, ?, ?, '', ?, ?, ?, nullif(?, 0))",
		XP_TEXT(api), XP_TEXT(kind), XP_INT(queue), XP_INT(start_ns), XP_INT(start_ns + 9),
		XP_INT(gpu_start_ns));
}

enum {
	COMPUTE = 1,
	COPY
};

static void create_engines(void)
{
	EVENT(CONTEXT_CREATE, .handle = COMPUTE, .engine_count = 1,
	      .engines = { { I915_ENGINE_CLASS_COMPUTE, 0 } });
	EVENT(CONTEXT_CREATE, .handle = COPY, .engine_count = 1,
	      .engines = { { I915_ENGINE_CLASS_COPY, 0 } });
}

/* "LAUNCH@START", where START is that of the submission. */
#define assert_joined(expected)                                                                    \
	do {                                                                                       \
		xp_driver_join(store);                                                             \
		assert_rows("SELECT launch_id || '@' || start_ns FROM launch_submissions "         \
			    "JOIN submissions ON id = submission_id ORDER BY launch_id, start_ns", \
			    expected);                                                             \
	} while (0)

static void a_call_owns_its_threads_accepted_submissions(void **state)
{
	(void)state;
	create_engines();
	launch("level-zero", "kernel", 1, 100, 0);
	launch("level-zero", "kernel", 1, 100, 0);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 90);
	EVENT(SUBMIT, .handle = COPY, .start_ns = 101);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 102, .tid = 8);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 103, .error = EINTR);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 104);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 120);
	assert_joined("1@101,1@104,2@101,2@104");
}

static void held_back_launches_go_with_the_next_flush(void **state)
{
	(void)state;
	create_engines();
	launch("opencl", "kernel", 1, 100, 300);
	EVENT(SUBMIT, .handle = COPY, .start_ns = 105);
	launch("opencl", "copy", 1, 120, 125); /* by the CPU */
	launch("opencl", "kernel", 1, 140, 0);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 180, .batch_bytes = 8);
	EVENT(SUBMIT, .handle = COPY, .start_ns = 190);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 200, .tid = 8);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 210);
	launch("opencl", "kernel", 1, 400, 0); /* never flushed */
	assert_joined("1@105,1@200,3@200");
}

static void an_early_device_time_does_not_hide_a_kernels_submission(void **state)
{
	(void)state;
	create_engines();
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 50);
	launch("opencl", "kernel", 1, 100, 100);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 120);
	assert_joined("1@120");
}

static void launches_without_an_ioctl_go_with_their_queues_ring(void **state)
{
	(void)state;
	for (uint32_t handle = 1; handle <= 3; handle++)
		EVENT(CONTEXT_CREATE, .driver = { "xe" }, .handle = handle);
	launch("level-zero", "kernel", 1, 100, 0);
	EVENT(SUBMIT, .handle = 1, .start_ns = 101);
	launch("level-zero", "kernel", 2, 120, 0);
	EVENT(SUBMIT, .handle = 2, .start_ns = 121);
	launch("level-zero", "copy", 1, 140, 190);
	launch("opencl", "kernel", 2, 160, 0);
	EVENT(SUBMIT, .handle = 2,
	      .start_ns = 180); /* the ring restarts for work that is not ours */
	EVENT(SUBMIT, .handle = 3, .start_ns = 185);
	EVENT(CONTEXT_DESTROY, .handle = 3, .start_ns = 195);
	launch("level-zero", "kernel", 2, 200, 0);
	launch("level-zero", "kernel", 3, 220, 0); /* a queue that never made an ioctl */
	assert_joined("1@101,2@121,3@101,4@121,5@180,6@180");
}

static void one_queue_may_use_two_rings(void **state)
{
	(void)state;
	EVENT(CONTEXT_CREATE, .driver = { "xe" }, .handle = COMPUTE);
	EVENT(CONTEXT_CREATE, .driver = { "xe" }, .handle = COPY);
	launch("opencl", "copy", 1, 100, 110);
	EVENT(SUBMIT, .handle = COPY, .start_ns = 101);
	launch("opencl", "kernel", 1, 120, 130);
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 121);
	launch("opencl", "copy", 1, 140, 150);
	launch("opencl", "kernel", 1, 160, 170);
	assert_joined("1@101,2@121,3@101,4@121");
}

static void on_i915_only_a_kernel_that_ran_implies_a_ring(void **state)
{
	(void)state;
	create_engines();
	EVENT(SUBMIT, .handle = COMPUTE, .start_ns = 50);
	EVENT(SUBMIT, .handle = COPY, .start_ns = 60);
	launch("level-zero", "kernel", 1, 100, 110);
	launch("level-zero", "copy", 1, 120, 125);
	launch("level-zero", "kernel", 1, 140, 0);
	assert_joined("1@50");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_store, close_store)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ioctls_are_named_by_driver_and_number),
		TEST(a_late_destruction_spares_the_handles_next_owner),
		TEST(each_file_has_its_own_default_context),
		TEST(a_balanced_context_lists_its_engines),
		TEST(counts_add_up_across_drains_and_execs),
		TEST(a_call_owns_its_threads_accepted_submissions),
		TEST(held_back_launches_go_with_the_next_flush),
		TEST(an_early_device_time_does_not_hide_a_kernels_submission),
		TEST(launches_without_an_ioctl_go_with_their_queues_ring),
		TEST(one_queue_may_use_two_rings),
		TEST(on_i915_only_a_kernel_that_ran_implies_a_ring),
	};

	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
