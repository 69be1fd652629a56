/* SPDX-License-Identifier: MIT */
/* agent_ze MODULE SCENARIO...: uses Level Zero in the ways that the agent must bear. */
#include "tests/programs/agent_ze.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUEUES 3

static void run_collatz(uint32_t first)
{
	uint32_t *steps = host_memory();
	ze_kernel_handle_t kernel = make_kernel("collatz", steps, first);
	ze_command_queue_handle_t queue = make_queue();
	ze_command_list_handle_t list = make_list();

	launch(list, kernel, NULL);
	CHECK(zeCommandListClose(list));
	run_list(queue, list);
	check_collatz(steps, ITEMS, first);
	CHECK(zeCommandListDestroy(list));
	CHECK(zeCommandQueueDestroy(queue));
	CHECK(zeKernelDestroy(kernel));
	CHECK(zeMemFree(context, steps));
}

static void once(void)
{
	run_collatz(1);
}

/* One list, run five times with a wait after each. */
static void rerun(void)
{
	uint32_t *steps = host_memory(), *copy = host_memory(), zero = 0;
	ze_command_queue_handle_t queue = make_queue();
	ze_command_list_handle_t list = make_list();

	CHECK(zeCommandListAppendMemoryFill(list, steps, &zero, sizeof(zero), BYTES, NULL, 0,
					    NULL));
	barrier(list);
	launch(list, make_kernel("collatz", steps, 7), NULL);
	barrier(list);
	CHECK(zeCommandListAppendMemoryCopy(list, copy, steps, BYTES, NULL, 0, NULL));
	CHECK(zeCommandListClose(list));
	for (int i = 0; i < 5; i++) {
		memset(copy, 0, BYTES);
		run_list(queue, list);
		check_collatz(copy, ITEMS, 7);
	}
}

/* One list, submitted five times while an event holds back its first run. */
static void back_to_back(void)
{
	uint32_t *steps = host_memory();
	ze_event_handle_t gate = make_event(0);
	ze_command_queue_handle_t queue = make_queue();
	ze_command_list_handle_t list = make_list();

	CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
	launch(list, make_kernel("collatz", steps, 3), NULL);
	CHECK(zeCommandListClose(list));
	for (int i = 0; i < 5; i++)
		submit(queue, list);
	CHECK(zeEventHostSignal(gate));
	CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
	check_collatz(steps, ITEMS, 3);
}

/* Four launches: the program waits on, resets and times its own events. */
static void immediate(void)
{
	ze_event_handle_t events[] = { make_event(0),
				       make_event(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) };
	ze_command_list_handle_t list = make_immediate_list();
	ze_kernel_timestamp_result_t stamps;
	uint32_t *steps = host_memory();

	for (uint32_t i = 0; i < 4; i++) {
		ze_event_handle_t event = events[i % 2];

		CHECK(zeEventHostReset(event));
		EXPECT(zeEventQueryStatus(event) == ZE_RESULT_NOT_READY);
		launch(list, make_kernel("collatz", steps, 10 + i), event);
		CHECK(zeEventHostSynchronize(event, UINT64_MAX));
		check_collatz(steps, ITEMS, 10 + i);
	}
	CHECK(zeEventQueryKernelTimestamp(events[1], &stamps));
	EXPECT(stamps.global.kernelEnd != stamps.global.kernelStart);
}

/* Four launches: a list that resets the event of its first on the device, run twice. */
static void device_reset(void)
{
	ze_event_handle_t event = make_event(0);
	uint32_t *a = host_memory(), *b = host_memory();
	ze_command_queue_handle_t queue = make_queue();
	ze_command_list_handle_t list = make_list();

	launch(list, make_kernel("collatz", a, 20), event);
	CHECK(zeCommandListAppendWaitOnEvents(list, 1, &event));
	CHECK(zeCommandListAppendEventReset(list, event));
	launch(list, make_kernel("collatz", b, 30), NULL);
	CHECK(zeCommandListClose(list));
	for (int i = 0; i < 2; i++) {
		run_list(queue, list);
		EXPECT(zeEventQueryStatus(event) == ZE_RESULT_NOT_READY);
	}
	check_collatz(a, ITEMS, 20);
	check_collatz(b, ITEMS, 30);
}

static void launch_behind(ze_command_list_handle_t list, ze_event_handle_t gate,
			  ze_event_handle_t event)
{
	CHECK(zeCommandListAppendLaunchKernel(list, make_kernel("collatz", host_memory(), 70),
					      &groups, event, gate != NULL, gate ? &gate : NULL));
}

/* Lets a launch through whose event has long been signalled, and waits for it. */
static void open_late(ze_event_handle_t gate, ze_event_handle_t event, ze_event_handle_t end)
{
	CHECK(zeEventHostSynchronize(event, UINT64_MAX));
	usleep(20000);
	CHECK(zeEventHostSignal(gate));
	CHECK(zeEventHostSynchronize(end, UINT64_MAX));
	usleep(20000);
}

/* Three launches in an immediate list, whose events an earlier launch or the host has signalled. */
static void signalled_again(void)
{
	ze_command_list_handle_t list = make_immediate_list();

	for (int by_host = 0; by_host < 2; by_host++) {
		ze_event_handle_t event = make_event(0), gate = make_event(0), end = make_event(0);

		if (by_host)
			CHECK(zeEventHostSignal(event));
		else
			launch_behind(list, NULL, event);
		CHECK(zeEventHostSynchronize(event, UINT64_MAX));
		launch_behind(list, gate, event);
		CHECK(zeCommandListAppendBarrier(list, end, 0, NULL));
		open_late(gate, event, end);
	}
}

/* Two launches in two lists, which share an event and are submitted before either has begun. */
static void shared_event(void)
{
	ze_event_handle_t gates[] = { make_event(0), make_event(0) };
	ze_event_handle_t event = make_event(0), end = make_event(0);
	ze_command_list_handle_t lists[] = { make_list(), make_list() };
	ze_command_queue_handle_t queue = make_queue();

	for (int i = 0; i < 2; i++) {
		launch_behind(lists[i], gates[i], event);
		CHECK(zeCommandListAppendBarrier(lists[i], i ? end : NULL, 0, NULL));
		CHECK(zeCommandListClose(lists[i]));
	}
	CHECK(zeCommandQueueExecuteCommandLists(queue, 2, lists, NULL));
	CHECK(zeEventHostSignal(gates[0]));
	open_late(gates[1], event, end);
}

/* A launch in an immediate list, whose event a regular list awaits and resets. */
static void hand_over(bool is_recorded_first)
{
	ze_command_list_handle_t immediate = make_immediate_list(), list = make_list();
	ze_command_queue_handle_t queue = make_queue();
	ze_event_handle_t event = make_event(0);

	if (!is_recorded_first)
		launch_behind(immediate, NULL, event);
	CHECK(zeCommandListAppendWaitOnEvents(list, 1, &event));
	CHECK(zeCommandListAppendEventReset(list, event));
	CHECK(zeCommandListClose(list));
	if (is_recorded_first)
		launch_behind(immediate, NULL, event);
	run_list(queue, list);
}

static void reset_by_list(void)
{
	hand_over(true);
	hand_over(false);
}

/* Waits for an IPC event and resets it past the loader, unseen like another process. */
static void reset_unseen(void)
{
	void *runtime = dlopen("libze_intel_gpu.so.1", RTLD_LAZY | RTLD_NOLOAD);
	__typeof__(zeEventHostSynchronize) *await = dlsym(runtime, "zeEventHostSynchronize");
	__typeof__(zeEventHostReset) *reset = dlsym(runtime, "zeEventHostReset");
	ze_event_handle_t event = make_event(ZE_EVENT_POOL_FLAG_IPC);

	EXPECT(runtime && await && reset);
	launch_behind(make_immediate_list(), NULL, event);
	CHECK(await(event, UINT64_MAX));
	CHECK(reset(event));
}

/* The same kernel on several queues, all let go at once. */
static void overlap(void)
{
	ze_command_queue_handle_t queues[QUEUES];
	ze_event_handle_t gate = make_event(0);
	uint32_t *steps[QUEUES];

	for (uint32_t i = 0; i < QUEUES; i++) {
		ze_command_list_handle_t list = make_list();

		queues[i] = make_queue();
		steps[i] = host_memory();
		CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
		for (int j = 0; j < 4; j++)
			launch(list, make_kernel("collatz", steps[i], 100 * i + 1), NULL);
		CHECK(zeCommandListClose(list));
		submit(queues[i], list);
	}
	CHECK(zeEventHostSignal(gate));
	for (uint32_t i = 0; i < QUEUES; i++) {
		CHECK(zeCommandQueueSynchronize(queues[i], UINT64_MAX));
		check_collatz(steps[i], ITEMS, 100 * i + 1);
	}
}

/* Four launches, by the other calls. */
static void other_calls(void)
{
	uint32_t *sizes = host_memory(), *steps[4];
	ze_group_count_t *counts = (ze_group_count_t *)sizes;
	ze_command_list_handle_t list = make_list();
	ze_kernel_handle_t kernels[4];

	for (uint32_t i = 0; i < 4; i++)
		kernels[i] = make_kernel("collatz", steps[i] = host_memory(), 40 + i);
	counts[0] = counts[1] = groups;
	sizes[ITEMS - 1] = 2;
	CHECK(zeCommandListAppendLaunchKernelIndirect(list, kernels[0], counts, NULL, 0, NULL));
	CHECK(zeCommandListAppendLaunchMultipleKernelsIndirect(
		list, 2, kernels + 1, &sizes[ITEMS - 1], counts, NULL, 0, NULL));
	CHECK(zeCommandListClose(list));
	run_list(make_queue(), list);
	list = make_list();
	CHECK(zeCommandListAppendLaunchCooperativeKernel(list, kernels[3], &groups, NULL, 0, NULL));
	CHECK(zeCommandListClose(list));
	run_list(make_queue(), list);
	for (uint32_t i = 0; i < 4; i++)
		check_collatz(steps[i], ITEMS, 40 + i);
}

/* Writes `total` from the host, adds to it in one kernel and reads it in another. */
static void variables(void)
{
	uint32_t *out = host_memory(), *start = host_memory();
	ze_command_list_handle_t list = make_list();
	void *total;

	*start = 5;
	CHECK(zeModuleGetGlobalPointer(module, "total", NULL, &total));
	CHECK(zeCommandListAppendMemoryCopy(list, total, start, sizeof(*start), NULL, 0, NULL));
	barrier(list);
	launch(list, make_kernel("add_total", out, 2), NULL);
	barrier(list);
	launch(list, make_kernel("get_total", out, 1), NULL);
	CHECK(zeCommandListClose(list));
	run_list(make_queue(), list);
	EXPECT(out[0] == 5 + 2 * ITEMS + 1);
}

/* Prints all that could give the agent away. */
static void identity(void)
{
	ze_kernel_desc_t twin = { ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "collatz__xp" };
	ze_kernel_properties_t properties = { .stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES };
	ze_kernel_handle_t kernel = make_kernel("collatz", host_memory(), 1);
	static uint8_t binary[1 << 20];
	const char *names[8];
	uint32_t count = XP_COUNT_OF(names);
	char name[8];
	size_t size = 0;
	void *pointer;

	CHECK(zeModuleGetKernelNames(module, &count, names));
	for (uint32_t i = 0; i < count; i++)
		printf("kernel %s\n", names[i]);
	CHECK(zeKernelGetName(kernel, &size, NULL));
	EXPECT(size == sizeof(name));
	CHECK(zeKernelGetName(kernel, &size, name));
	CHECK(zeKernelGetProperties(kernel, &properties));
	printf("%s: %u arguments, subgroups of %u\n", name, properties.numKernelArgs,
	       properties.maxSubgroupSize);
	CHECK(zeModuleGetNativeBinary(module, &size, NULL));
	EXPECT(size <= sizeof(binary));
	CHECK(zeModuleGetNativeBinary(module, &size, binary));
	print_checksum("binary", binary, size);
	printf("twin: %#x\n", zeKernelCreate(module, &twin, &kernel));
	printf("counters: %#x\n",
	       zeModuleGetGlobalPointer(module, "__xp_counters", NULL, &pointer));
}

/* Four launches, from two loads of the module in two contexts, all of it destroyed. */
static void reload(void)
{
	for (uint32_t i = 0; i < 2; i++) {
		run_collatz(50 + i);
		run_collatz(60 + i);
		CHECK(zeModuleDestroy(module));
		CHECK(zeContextDestroy(context));
		open_context();
	}
}

static void *thread_main(void *first)
{
	for (int i = 0; i < 5; i++)
		run_collatz((uintptr_t)first + i);
	return NULL;
}

static void threads(void)
{
	run_in_threads(thread_main);
}

static void close_files(void)
{
	char path[32], target[64];

	/* As a daemon does, but sparing the runtime's own. */
	for (int fd = 3; fd < 256; fd++) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target)) > 0 &&
		    strncmp(target, "/dev/dri", 8) != 0)
			close(fd);
	}
}

static void destroy_context(void)
{
	CHECK(zeModuleDestroy(module));
	CHECK(zeContextDestroy(context));
}

/* The tracing layer does not show the calls of exit handlers. */
static void late(void)
{
	atexit(destroy_context);
}

/* Launches, each as that of once(), for half a second. */
static void steady(void)
{
	uint32_t *steps = host_memory();
	ze_command_queue_handle_t queue = make_queue();
	ze_command_list_handle_t list = make_list();

	launch(list, make_kernel("collatz", steps, 1), NULL);
	CHECK(zeCommandListClose(list));
	for (int i = 0; i < 25; i++) {
		run_list(queue, list);
		usleep(20000);
	}
}

/* One launch, whose end the program learns of from memory. */
static void unseen_wait(void)
{
	volatile uint32_t *steps = host_memory();
	ze_command_list_handle_t list = make_list();

	steps[ITEMS - 1] = 0;
	launch(list, make_kernel("collatz", (uint32_t *)steps, 1), NULL);
	CHECK(zeCommandListClose(list));
	submit(make_queue(), list);
	while (!steps[ITEMS - 1])
		usleep(1000);
	usleep(100000);
}

static void leave_by_exec(void)
{
	execvp("echo", (char *[]){ "echo", "replaced", NULL });
}

static void leave_at_once(void)
{
	_exit(0);
}

/* One that exits, and one that shares this process's memory until it calls exec. */
static void children(void)
{
	int status;

	if (!fork())
		_exit(0);
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): programs do. */
	if (!vfork()) {
		execv("/bin/true", (char *[]){ "true", NULL });
		_exit(1);
	}
	for (int i = 0; i < 2; i++)
		EXPECT(wait(&status) > 0 && !status);
}

static void die(void)
{
	raise(SIGKILL);
}

static void new_module(void)
{
	module = load_module();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "once", once },
		{ "rerun", rerun },
		{ "back-to-back", back_to_back },
		{ "immediate", immediate },
		{ "device-reset", device_reset },
		{ "signalled-again", signalled_again },
		{ "shared-event", shared_event },
		{ "reset-by-list", reset_by_list },
		{ "reset-unseen", reset_unseen },
		{ "overlap", overlap },
		{ "other-calls", other_calls },
		{ "variables", variables },
		{ "identity", identity },
		{ "reload", reload },
		{ "threads", threads },
		{ "close-files", close_files },
		{ "late", late },
		{ "steady", steady },
		{ "unseen-wait", unseen_wait },
		{ "exec", leave_by_exec },
		{ "_exit", leave_at_once },
		{ "children", children },
		{ "die", die },
		{ "prompt", prompt },
		{ "new-module", new_module },
		{ 0 },
	};

	return run_on_module(scenarios, argc, argv);
}
