/* SPDX-License-Identifier: MIT */
/*
 * run_kernels FILE.cl [OPTIONS]: runs each kernel (global uint *out, global const uint *in, uint n)
 * of the file over a few shapes, some with part-filled threads, and prints a digest of each result.
 */
#include <string.h>

#include "tests/programs/opencl.h"

#define WORDS 1024
#define MAX_KERNELS 64

static cl_mem random_buffer(const struct opencl *cl, uint32_t seed)
{
	uint32_t words[WORDS];

	for (size_t i = 0; i < WORDS; i++)
		words[i] = next_random(&seed);
	return make_buffer(cl, words, sizeof(words));
}

static uint32_t launch(const struct opencl *cl, cl_kernel kernel, size_t global, size_t local,
		       cl_uint n)
{
	cl_mem out = random_buffer(cl, 1), in = random_buffer(cl, n);
	uint32_t words[WORDS], digest = 0;

	CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
	CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &in));
	CHECK(clSetKernelArg(kernel, 2, sizeof(n), &n));
	CHECK(clEnqueueNDRangeKernel(cl->queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
	CHECK(clEnqueueReadBuffer(cl->queue, out, CL_TRUE, 0, sizeof(words), words, 0, NULL, NULL));
	for (size_t i = 0; i < WORDS; i++)
		digest = (digest ^ words[i]) * 16777619 + (digest >> 17);
	clReleaseMemObject(in);
	clReleaseMemObject(out);
	return digest;
}

int main(int argc, char **argv)
{
	struct opencl cl = open_program(argv[1], argc > 2 ? argv[2] : NULL);
	cl_kernel kernels[MAX_KERNELS];
	cl_uint count;

	CHECK(clCreateKernelsInProgram(cl.program, MAX_KERNELS, kernels, &count));
	for (cl_uint i = 0; i < count; i++) {
		char name[128];

		CHECK(clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof(name), name,
				      NULL));
		/* Debian 12's runtime lists the compiler's dummy kernel too. */
		if (!strstr(name, "Symbol_Table")) {
			printf("%s %08x", name, launch(&cl, kernels[i], 192, 64, 150));
			printf(" %08x", launch(&cl, kernels[i], 111, 37, 111));
			printf(" %08x\n", launch(&cl, kernels[i], 5, 5, 3));
		}
		clReleaseKernel(kernels[i]);
	}
	clReleaseProgram(cl.program);
	clReleaseCommandQueue(cl.queue);
	clReleaseContext(cl.context);
	return EXIT_SUCCESS;
}
