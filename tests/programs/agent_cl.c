/* SPDX-License-Identifier: MIT */
/* agent_cl FILE SCENARIO...: uses OpenCL in the ways that the agent must bear. FILE is source or
 * SPIR-V. */
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/agent.h"

#define QUEUES 3
#define OPTIONS "-cl-std=CL3.0 -cl-kernel-arg-info -g"

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_program program;
static struct xp_buffer input;
static _Thread_local cl_int result;

/* For the calls that give their status through `&result`. */
#define MADE(call)                       \
	({                               \
		__auto_type made = call; \
		CHECK(result);           \
		made;                    \
	})

static cl_program unbuilt_program(void)
{
	const char *text = input.items;

	if (text[0] == 3)
		return MADE(clCreateProgramWithIL(context, text, input.count, &result));
	return MADE(clCreateProgramWithSource(context, 1, &text, NULL, &result));
}

static void start(void)
{
	CHECK(clGetPlatformIDs(1, &platform, NULL));
	CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &result));
	program = unbuilt_program();
	CHECK(clBuildProgram(program, 0, NULL, OPTIONS, NULL, NULL));
}

static cl_command_queue make_queue(cl_command_queue_properties flags)
{
	cl_queue_properties properties[] = { CL_QUEUE_PROPERTIES, flags, 0 };

	return MADE(clCreateCommandQueueWithProperties(context, device, flags ? properties : NULL,
						       &result));
}

static cl_mem make_buffer(void)
{
	return MADE(clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &result));
}

static cl_kernel make_kernel(const char *name, cl_mem buffer, uint32_t number)
{
	cl_kernel kernel = MADE(clCreateKernel(program, name, &result));

	CHECK(clSetKernelArg(kernel, 0, sizeof(buffer), &buffer));
	CHECK(clSetKernelArg(kernel, 1, sizeof(number), &number));
	return kernel;
}

/* Releases the kernel. `gate` may be NULL. */
static void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event gate,
		   cl_event *event)
{
	CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){ GROUP }, !!gate,
				     gate ? &gate : NULL, event));
	CHECK(clReleaseKernel(kernel));
}

static void check_buffer(cl_command_queue queue, cl_mem buffer, uint32_t items, uint32_t first)
{
	uint32_t steps[ITEMS];

	CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, steps, 0, NULL, NULL));
	check_collatz(steps, items, first);
}

static void run_collatz(uint32_t first, uint32_t items)
{
	cl_command_queue queue = make_queue(0);
	cl_mem buffer = make_buffer();

	launch(queue, make_kernel("collatz", buffer, first), items, NULL, NULL);
	check_buffer(queue, buffer, items, first);
	CHECK(clReleaseMemObject(buffer));
	CHECK(clReleaseCommandQueue(queue));
}

static void once(void)
{
	run_collatz(1, ITEMS);
}

/* The last group is smaller, which only the program's build options allow. */
static void uneven(void)
{
	run_collatz(5, GROUP + 3);
}

static size_t get_binary(unsigned char *binary, size_t room)
{
	size_t size;

	CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL));
	EXPECT(size <= room);
	CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL));
	return size;
}

static void from_binary(void)
{
	static unsigned char binary[1 << 20];
	const unsigned char *bytes = binary;
	size_t size = get_binary(binary, sizeof(binary));

	CHECK(clReleaseProgram(program));
	program =
		MADE(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, &result));
	CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
}

static void linked(void)
{
	cl_program object = unbuilt_program();

	CHECK(clCompileProgram(object, 0, NULL, OPTIONS, 0, NULL, NULL, NULL, NULL));
	CHECK(clReleaseProgram(program));
	program = MADE(clLinkProgram(context, 0, NULL, NULL, 1, &object, NULL, NULL, &result));
}

static void rebuilt(void)
{
	CHECK(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0 -cl-opt-disable", NULL, NULL));
}

/* The same kernel on several queues, one of them out of order, all let go at once. */
static void overlap(void)
{
	cl_event gate = MADE(clCreateUserEvent(context, &result));
	cl_command_queue queues[QUEUES];
	cl_mem buffers[QUEUES];

	for (uint32_t i = 0; i < QUEUES; i++) {
		queues[i] = make_queue(i ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
		buffers[i] = make_buffer();
		for (int j = 0; j < 4; j++)
			launch(queues[i], make_kernel("collatz", buffers[i], 100 * i + 1), ITEMS,
			       gate, NULL);
	}
	CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
	for (uint32_t i = 0; i < QUEUES; i++) {
		CHECK(clFinish(queues[i]));
		check_buffer(queues[i], buffers[i], ITEMS, 100 * i + 1);
	}
}

static void *extension(const char *name)
{
	return clGetExtensionFunctionAddressForPlatform(platform, name);
}

/* Adds to `total` in one kernel, and reads it in another and from the host. */
static void variables(void)
{
	cl_int (*get_pointer)(cl_device_id, cl_program, const char *, size_t *, void **) =
		extension("clGetDeviceGlobalVariablePointerINTEL");
	clEnqueueMemcpyINTEL_fn copy = extension("clEnqueueMemcpyINTEL");
	cl_command_queue queue = make_queue(0);
	cl_mem buffer = make_buffer();
	uint32_t total;
	void *pointer;

	CHECK(get_pointer(device, program, "total", NULL, &pointer));
	launch(queue, make_kernel("add_total", buffer, 2), ITEMS, NULL, NULL);
	launch(queue, make_kernel("get_total", buffer, 1), ITEMS, NULL, NULL);
	CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(total), &total, 0, NULL, NULL));
	EXPECT(total == FIRST_TOTAL + 2 * ITEMS + 1);
	CHECK(copy(queue, CL_TRUE, &total, pointer, sizeof(total), 0, NULL, NULL));
	EXPECT(total == FIRST_TOTAL + 2 * ITEMS);
}

static void print_kernel(cl_kernel kernel)
{
	char name[64];
	cl_program owner;
	cl_uint references;

	CHECK(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL));
	CHECK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(owner), &owner, NULL));
	CHECK(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof(references), &references,
			      NULL));
	EXPECT(owner == program);
	printf("kernel %s, %u references\n", name, references);
	for (cl_uint i = 0; i < 3; i++)
		for (cl_uint what = CL_KERNEL_ARG_ADDRESS_QUALIFIER; what <= CL_KERNEL_ARG_NAME;
		     what++) {
			unsigned char value[64];
			size_t size = 0;

			result = clGetKernelArgInfo(kernel, i, what, sizeof(value), value, &size);
			printf("argument %u, %#x: %d", i, what, result);
			print_checksum("", value, size);
		}
}

/* Prints all that could give the agent away. */
static void identity(void)
{
	cl_kernel kernels[3];
	char names[256];
	cl_uint count;

	CHECK(clCreateKernelsInProgram(program, XP_COUNT_OF(kernels), kernels, &count));
	CHECK(clRetainKernel(kernels[0]));
	for (cl_uint i = 0; i < count; i++)
		print_kernel(kernels[i]);
	print_kernel(MADE(clCloneKernel(kernels[1], &result)));
	CHECK(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof(names), names, NULL));
	printf("%s\n", names);
	clCreateKernel(program, "collatz__xp", &result);
	printf("twin: %d\n", result);
	printf("build with kernels: %d\n", clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
}

static void print_binary(void)
{
	static unsigned char binary[1 << 20];

	print_checksum("binary", binary, get_binary(binary, sizeof(binary)));
}

/* Two launches, each with the program's event: on a queue without profiling, and on one with. */
static void profiling(void)
{
	for (int i = 0; i < 2; i++) {
		cl_command_queue_properties wanted = i ? CL_QUEUE_PROFILING_ENABLE : 0, flags;
		cl_command_queue queue = make_queue(wanted);
		cl_event event;
		cl_ulong end;
		size_t size;

		launch(queue, make_kernel("collatz", make_buffer(), 9 + i), ITEMS, NULL, &event);
		CHECK(clWaitForEvents(1, &event));
		EXPECT(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end,
					       NULL) == (i ? 0 : CL_PROFILING_INFO_NOT_AVAILABLE));
		CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags,
					    NULL));
		CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size));
		EXPECT(flags == wanted && size == (i ? 3 * sizeof(cl_queue_properties) : 0));
		CHECK(clReleaseEvent(event));
	}
}

/* A fill, a write, a copy and a read. */
static void copies(void)
{
	cl_command_queue queue = make_queue(0);
	cl_mem from = make_buffer(), to = make_buffer();
	uint32_t pattern = 7, first = 9, values[ITEMS];

	CHECK(clEnqueueFillBuffer(queue, from, &pattern, sizeof(pattern), 0, BYTES, 0, NULL, NULL));
	CHECK(clEnqueueWriteBuffer(queue, from, CL_FALSE, 0, sizeof(first), &first, 0, NULL, NULL));
	CHECK(clEnqueueCopyBuffer(queue, from, to, 0, 0, BYTES, 0, NULL, NULL));
	EXPECT(clEnqueueCopyBuffer(queue, from, to, 1, 0, BYTES, 0, NULL, NULL) ==
	       CL_INVALID_VALUE);
	CHECK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
	EXPECT(values[0] == first && values[ITEMS - 1] == pattern);
}

/* More events than the agent's ring holds. */
static void flood(void)
{
	cl_command_queue queue = make_queue(0);
	cl_mem buffer = make_buffer();

	for (uint32_t i = 1; i <= 70000; i++) {
		CHECK(clEnqueueFillBuffer(queue, buffer, &i, sizeof(i), 0, BYTES, 0, NULL, NULL));
		if (i % 1000 == 0)
			CHECK(clFinish(queue));
	}
}

/* Releases the program and its kernel before their launch can start. */
static void abandon(void)
{
	cl_event gate = MADE(clCreateUserEvent(context, &result));
	cl_command_queue queue = make_queue(0);
	cl_kernel kernel = make_kernel("collatz", make_buffer(), 77);

	CHECK(clReleaseProgram(program));
	launch(queue, kernel, ITEMS, gate, NULL);
	CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
	CHECK(clFinish(queue));
	CHECK(clReleaseCommandQueue(queue));
	CHECK(clReleaseContext(context));
}

static void by_group_count(void)
{
	cl_int (*enqueue)(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *,
			  const size_t *, cl_uint, const cl_event *, cl_event *) =
		extension("clEnqueueNDCountKernelINTEL");
	cl_command_queue queue = make_queue(0);
	cl_mem buffer = make_buffer();

	CHECK(enqueue(queue, make_kernel("collatz", buffer, 11), 1, NULL,
		      &(size_t){ ITEMS / GROUP }, &(size_t){ GROUP }, 0, NULL, NULL));
	check_buffer(queue, buffer, ITEMS, 11);
}

/* Leaves a launch behind that can never start. */
static void held(void)
{
	launch(make_queue(0), make_kernel("collatz", make_buffer(), 1), ITEMS,
	       MADE(clCreateUserEvent(context, &result)), NULL);
}

/* Its only wait is the mapping of shared memory, and it is killed right after that. */
static void map_and_die(void)
{
	cl_command_queue queue = make_queue(0);
	void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
	cl_kernel kernel = make_kernel("collatz", NULL, 1);

	CHECK(clSetKernelArgSVMPointer(kernel, 0, shared));
	launch(queue, kernel, ITEMS, NULL, NULL);
	CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, BYTES, 0, NULL, NULL));
	check_collatz(shared, ITEMS, 1);
	raise(SIGKILL);
}

static void note_destruction(cl_context gone, void *is_gone)
{
	*(bool *)is_gone = gone == context;
}

/* Releases everything without a wait, and expects the context to go. */
static void release_all(void)
{
	cl_command_queue queue = make_queue(0);
	cl_mem buffer = make_buffer();
	static bool is_gone;

	CHECK(clSetContextDestructorCallback(context, note_destruction, &is_gone));
	launch(queue, make_kernel("collatz", buffer, 13), ITEMS, NULL, NULL);
	CHECK(clReleaseProgram(program));
	CHECK(clReleaseCommandQueue(queue));
	CHECK(clReleaseMemObject(buffer));
	CHECK(clReleaseContext(context));
	EXPECT(is_gone);
}

static void make_when_built(cl_program built, void *kernel)
{
	*(_Atomic cl_kernel *)kernel = MADE(clCreateKernel(built, "collatz", &result));
}

struct chain {
	cl_command_queue queue;
	cl_kernel kernel;
	cl_event done;
	int left;
};

static void launch_next(cl_event event, cl_int status, void *data)
{
	struct chain *chain = data;
	cl_command_queue queue = chain->queue;

	EXPECT(status == CL_COMPLETE);
	CHECK(clReleaseEvent(event));
	if (!chain->left--) {
		CHECK(clReleaseKernel(chain->kernel));
		CHECK(clSetUserEventStatus(chain->done, CL_COMPLETE));
		return;
	}
	CHECK(clRetainKernel(chain->kernel));
	launch(queue, chain->kernel, ITEMS, NULL, &event);
	CHECK(clFlush(queue));
	CHECK(clSetEventCallback(event, CL_COMPLETE, launch_next, chain));
}

/* The kernel is made in the callback of its build, and each of 5 launches in that of the last. */
static void callbacks(void)
{
	struct chain chain = { make_queue(0), NULL, MADE(clCreateUserEvent(context, &result)), 5 };
	_Atomic cl_kernel made = NULL;
	cl_mem buffer = make_buffer();
	cl_event first;

	CHECK(clReleaseProgram(program));
	program = unbuilt_program();
	CHECK(clBuildProgram(program, 0, NULL, OPTIONS, make_when_built, (void *)&made));
	while (!(chain.kernel = made))
		usleep(1000);
	CHECK(clSetKernelArg(chain.kernel, 0, sizeof(buffer), &buffer));
	CHECK(clSetKernelArg(chain.kernel, 1, sizeof(uint32_t), &(uint32_t){ 21 }));
	CHECK(clEnqueueMarkerWithWaitList(chain.queue, 0, NULL, &first));
	CHECK(clFlush(chain.queue));
	CHECK(clSetEventCallback(first, CL_COMPLETE, launch_next, &chain));
	CHECK(clWaitForEvents(1, &chain.done));
	check_buffer(chain.queue, buffer, ITEMS, 21);
}

static void launch_when_freed(cl_mem freed, void *data)
{
	struct chain *chain = data;

	(void)freed;
	launch(chain->queue, chain->kernel, ITEMS, NULL, NULL);
	CHECK(clSetUserEventStatus(chain->done, CL_COMPLETE));
}

/* The second of two launches is made by a buffer's destructor, when the first has ended unseen. */
static void destructor(void)
{
	struct chain chain = { make_queue(0), NULL, MADE(clCreateUserEvent(context, &result)), 0 };
	cl_mem buffer = make_buffer(), doomed = make_buffer();
	cl_int status = CL_QUEUED;
	cl_event first;

	chain.kernel = make_kernel("collatz", buffer, 31);
	launch(chain.queue, make_kernel("collatz", buffer, 1), ITEMS, NULL, &first);
	CHECK(clFlush(chain.queue));
	while (status != CL_COMPLETE)
		CHECK(clGetEventInfo(first, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
				     &status, NULL));
	CHECK(clSetMemObjectDestructorCallback(doomed, launch_when_freed, &chain));
	CHECK(clReleaseMemObject(doomed));
	CHECK(clWaitForEvents(1, &chain.done));
	check_buffer(chain.queue, buffer, ITEMS, 31);
}

/* A launch that its event ends before it has begun. */
static void terminated(void)
{
	cl_event gate = MADE(clCreateUserEvent(context, &result)), event;

	launch(make_queue(0), make_kernel("collatz", make_buffer(), 1), ITEMS, gate, &event);
	CHECK(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
	EXPECT(clWaitForEvents(1, &event) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

static uint32_t read_total(cl_kernel get_total)
{
	cl_command_queue queue = make_queue(0);
	cl_mem buffer = make_buffer();
	uint32_t total = 0;

	CHECK(clSetKernelArg(get_total, 0, sizeof(buffer), &buffer));
	CHECK(clSetKernelArg(get_total, 1, sizeof(total), &total));
	launch(queue, get_total, ITEMS, NULL, NULL);
	CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(total), &total, 0, NULL, NULL));
	return total;
}

/* A build that does not begin leaves the variables as they are. */
static void refused_build(void)
{
	cl_command_queue queue = make_queue(0);

	launch(queue, make_kernel("add_total", NULL, 2), ITEMS, NULL, NULL);
	CHECK(clFinish(queue));
	EXPECT(clBuildProgram(program, 1, NULL, OPTIONS, NULL, NULL) == CL_INVALID_VALUE);
	EXPECT(read_total(make_kernel("get_total", NULL, 0)) == FIRST_TOTAL + 2 * ITEMS);
}

static void make_when_linked(cl_program linked, void *kernel)
{
	*(_Atomic cl_kernel *)kernel = MADE(clCreateKernel(linked, "get_total", &result));
}

static void link_callback(void)
{
	cl_program object = unbuilt_program();
	_Atomic cl_kernel kernel = NULL;

	CHECK(clCompileProgram(object, 0, NULL, OPTIONS, 0, NULL, NULL, NULL, NULL));
	CHECK(clReleaseProgram(program));
	program = MADE(clLinkProgram(context, 0, NULL, NULL, 1, &object, make_when_linked,
				     (void *)&kernel, &result));
	while (!kernel)
		usleep(1000);
	EXPECT(read_total(kernel) == FIRST_TOTAL);
}

/* Prints what a queue is like that was given its flags twice. */
static void flags_twice(void)
{
	cl_queue_properties properties[] = { CL_QUEUE_PROPERTIES,
					     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
					     CL_QUEUE_PROPERTIES, 0, 0 };
	cl_command_queue queue =
		clCreateCommandQueueWithProperties(context, device, properties, &result);
	cl_command_queue_properties flags = 0;

	clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
	printf("flags twice: %d, %#lx\n", result, flags);
}

static void *thread_main(void *first)
{
	for (int i = 0; i < 5; i++)
		run_collatz((uintptr_t)first + i, ITEMS);
	return NULL;
}

static void threads(void)
{
	run_in_threads(thread_main);
}

static void late(void)
{
	atexit(once);
}

/* Both go on with the scenarios that follow, the parent once the child is done. */
static void split(void)
{
	int status;
	pid_t child = fork();

	EXPECT(child >= 0);
	if (child)
		EXPECT(waitpid(child, &status, 0) == child && !status);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "start", start },
		{ "once", once },
		{ "uneven", uneven },
		{ "from-binary", from_binary },
		{ "linked", linked },
		{ "rebuilt", rebuilt },
		{ "overlap", overlap },
		{ "variables", variables },
		{ "identity", identity },
		{ "binary", print_binary },
		{ "profiling", profiling },
		{ "copies", copies },
		{ "abandon", abandon },
		{ "callbacks", callbacks },
		{ "destructor", destructor },
		{ "terminated", terminated },
		{ "refused-build", refused_build },
		{ "link-callback", link_callback },
		{ "flags-twice", flags_twice },
		{ "threads", threads },
		{ "late", late },
		{ "by-group-count", by_group_count },
		{ "held", held },
		{ "release-all", release_all },
		{ "flood", flood },
		{ "prompt", prompt },
		{ "fork", split },
		{ "map-and-die", map_and_die },
		{ 0 },
	};

	EXPECT(argc > 2);
	input = read_whole(argv[1]);
	run_scenarios(scenarios, argv + 2);
	return 0;
}
