/* SPDX-License-Identifier: MIT */
/*
 * run_kernels FILE.cl [OPTIONS]: runs each kernel (global uint *out, global const uint *in, uint n)
 * of the file over a few shapes, some with part-filled threads, and prints a digest of each result.
 */
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"

#define WORDS 1024
#define MAX_KERNELS 64

static void check(cl_int status, const char *what)
{
	if (status == CL_SUCCESS)
		return;
	fprintf(stderr, "%s failed: %d\n", what, status);
	exit(EXIT_FAILURE);
}

static cl_program build(cl_context context, cl_device_id device, const char *path,
			const char *options)
{
	struct xp_buffer source = { 0 };
	static char log[1 << 16];
	struct xp_error error;
	cl_program program;
	cl_int status;

	check(xp_read_file(path, 1 << 24, &source, &error), path);
	program =
		clCreateProgramWithSource(context, 1, (const char **)&source.items, NULL, &status);
	check(status, "clCreateProgramWithSource");
	status = clBuildProgram(program, 1, &device, options, NULL, NULL);
	clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL);
	check(status, log);
	xp_buffer_free(&source);
	return program;
}

static cl_mem make_buffer(cl_context context, uint32_t seed)
{
	uint32_t words[WORDS];
	cl_int status;
	cl_mem buffer;

	for (size_t i = 0; i < WORDS; i++) {
		seed = seed * 1664525 + 1013904223;
		words[i] = seed ^ seed >> 15;
	}
	buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(words), words, &status);
	check(status, "clCreateBuffer");
	return buffer;
}

static uint32_t launch(cl_context context, cl_command_queue queue, cl_kernel kernel, size_t global,
		       size_t local, cl_uint n)
{
	cl_mem out = make_buffer(context, 1), in = make_buffer(context, n);
	uint32_t words[WORDS], digest = 0;

	check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out), "clSetKernelArg");
	check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &in), "clSetKernelArg");
	check(clSetKernelArg(kernel, 2, sizeof(n), &n), "clSetKernelArg");
	check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL),
	      "clEnqueueNDRangeKernel");
	check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(words), words, 0, NULL, NULL),
	      "clEnqueueReadBuffer");
	for (size_t i = 0; i < WORDS; i++)
		digest = (digest ^ words[i]) * 16777619 + (digest >> 17);
	clReleaseMemObject(in);
	clReleaseMemObject(out);
	return digest;
}

int main(int argc, char **argv)
{
	cl_kernel kernels[MAX_KERNELS];
	cl_platform_id platform;
	cl_command_queue queue;
	cl_device_id device;
	cl_context context;
	cl_program program;
	cl_uint count;
	cl_int status;

	check(argc < 2, "usage: run_kernels FILE.cl [OPTIONS]; reading the command line");
	check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
	check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
	context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
	check(status, "clCreateContext");
	queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
	check(status, "clCreateCommandQueueWithProperties");
	program = build(context, device, argv[1], argv[2]);
	check(clCreateKernelsInProgram(program, MAX_KERNELS, kernels, &count),
	      "clCreateKernelsInProgram");
	for (cl_uint i = 0; i < count; i++) {
		char name[128];

		check(clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof(name), name,
				      NULL),
		      "clGetKernelInfo");
		/* Debian 12's runtime lists the compiler's dummy kernel too. */
		if (strstr(name, "Symbol_Table"))
			continue;
		printf("%s %08x", name, launch(context, queue, kernels[i], 192, 64, 150));
		printf(" %08x", launch(context, queue, kernels[i], 111, 37, 111));
		printf(" %08x\n", launch(context, queue, kernels[i], 5, 5, 3));
		clReleaseKernel(kernels[i]);
	}
	clReleaseProgram(program);
	clReleaseCommandQueue(queue);
	clReleaseContext(context);
	return EXIT_SUCCESS;
}
