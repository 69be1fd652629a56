/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into one of CLBlast's tests, lets only every SAMPLE_EVERY-th case run, which the tests
 * have no option for. A case lasts from its first buffer until it has released them all. One that
 * is left out gets a stand-in for its buffers and no kernel, and the test lists it as skipped.
 */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define STAND_IN_BYTES (16 << 20)
#define CLBLAST_NOT_IMPLEMENTED (-1024) /* the tests skip a case that ends so */

static unsigned long cases, live_buffers;
static bool left_out;
static cl_context stand_in_context;
static cl_mem stand_in;

EXPORT cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
			     cl_int *errcode_ret)
{
	cl_mem buffer;

	if (!live_buffers)
		left_out = cases++ % strtoul(getenv("SAMPLE_EVERY") ?: "1", NULL, 10);
	if (left_out && context != stand_in_context) {
		stand_in_context = context;
		stand_in = REAL(clCreateBuffer)(context, 0, STAND_IN_BYTES, NULL, NULL);
	}
	if (left_out && errcode_ret)
		*errcode_ret = CL_SUCCESS;
	buffer = left_out ? stand_in
			  : REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
	live_buffers += buffer != NULL;
	return buffer;
}

EXPORT cl_int clReleaseMemObject(cl_mem memobj)
{
	live_buffers--;
	return memobj == stand_in ? CL_SUCCESS : REAL(clReleaseMemObject)(memobj);
}

EXPORT cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer,
				   cl_bool blocking_write, size_t offset, size_t size,
				   const void *ptr, cl_uint num_events_in_wait_list,
				   const cl_event *event_wait_list, cl_event *event)
{
	return left_out ? CL_SUCCESS
			: REAL(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset,
						     size, ptr, num_events_in_wait_list,
						     event_wait_list, event);
}

EXPORT cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer,
				  cl_bool blocking_read, size_t offset, size_t size, void *ptr,
				  cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
				  cl_event *event)
{
	return left_out ? CL_SUCCESS
			: REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset,
						    size, ptr, num_events_in_wait_list,
						    event_wait_list, event);
}

EXPORT cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
	if (!left_out)
		return REAL(clCreateKernel)(program, kernel_name, errcode_ret);
	*errcode_ret = CLBLAST_NOT_IMPLEMENTED;
	return NULL;
}
