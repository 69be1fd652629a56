/* SPDX-License-Identifier: MIT */
/* The OpenCL calls that allocate, free or write memory, and those that set arguments. */
#include "injector/agent/allocations.h"

#include <string.h>

#include "injector/agent/opencl/layer.h"

static cl_icd_dispatch core;

#define EXTENSIONS(X)                        \
	X(clCreateBufferWithPropertiesINTEL) \
	X(clHostMemAllocINTEL)               \
	X(clDeviceMemAllocINTEL)             \
	X(clSharedMemAllocINTEL)             \
	X(clMemFreeINTEL)                    \
	X(clMemBlockingFreeINTEL)            \
	X(clSetKernelArgMemPointerINTEL)     \
	X(clEnqueueMemcpyINTEL)              \
	X(clEnqueueMemFillINTEL)             \
	X(clEnqueueMemsetINTEL)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares a member. */
#define MEMBER(name) __typeof__(name) *name;

static struct {
	EXTENSIONS(MEMBER)
} intel;

/* Each defines watch_NAME for a function of `table`. An action after it sees `result`. */
#define BEFORE(table, type, name, parameters, arguments, action) \
	static type watch_##name parameters                      \
	{                                                        \
		action;                                          \
		return (table).name arguments;                   \
	}
#define AFTER(table, type, name, parameters, arguments, condition, action) \
	static type watch_##name parameters                                \
	{                                                                  \
		type result = (table).name arguments;                      \
                                                                           \
		if (condition)                                             \
			(action);                                          \
		return result;                                             \
	}
#define ENQUEUE(table, name, parameters, arguments, action)                          \
	BEFORE(table, cl_int, name,                                                  \
	       (cl_command_queue queue, XP_CL_UNWRAP parameters, cl_uint wait_count, \
		const cl_event *waits, cl_event *event),                             \
	       (queue, XP_CL_UNWRAP arguments, wait_count, waits, event), action)

static void add_buffer(cl_mem buffer, size_t bytes, cl_mem_flags flags, bool has_properties)
{
	struct xp_event_allocated event = {
		.name = (uintptr_t)buffer,
		.bytes = bytes,
		.is_handle = true,
		.is_initialised =
			has_properties || flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR),
	};

	xp_allocations_emit(XP_EVENT_ALLOCATED, &event, sizeof(event));
}

static void add_sub_buffer(cl_mem buffer, cl_mem parent, const cl_buffer_region *region)
{
	struct xp_event_allocated event = { .name = (uintptr_t)buffer,
					    .bytes = region->size,
					    .parent = (uintptr_t)parent,
					    .offset = region->origin,
					    .is_handle = true };

	xp_allocations_emit(XP_EVENT_ALLOCATED, &event, sizeof(event));
}

static void release_buffer(cl_mem buffer)
{
	XP_KEEP_ERRNO;
	cl_uint references = 0;

	xp_cl.clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof(references), &references,
				 NULL);
	if (references == 1)
		xp_freed(buffer, true);
}

static void write_buffer(cl_mem buffer, size_t offset, uint64_t bytes)
{
	struct xp_event_written event = { (uintptr_t)buffer, offset, bytes };

	if (buffer)
		xp_allocations_emit(XP_EVENT_WRITTEN, &event, sizeof(event));
}

AFTER(core, cl_mem, clCreateBuffer,
      (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status),
      (context, flags, size, host, status), result, add_buffer(result, size, flags, false))

#define WITH_PROPERTIES(table, name)                                                        \
	AFTER(table, cl_mem, name,                                                          \
	      (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, \
	       size_t size, void *host, cl_int *status),                                    \
	      (context, properties, flags, size, host, status), result,                     \
	      add_buffer(result, size, flags, properties &&*properties))

WITH_PROPERTIES(core, clCreateBufferWithProperties)
WITH_PROPERTIES(intel, clCreateBufferWithPropertiesINTEL)
AFTER(core, cl_mem, clCreateSubBuffer,
      (cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
       cl_int *status),
      (parent, flags, type, region, status), result, add_sub_buffer(result, parent, region))
BEFORE(core, cl_int, clReleaseMemObject, (cl_mem buffer), (buffer), release_buffer(buffer))

/* No probe sees what is written through an image. */
AFTER(core, cl_mem, clCreateImage,
      (cl_context context, cl_mem_flags flags, const cl_image_format *format,
       const cl_image_desc *shape, void *host, cl_int *status),
      (context, flags, format, shape, host, status), result,
      write_buffer(shape->buffer, 0, XP_TO_THE_END))
AFTER(core, cl_mem, clCreateImageWithProperties,
      (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
       const cl_image_format *format, const cl_image_desc *shape, void *host, cl_int *status),
      (context, properties, flags, format, shape, host, status), result,
      write_buffer(shape->buffer, 0, XP_TO_THE_END))

AFTER(core, void *, clSVMAlloc,
      (cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment),
      (context, flags, size, alignment), result, xp_allocated(result, size, true))
AFTER(intel, void *, clHostMemAllocINTEL,
      (cl_context context, const cl_mem_properties_intel *properties, size_t size,
       cl_uint alignment, cl_int *status),
      (context, properties, size, alignment, status), result, xp_allocated(result, size, true))

#define ON_DEVICE(name, is_initialised)                                                            \
	AFTER(intel, void *, name,                                                                 \
	      (cl_context context, cl_device_id device, const cl_mem_properties_intel *properties, \
	       size_t size, cl_uint alignment, cl_int *status),                                    \
	      (context, device, properties, size, alignment, status), result,                      \
	      xp_allocated(result, size, is_initialised))

ON_DEVICE(clDeviceMemAllocINTEL, false)
ON_DEVICE(clSharedMemAllocINTEL, true)

#define FREES(table, type, name)                                                           \
	BEFORE(table, type, name, (cl_context context, void *pointer), (context, pointer), \
	       xp_freed(pointer, false))

FREES(core, void, clSVMFree)
FREES(intel, cl_int, clMemFreeINTEL)
FREES(intel, cl_int, clMemBlockingFreeINTEL)

#define SETS_POINTER(table, name)                                                          \
	AFTER(table, cl_int, name, (cl_kernel kernel, cl_uint index, const void *pointer), \
	      (kernel, index, pointer), !result, xp_argument_set(kernel, index, 0, NULL))

SETS_POINTER(core, clSetKernelArgSVMPointer)
SETS_POINTER(intel, clSetKernelArgMemPointerINTEL)
AFTER(core, cl_int, clSetKernelArg,
      (cl_kernel kernel, cl_uint index, size_t size, const void *value),
      (kernel, index, size, value), !result, xp_argument_set(kernel, index, size, value))
AFTER(core, cl_kernel, clCloneKernel, (cl_kernel kernel, cl_int *status), (kernel, status), result,
      xp_kernel_cloned(kernel, result))

ENQUEUE(core, clEnqueueWriteBuffer,
	(cl_mem to, cl_bool blocks, size_t offset, size_t size, const void *from),
	(to, blocks, offset, size, from), write_buffer(to, offset, size))
ENQUEUE(core, clEnqueueCopyBuffer,
	(cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size),
	(from, to, from_at, to_at, size), write_buffer(to, to_at, size))
ENQUEUE(core, clEnqueueFillBuffer,
	(cl_mem to, const void *pattern, size_t pattern_size, size_t offset, size_t size),
	(to, pattern, pattern_size, offset, size), write_buffer(to, offset, size))
ENQUEUE(core, clEnqueueCopyImageToBuffer,
	(cl_mem from, cl_mem to, const size_t *from_at, const size_t *region, size_t to_at),
	(from, to, from_at, region, to_at), write_buffer(to, to_at, XP_TO_THE_END))

ENQUEUE(core, clEnqueueWriteBufferRect,
	(cl_mem to, cl_bool blocks, XP_CL_RECTANGLE_PARAMETERS, const void *from),
	(to, blocks, XP_CL_RECTANGLE, from), write_buffer(to, 0, XP_TO_THE_END))
ENQUEUE(core, clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, XP_CL_RECTANGLE_PARAMETERS),
	(from, to, XP_CL_RECTANGLE), write_buffer(to, 0, XP_TO_THE_END))
BEFORE(core, void *, clEnqueueMapBuffer,
       (cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
	size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *status),
       (queue, buffer, blocks, flags, offset, size, wait_count, waits, event, status),
       write_buffer(flags == CL_MAP_READ ? NULL : buffer, offset, size))

/* What reads a buffer may be handed a pointer to device memory. */
ENQUEUE(core, clEnqueueReadBuffer,
	(cl_mem from, cl_bool blocks, size_t offset, size_t size, void *to),
	(from, blocks, offset, size, to), xp_written(to, size))

#define COPIES(table, name)                                                             \
	ENQUEUE(table, name, (cl_bool blocks, void *to, const void *from, size_t size), \
		(blocks, to, from, size), xp_written(to, size))
#define FILLS(table, name)                                                                      \
	ENQUEUE(table, name, (void *to, const void *pattern, size_t pattern_size, size_t size), \
		(to, pattern, pattern_size, size), xp_written(to, size))

COPIES(core, clEnqueueSVMMemcpy)
COPIES(intel, clEnqueueMemcpyINTEL)
FILLS(core, clEnqueueSVMMemFill)
FILLS(intel, clEnqueueMemFillINTEL)
ENQUEUE(intel, clEnqueueMemsetINTEL, (void *to, cl_int value, size_t size), (to, value, size),
	xp_written(to, size))

#define INSTALL(name) (hooks->name = watch_##name)

static void hook(cl_icd_dispatch *hooks)
{
	core = *hooks;
	INSTALL(clCreateBuffer);
	INSTALL(clCreateBufferWithProperties);
	INSTALL(clCreateSubBuffer);
	INSTALL(clReleaseMemObject);
	INSTALL(clCreateImage);
	INSTALL(clCreateImageWithProperties);
	INSTALL(clSVMAlloc);
	INSTALL(clSVMFree);
	INSTALL(clSetKernelArg);
	INSTALL(clSetKernelArgSVMPointer);
	INSTALL(clCloneKernel);
	INSTALL(clEnqueueWriteBuffer);
	INSTALL(clEnqueueCopyBuffer);
	INSTALL(clEnqueueFillBuffer);
	INSTALL(clEnqueueCopyImageToBuffer);
	INSTALL(clEnqueueWriteBufferRect);
	INSTALL(clEnqueueCopyBufferRect);
	INSTALL(clEnqueueMapBuffer);
	INSTALL(clEnqueueReadBuffer);
	INSTALL(clEnqueueSVMMemcpy);
	INSTALL(clEnqueueSVMMemFill);
}

#define ROW(name) { #name, (void **)&intel.name, (void *)watch_##name },

static void *hook_extension(const char *name, void *function)
{
	static const struct {
		const char *name;
		void **below, *watch;
	} rows[] = { EXTENSIONS(ROW) };

	for (size_t i = 0; i < XP_COUNT_OF(rows); i++) {
		if (strcmp(name, rows[i].name) != 0)
			continue;
		*rows[i].below = *rows[i].below ?: function;
		return *rows[i].below == function ? rows[i].watch : function;
	}
	return function;
}

static const struct xp_cl_watcher watcher = { &xp_allocations, hook, hook_extension };
XP_CL_WATCHER(watcher);
