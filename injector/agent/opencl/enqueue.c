/* SPDX-License-Identifier: MIT */
/* The OpenCL calls that enqueue kernels, copies and fills, and those that wait for them. */
#include "injector/agent/opencl/layer.h"

/*
 * Defines hook_NAME for a function of `table`. All take the queue first and the events last;
 * `parameters` and `arguments` are those between. `what` is the struct xp_launch.
 */
#define HOOK(table, name, parameters, arguments, what, blocks)                                 \
	static cl_int hook_##name(cl_command_queue queue, XP_CL_UNWRAP parameters,             \
				  cl_uint wait_count, const cl_event *waits, cl_event *event)  \
	{                                                                                      \
		XP_KEEP_ERRNO;                                                                 \
		struct xp_launch launch = what;                                                \
		struct xp_cl_call call;                                                        \
                                                                                               \
		launch.call = #name;                                                           \
		event = xp_cl_call_begin(&call, queue, event, &launch);                        \
		return xp_cl_call_end(                                                         \
			&call,                                                                 \
			(table).name(queue, XP_CL_UNWRAP arguments, wait_count, waits, event), \
			blocks);                                                               \
	}

static struct xp_launch kernel_launch(cl_kernel *kernel, cl_uint dimensions, const size_t *global,
				      const size_t *local)
{
	struct xp_launch launch = { 0 };

	xp_cl_choose_kernel(kernel, &launch);
	for (cl_uint i = 0; dimensions <= 3 && i < dimensions; i++) {
		launch.event.global_size[i] = global ? global[i] : 0;
		launch.event.local_size[i] = local ? local[i] : 0;
	}
	return launch;
}

static struct xp_launch counted_launch(cl_kernel *kernel, cl_uint dimensions, const size_t *groups,
				       const size_t *local)
{
	struct xp_launch launch = kernel_launch(kernel, dimensions, groups, local);

	for (size_t i = 0; i < XP_COUNT_OF(launch.event.global_size); i++)
		launch.event.global_size[i] *= launch.event.local_size[i];
	return launch;
}

static struct xp_launch copy(size_t bytes)
{
	return (struct xp_launch){ .event = { .kind = XP_LAUNCH_COPY, .bytes = bytes } };
}

static struct xp_launch fill(size_t bytes)
{
	return (struct xp_launch){ .event = { .kind = XP_LAUNCH_FILL, .bytes = bytes } };
}

static size_t volume(const size_t *region)
{
	return region ? region[0] * region[1] * region[2] : 0;
}

static size_t image_bytes(cl_mem image, const size_t *region)
{
	size_t pixel_bytes = 0;

	xp_cl.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(pixel_bytes), &pixel_bytes, NULL);
	return pixel_bytes * volume(region);
}

HOOK(xp_cl, clEnqueueNDRangeKernel,
     (cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
      const size_t *local),
     (kernel, dimensions, offset, global, local), kernel_launch(&kernel, dimensions, global, local),
     false)
HOOK(xp_cl_intel, clEnqueueNDCountKernelINTEL,
     (cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *groups,
      const size_t *local),
     (kernel, dimensions, offset, groups, local),
     counted_launch(&kernel, dimensions, groups, local), false)
HOOK(xp_cl, clEnqueueTask, (cl_kernel kernel), (kernel),
     kernel_launch(&kernel, 1, &(size_t){ 1 }, &(size_t){ 1 }), false)

HOOK(xp_cl, clEnqueueReadBuffer,
     (cl_mem from, cl_bool blocks, size_t offset, size_t size, void *to),
     (from, blocks, offset, size, to), copy(size), blocks)
HOOK(xp_cl, clEnqueueWriteBuffer,
     (cl_mem to, cl_bool blocks, size_t offset, size_t size, const void *from),
     (to, blocks, offset, size, from), copy(size), blocks)
HOOK(xp_cl, clEnqueueCopyBuffer,
     (cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size),
     (from, to, from_at, to_at, size), copy(size), false)
HOOK(xp_cl, clEnqueueFillBuffer,
     (cl_mem to, const void *pattern, size_t pattern_size, size_t offset, size_t size),
     (to, pattern, pattern_size, offset, size), fill(size), false)

HOOK(xp_cl, clEnqueueReadBufferRect,
     (cl_mem from, cl_bool blocks, XP_CL_RECTANGLE_PARAMETERS, void *to),
     (from, blocks, XP_CL_RECTANGLE, to), copy(volume(region)), blocks)
HOOK(xp_cl, clEnqueueWriteBufferRect,
     (cl_mem to, cl_bool blocks, XP_CL_RECTANGLE_PARAMETERS, const void *from),
     (to, blocks, XP_CL_RECTANGLE, from), copy(volume(region)), blocks)
HOOK(xp_cl, clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, XP_CL_RECTANGLE_PARAMETERS),
     (from, to, XP_CL_RECTANGLE), copy(volume(region)), false)

HOOK(xp_cl, clEnqueueReadImage,
     (cl_mem from, cl_bool blocks, const size_t *at, const size_t *region, size_t row, size_t slice,
      void *to),
     (from, blocks, at, region, row, slice, to), copy(image_bytes(from, region)), blocks)
HOOK(xp_cl, clEnqueueWriteImage,
     (cl_mem to, cl_bool blocks, const size_t *at, const size_t *region, size_t row, size_t slice,
      const void *from),
     (to, blocks, at, region, row, slice, from), copy(image_bytes(to, region)), blocks)
HOOK(xp_cl, clEnqueueCopyImage,
     (cl_mem from, cl_mem to, const size_t *from_at, const size_t *to_at, const size_t *region),
     (from, to, from_at, to_at, region), copy(image_bytes(from, region)), false)
HOOK(xp_cl, clEnqueueCopyImageToBuffer,
     (cl_mem from, cl_mem to, const size_t *from_at, const size_t *region, size_t to_at),
     (from, to, from_at, region, to_at), copy(image_bytes(from, region)), false)
HOOK(xp_cl, clEnqueueCopyBufferToImage,
     (cl_mem from, cl_mem to, size_t from_at, const size_t *to_at, const size_t *region),
     (from, to, from_at, to_at, region), copy(image_bytes(to, region)), false)
HOOK(xp_cl, clEnqueueFillImage,
     (cl_mem to, const void *colour, const size_t at[3], const size_t region[3]),
     (to, colour, at, region), fill(image_bytes(to, region)), false)

HOOK(xp_cl, clEnqueueSVMMemcpy, (cl_bool blocks, void *to, const void *from, size_t size),
     (blocks, to, from, size), copy(size), blocks)
HOOK(xp_cl, clEnqueueSVMMemFill, (void *to, const void *pattern, size_t pattern_size, size_t size),
     (to, pattern, pattern_size, size), fill(size), false)
HOOK(xp_cl_intel, clEnqueueMemcpyINTEL, (cl_bool blocks, void *to, const void *from, size_t size),
     (blocks, to, from, size), copy(size), blocks)
HOOK(xp_cl_intel, clEnqueueMemFillINTEL,
     (void *to, const void *pattern, size_t pattern_size, size_t size),
     (to, pattern, pattern_size, size), fill(size), false)
HOOK(xp_cl_intel, clEnqueueMemsetINTEL, (void *to, cl_int value, size_t size), (to, value, size),
     fill(size), false)

static cl_int waited(cl_int result)
{
	XP_KEEP_ERRNO;

	xp_launches_waited();
	return result;
}

static cl_int finish(cl_command_queue queue)
{
	return waited(xp_cl.clFinish(queue));
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	return waited(xp_cl.clWaitForEvents(count, events));
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
			size_t offset, size_t size, cl_uint wait_count, const cl_event *waits,
			cl_event *event, cl_int *result)
{
	void *mapped = xp_cl.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size,
						wait_count, waits, event, result);

	if (blocks)
		waited(CL_SUCCESS);
	return mapped;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
		       const size_t *at, const size_t *region, size_t *row, size_t *slice,
		       cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *result)
{
	void *mapped = xp_cl.clEnqueueMapImage(queue, image, blocks, flags, at, region, row, slice,
					       wait_count, waits, event, result);

	if (blocks)
		waited(CL_SUCCESS);
	return mapped;
}

static cl_int map_shared(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *pointer,
			 size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	cl_int result = xp_cl.clEnqueueSVMMap(queue, blocks, flags, pointer, size, wait_count,
					      waits, event);

	return blocks ? waited(result) : result;
}

/* The events that the agent holds would keep the context alive. */
static cl_int release_context(cl_context context)
{
	XP_KEEP_ERRNO;
	cl_uint references = 0;

	xp_cl.clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof(references), &references,
			       NULL);
	if (references == 1 && xp_turn_try()) {
		xp_launches_settle(context);
		xp_features_call(settle, context);
		xp_modules_bury();
		xp_turn_end();
	}
	return xp_cl.clReleaseContext(context);
}

#define INSTALL(table, name) ((table)->name = hook_##name)

void xp_cl_hook_enqueues(cl_icd_dispatch *hooks, struct xp_cl_extensions *extensions)
{
	hooks->clReleaseContext = release_context;
	hooks->clEnqueueMapBuffer = map_buffer;
	hooks->clEnqueueMapImage = map_image;
	hooks->clEnqueueSVMMap = map_shared;
	hooks->clFinish = finish;
	hooks->clWaitForEvents = wait_for_events;
	INSTALL(hooks, clEnqueueNDRangeKernel);
	INSTALL(hooks, clEnqueueTask);
	INSTALL(hooks, clEnqueueReadBuffer);
	INSTALL(hooks, clEnqueueWriteBuffer);
	INSTALL(hooks, clEnqueueCopyBuffer);
	INSTALL(hooks, clEnqueueFillBuffer);
	INSTALL(hooks, clEnqueueReadBufferRect);
	INSTALL(hooks, clEnqueueWriteBufferRect);
	INSTALL(hooks, clEnqueueCopyBufferRect);
	INSTALL(hooks, clEnqueueReadImage);
	INSTALL(hooks, clEnqueueWriteImage);
	INSTALL(hooks, clEnqueueCopyImage);
	INSTALL(hooks, clEnqueueCopyImageToBuffer);
	INSTALL(hooks, clEnqueueCopyBufferToImage);
	INSTALL(hooks, clEnqueueFillImage);
	INSTALL(hooks, clEnqueueSVMMemcpy);
	INSTALL(hooks, clEnqueueSVMMemFill);
	INSTALL(extensions, clEnqueueNDCountKernelINTEL);
	INSTALL(extensions, clEnqueueMemcpyINTEL);
	INSTALL(extensions, clEnqueueMemFillINTEL);
	INSTALL(extensions, clEnqueueMemsetINTEL);
}
