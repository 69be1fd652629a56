/* SPDX-License-Identifier: MIT */
/* Copies counters to the host, on a queue of the agent's own. */
#include "injector/agent/late.h"
#include "injector/agent/opencl/layer.h"

struct copy {
	cl_event event; /* NULL unless a copy is on its way */
	_Alignas(64) char bytes[];
};

cl_int xp_cl_make_copy_queue(struct xp_cl_program *program)
{
	cl_int result = CL_SUCCESS;

	if (!program->copy_queue)
		program->copy_queue = xp_cl.clCreateCommandQueue(program->module.context,
								 program->device, 0, &result);
	return result;
}

static int start_copy(struct xp_kernel *kernel, const void *from, size_t bytes,
		      struct xp_error *error)
{
	struct xp_cl_program *program = (struct xp_cl_program *)kernel->module;
	struct copy *copy = kernel->copy;
	cl_int result;

	if (!program->copy_queue && xp_cl_is_in_callback())
		return -EAGAIN;
	if (!copy)
		copy = kernel->copy =
			aligned_alloc(_Alignof(struct copy), sizeof(*copy) + roundup(bytes, 64));
	if (!copy)
		return xp_fail_memory(error);
	copy->event = NULL;
	result = xp_cl_make_copy_queue(program);
	if (!result)
		result =
			xp_cl_intel.clEnqueueMemcpyINTEL(program->copy_queue, CL_FALSE, copy->bytes,
							 from, bytes, 0, NULL, &copy->event);
	if (!result)
		result = xp_cl.clFlush(program->copy_queue);
	return xp_cl_check(result, error);
}

static int poll_copy(struct xp_kernel *kernel, const char **out, struct xp_error *error)
{
	struct copy *copy = kernel->copy;
	cl_int status = CL_COMPLETE;
	cl_int result = xp_cl.clGetEventInfo(copy->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
					     sizeof(status), &status, NULL);

	if (!result && status > CL_COMPLETE)
		return -EAGAIN;
	/* This returns at once, and lets the runtime unpin the host memory. */
	if (!result && !status && !xp_cl_is_in_callback())
		result = xp_cl.clWaitForEvents(1, &copy->event);
	xp_cl.clReleaseEvent(copy->event);
	copy->event = NULL;
	*out = copy->bytes;
	return xp_cl_check(result ?: status, error);
}

static void destroy(struct xp_module *module)
{
	struct xp_cl_program *program = (struct xp_cl_program *)module;
	struct xp_kernel *kernel;

	xp_late_unload(&xp_cl_late_api, module);
	if (module->generation == xp_generation()) {
		if (program->copy_queue)
			xp_cl.clReleaseCommandQueue(program->copy_queue);
		if (program->shadow)
			xp_cl.clReleaseProgram(program->shadow);
	}
	SLIST_FOREACH(kernel, &module->kernels, in_module)
	free(kernel->copy);
	free(program->argument_info);
	free(program);
}

const struct xp_module_api xp_cl_module_api = { start_copy, poll_copy, destroy };
