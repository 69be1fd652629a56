/* SPDX-License-Identifier: MIT */
/*
 * Gives a program its shadow when a kernel or a variable is first asked of it. By then it is built,
 * whether from source, IL or a binary or by linking, and whether or not the build had a callback.
 */
#include "injector/agent/opencl/layer.h"

static struct xp_index programs;

bool xp_cl_program_text(cl_program handle, cl_program_info name, struct xp_buffer *out)
{
	size_t size = 0;

	if (xp_cl.clGetProgramInfo(handle, name, 0, NULL, &size))
		return false;
	xp_buffer_append(out, NULL, size);
	return !out->failed && !xp_cl.clGetProgramInfo(handle, name, size, out->items, NULL);
}

/* Finds the one device that the program is built for, and the binary for it. */
static int get_binary(struct xp_cl_program *program, cl_program handle, struct xp_buffer *out)
{
	struct xp_error *error = &program->module.failure;
	XP_AUTO_FREE cl_device_id *devices = NULL;
	XP_AUTO_FREE size_t *sizes = NULL;
	XP_AUTO_FREE char **binaries = NULL;
	cl_uint count = 0, built = 0, place = 0;

	xp_cl.clGetProgramInfo(handle, CL_PROGRAM_NUM_DEVICES, sizeof(count), &count, NULL);
	devices = xp_zeroed(count + 1, sizeof(*devices));
	sizes = xp_zeroed(count + 1, sizeof(*sizes));
	binaries = xp_zeroed(count + 1, sizeof(*binaries));
	if (!devices || !sizes || !binaries)
		return xp_fail_memory(error);
	xp_cl.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, count * sizeof(*devices), devices, NULL);
	/* Before asking for binaries, which makes some runtimes compile every kernel. */
	for (cl_uint i = 0; i < count; i++)
		if (!xp_cl_is_intel_gpu(devices[i]))
			return xp_fail(error, ENOTSUP, "its device is not an Intel GPU");
	xp_cl.clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, count * sizeof(*sizes), sizes,
			       NULL);
	for (cl_uint i = 0; i < count; i++)
		if (sizes[i] && !built++)
			place = i;
	if (built > 1)
		return xp_fail(error, ENOTSUP, "its program is built for several devices");
	program->device = devices[place];
	xp_buffer_append(out, NULL, sizes[place]);
	binaries[place] = out->items;
	if (!built || out->failed ||
	    xp_cl.clGetProgramInfo(handle, CL_PROGRAM_BINARIES, count * sizeof(*binaries), binaries,
				   NULL))
		return xp_fail(error, EIO, "the runtime did not give its binary");
	return 0;
}

static void load_shadow(struct xp_cl_program *program, cl_program handle,
			const struct xp_buffer *rewritten)
{
	struct xp_module *module = &program->module;
	const unsigned char *bytes = (const unsigned char *)rewritten->items;
	XP_AUTO_FREE char *options = NULL;
	size_t size = 0;
	void *counters = NULL;
	cl_int result;

	xp_cl.clGetProgramBuildInfo(handle, program->device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL,
				    &size);
	options = xp_zeroed(size + 1, 1);
	xp_cl.clGetProgramBuildInfo(handle, program->device, CL_PROGRAM_BUILD_OPTIONS, size,
				    options, NULL);
	program->shadow = xp_cl.clCreateProgramWithBinary(module->context, 1, &program->device,
							  &rewritten->count, &bytes, NULL, &result);
	if (!result)
		result = xp_cl.clBuildProgram(program->shadow, 1, &program->device, options, NULL,
					      NULL);
	if (!result && module->counters_bytes)
		result = xp_cl_intel.clGetDeviceGlobalVariablePointerINTEL(
			program->device, program->shadow, XP_COUNTERS_SYMBOL, &size, &counters);
	/* A callback may not make it, and these readings cannot be put off. */
	if (!result && module->counters_bytes && xp_session_wants(XP_AGENT_PER_LAUNCH))
		result = xp_cl_make_copy_queue(program);
	if (result)
		xp_error_set(&module->failure, "the runtime refused the patched module: error %d",
			     result);
	else
		xp_module_set_shadow(module, counters, size);
}

static struct xp_cl_program *adopt(cl_program handle, bool is_late)
{
	struct xp_cl_program *program = calloc(1, sizeof(*program));
	struct xp_buffer binary = { 0 }, source = { 0 }, rewritten = { 0 };
	cl_context context = NULL;
	struct xp_module_place place;

	if (!program)
		return NULL;
	xp_cl.clGetProgramInfo(handle, CL_PROGRAM_CONTEXT, sizeof(context), &context, NULL);
	xp_module_init(&program->module, &xp_cl_module_api, context);
	program->module.is_late = is_late;
	program->key.value = (uintptr_t)handle;
	if (!get_binary(program, handle, &binary))
		xp_module_plan(&program->module, &binary,
			       xp_cl_program_text(handle, CL_PROGRAM_SOURCE, &source) ? source.items
										      : NULL,
			       &rewritten);
	if (binary.count)
		xp_cl_keep_argument_info(program, &binary);
	place = (struct xp_module_place){ &program->module, XP_API_OPENCL, context,
					  program->device };
	xp_features_prepare(&place, &rewritten);
	if (rewritten.count)
		load_shadow(program, handle, &rewritten);
	if (program->module.has_shadow)
		xp_features_call(loaded, &place, program->shadow);
	xp_buffer_free(&binary);
	xp_buffer_free(&source);
	xp_buffer_free(&rewritten);
	return program;
}

/* With a reference. Adds `fresh`, unless it is NULL or another thread was quicker. */
static struct xp_cl_program *find_or_add(cl_program handle, struct xp_cl_program *fresh)
{
	struct xp_cl_program *program;

	xp_lock();
	if (fresh)
		xp_index_add(&programs, &fresh->key);
	program = xp_index_find(&programs, handle, struct xp_cl_program);
	if (program)
		xp_module_get(&program->module);
	xp_unlock();
	if (fresh && fresh != program)
		xp_module_put(&fresh->module);
	return program;
}

struct xp_cl_program *xp_cl_program_get(cl_program handle)
{
	return find_or_add(handle, NULL) ?: find_or_add(handle, adopt(handle, false));
}

struct xp_module *xp_cl_program_rebuild(struct xp_module *module)
{
	return (struct xp_module *)adopt((cl_program)((struct xp_cl_program *)module)->key.value,
					 true);
}

/* Takes it out of the index, unless it still has kernels. */
static struct xp_cl_program *take(cl_program handle)
{
	struct xp_cl_program *program;

	xp_lock();
	program = xp_index_find(&programs, handle, struct xp_cl_program);
	if (program && program->kernels)
		program = NULL;
	if (program)
		xp_index_remove(&programs, &program->key);
	xp_unlock();
	return program;
}

static bool put_back(struct xp_cl_program *program)
{
	int err;

	xp_lock();
	err = xp_index_add(&programs, &program->key);
	xp_unlock();
	return !err;
}

static void release(struct xp_cl_program *program)
{
	if (!program)
		return;
	xp_module_release(&program->module);
	xp_launches_tidy();
}

cl_int xp_cl_program_release(cl_program handle)
{
	XP_KEEP_ERRNO;
	struct xp_cl_program *program = find_or_add(handle, NULL);
	cl_uint references = 0;

	if (program) {
		xp_module_put(&program->module);
		xp_cl.clGetProgramInfo(handle, CL_PROGRAM_REFERENCE_COUNT, sizeof(references),
				       &references, NULL);
	}
	if (references == 1)
		release(take(handle));
	return xp_cl.clReleaseProgram(handle);
}

/* These leave the program as it was, with its variables. */
static bool is_refusal(cl_int result)
{
	return result == CL_INVALID_VALUE || result == CL_INVALID_DEVICE ||
	       result == CL_INVALID_OPERATION;
}

/* Every program passes through here or link_program() before it can have kernels. */
static cl_int build_program(cl_program handle, cl_uint count, const cl_device_id *devices,
			    const char *options, void (*notify)(cl_program, void *), void *data)
{
	XP_KEEP_ERRNO;
	struct xp_cl_program *earlier = take(handle);
	cl_int result = xp_cl.clBuildProgram(handle, count, devices, options, notify, data);

	if (!earlier || !is_refusal(result) || !put_back(earlier))
		release(earlier);
	return result;
}

struct link {
	void (*notify)(cl_program program, void *data);
	void *data;
};

static void call_when_linked(cl_program handle, void *kept)
{
	struct link link = *(struct link *)kept;

	free(kept);
	release(take(handle));
	link.notify(handle, link.data);
}

/*
 * The handle may be that of an earlier program, whose end was not seen, and the callback may be the
 * first to use it. A link that is refused may or may not call back, so it keeps its memory.
 */
static cl_program link_program(cl_context context, cl_uint count, const cl_device_id *devices,
			       const char *options, cl_uint input_count, const cl_program *inputs,
			       void (*notify)(cl_program, void *), void *data, cl_int *result)
{
	XP_KEEP_ERRNO;
	struct link *link = notify ? malloc(sizeof(*link)) : NULL;
	cl_program handle;

	if (link) {
		*link = (struct link){ notify, data };
		return xp_cl.clLinkProgram(context, count, devices, options, input_count, inputs,
					   call_when_linked, link, result);
	}
	handle = xp_cl.clLinkProgram(context, count, devices, options, input_count, inputs, notify,
				     data, result);
	release(take(handle));
	return handle;
}

static cl_int get_program_info(cl_program handle, cl_program_info name, size_t room, void *out,
			       size_t *size)
{
	XP_KEEP_ERRNO;
	struct xp_buffer names = { 0 };
	size_t count = 0;
	cl_int result;

	if (name == CL_PROGRAM_NUM_KERNELS || name == CL_PROGRAM_KERNEL_NAMES)
		count = xp_cl_names_without_dummy(handle, &names);
	if (!count)
		return xp_cl.clGetProgramInfo(handle, name, room, out, size);
	result = name == CL_PROGRAM_NUM_KERNELS
			 ? xp_cl_answer(&count, sizeof(count), room, out, size)
			 : xp_cl_answer(names.items, names.count + 1, room, out, size);
	xp_buffer_free(&names);
	return result;
}

/* The program in which the variables and functions that kernels use are found. */
static cl_program running_program(cl_program handle, bool is_for_variable)
{
	struct xp_cl_program *program = xp_session_start() ? xp_cl_program_get(handle) : NULL;

	if (!program)
		return handle;
	if (is_for_variable)
		program->module.is_exposed = true;
	if (program->module.has_shadow)
		handle = program->shadow;
	xp_module_put(&program->module);
	return handle;
}

static cl_int get_variable(cl_device_id device, cl_program handle, const char *name, size_t *size,
			   void **pointer)
{
	XP_KEEP_ERRNO;

	return xp_cl_intel.clGetDeviceGlobalVariablePointerINTEL(device, handle, name, size,
								 pointer)
		       ?: xp_cl_intel.clGetDeviceGlobalVariablePointerINTEL(
				  device, running_program(handle, true), name, size, pointer);
}

static cl_int get_function(cl_device_id device, cl_program handle, const char *name,
			   cl_ulong *pointer)
{
	XP_KEEP_ERRNO;

	return xp_cl_intel.clGetDeviceFunctionPointerINTEL(device, handle, name, pointer)
		       ?: xp_cl_intel.clGetDeviceFunctionPointerINTEL(
				  device, running_program(handle, false), name, pointer);
}

void xp_cl_hook_programs(cl_icd_dispatch *hooks, struct xp_cl_extensions *extensions)
{
	hooks->clBuildProgram = build_program;
	hooks->clGetProgramInfo = get_program_info;
	hooks->clLinkProgram = link_program;
	hooks->clReleaseProgram = xp_cl_program_release;
	extensions->clGetDeviceGlobalVariablePointerINTEL = get_variable;
	extensions->clGetDeviceFunctionPointerINTEL = get_function;
}
