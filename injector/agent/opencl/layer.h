/* SPDX-License-Identifier: MIT */
/* The agent as a layer of the OpenCL loader. */
#pragma once

#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

#include "common/index.h"
#include "injector/agent/feature.h"
#include "injector/agent/guest.h"
#include "injector/agent/launch.h"

/* The layer below. */
extern cl_icd_dispatch xp_cl;

/* Functions of Intel's runtime that a program gets by name, and so calls past the loader. */
extern struct xp_cl_extensions {
	cl_int (*clGetDeviceGlobalVariablePointerINTEL)(cl_device_id device, cl_program program,
							const char *name, size_t *size,
							void **pointer);
	cl_int (*clGetDeviceFunctionPointerINTEL)(cl_device_id device, cl_program program,
						  const char *name, cl_ulong *pointer);
	clCreateCommandQueueWithPropertiesKHR_fn clCreateCommandQueueWithPropertiesKHR;
	cl_int (*clEnqueueNDCountKernelINTEL)(cl_command_queue queue, cl_kernel kernel,
					      cl_uint dimensions, const size_t *offset,
					      const size_t *groups, const size_t *local,
					      cl_uint wait_count, const cl_event *waits,
					      cl_event *event);
	clEnqueueMemcpyINTEL_fn clEnqueueMemcpyINTEL;
	clEnqueueMemFillINTEL_fn clEnqueueMemFillINTEL;
	clEnqueueMemsetINTEL_fn clEnqueueMemsetINTEL;
} xp_cl_intel;

/* Fills in xp_cl_intel. False if the device is not a GPU under Intel's runtime. */
bool xp_cl_is_intel_gpu(cl_device_id device);

/* Answers a query as OpenCL does. */
cl_int xp_cl_answer(const void *value, size_t size, size_t room, void *out, size_t *size_out);

/* Words a result that is no success. */
int xp_cl_check(cl_int result, struct xp_error *error);

/* For the macros that define hooks. */
#define XP_CL_UNWRAP(...) __VA_ARGS__
#define XP_CL_RECTANGLE_PARAMETERS                                                  \
	const size_t *a_at, const size_t *b_at, const size_t *region, size_t a_row, \
		size_t a_slice, size_t b_row, size_t b_slice
#define XP_CL_RECTANGLE a_at, b_at, region, a_row, a_slice, b_row, b_slice

/* Each file puts its hooks into the two tables. */
void xp_cl_hook_programs(cl_icd_dispatch *hooks, struct xp_cl_extensions *extensions);
void xp_cl_hook_kernels(cl_icd_dispatch *hooks);
void xp_cl_hook_callbacks(cl_icd_dispatch *hooks);
void xp_cl_hook_queues(cl_icd_dispatch *hooks, struct xp_cl_extensions *extensions);
void xp_cl_hook_enqueues(cl_icd_dispatch *hooks, struct xp_cl_extensions *extensions);

/* Whether this thread is inside a callback in which OpenCL allows no wait and no new queue. */
bool xp_cl_is_in_callback(void);

/* How a feature watches more calls. It is asked only if the feature is on. Either may be NULL. */
struct xp_cl_watcher {
	const struct xp_agent_feature *feature;
	/* Replaces entries with its own, which must call those that were there. */
	void (*hook)(cl_icd_dispatch *hooks);
	/* The same for a function of Intel's GPU runtime that the program asks for by name. */
	void *(*hook_extension)(const char *name, void *function);
};

#define XP_CL_WATCHER(watcher) XP_REGISTER(cl_watchers, watcher)

/* A built program, from its first kernel on. */
struct xp_cl_program {
	struct xp_module module;
	struct xp_key key;
	cl_device_id device;
	cl_program shadow;
	cl_command_queue copy_queue;
	char *argument_info;	      /* NULL if the runtime can be asked */
	_Atomic unsigned int kernels; /* that the program holds */
};

/* With a reference to its module. NULL when memory runs out. */
struct xp_cl_program *xp_cl_program_get(cl_program handle);

/* For struct xp_late_api. */
struct xp_module *xp_cl_program_rebuild(struct xp_module *module);

/* Releases the program, as clReleaseProgram() does, and forgets it if that was the end of it. */
cl_int xp_cl_program_release(cl_program handle);

/* Appends a property of any length, with a zero byte after it. */
bool xp_cl_program_text(cl_program handle, cl_program_info name, struct xp_buffer *out);

extern const struct xp_module_api xp_cl_module_api;

/* Unless it has one. That takes up to a millisecond. */
cl_int xp_cl_make_copy_queue(struct xp_cl_program *program);

void xp_cl_keep_argument_info(struct xp_cl_program *program, const struct xp_buffer *binary);
cl_int xp_cl_answer_argument_info(const struct xp_kernel *kernel, cl_uint index,
				  cl_kernel_arg_info name, size_t room, void *out, size_t *size);

/* Gives the kernels' names as "a;b" and their number, or 0 if there is no dummy to hide. */
size_t xp_cl_names_without_dummy(cl_program handle, struct xp_buffer *names);

/* Fills in the launch's kernel, and changes `handle` to the one that is to run. */
void xp_cl_choose_kernel(cl_kernel *handle, struct xp_launch *launch);

/* The twin that stands by for selected launches of that handle, with its kernel, or NULL. */
cl_kernel xp_cl_spare_twin(cl_kernel handle, struct xp_kernel **kernel);

/* One call that enqueues work. */
struct xp_cl_call {
	struct xp_cl_launch *launch; /* NULL: the call is passed on as it is */
	cl_event *program_event;
	cl_event event;
	uint64_t start_ns;
};

/* Returns where the runtime is to put the event. */
cl_event *xp_cl_call_begin(struct xp_cl_call *call, cl_command_queue queue, cl_event *event,
			   const struct xp_launch *what);
/* Returns `result`. */
cl_int xp_cl_call_end(struct xp_cl_call *call, cl_int result, cl_bool has_blocked);

struct xp_cl_queue {
	struct xp_stream stream;
	struct xp_key key;
	uint32_t number;
	/* Added to a profiling time, gives the time on the recording's clock. */
	int64_t clock_offset_ns;
	bool hides_profiling;
	/* As the program gave them. */
	XP_ARRAY(cl_queue_properties) properties;
};

/* NULL when memory runs out. */
struct xp_cl_queue *xp_cl_queue_get(cl_command_queue handle);

extern const struct xp_stream_api xp_cl_stream_api;
