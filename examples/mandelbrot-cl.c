/* SPDX-License-Identifier: MIT */
/* Draws the Mandelbrot set with OpenCL, on a GPU if there is one, and checks it. */
#include <CL/cl.h>

#include "examples/example.h"

EMBED(mandelbrot_source, SOURCE_DIR "/mandelbrot.cl");
EMBED(count_inside_source, SOURCE_DIR "/count_inside.cl");

/* Tells the compiler, and so a profiler, which file a source came from. */
#define FROM_FILE(name) "#line 1 \"" SOURCE_DIR "/" name "\"\n"

static cl_device_id device;
static cl_context context;

static cl_device_id find_device(cl_device_type type)
{
	cl_platform_id platforms[16];
	cl_uint count = 0;

	clGetPlatformIDs(16, platforms, &count);
	for (cl_uint i = 0; i < count && i < 16; i++) {
		cl_device_id found;

		if (clGetDeviceIDs(platforms[i], type, 1, &found, NULL) == CL_SUCCESS)
			return found;
	}
	return NULL;
}

/* Each kernel has a program of its own: older compilers give source lines only then. */
static cl_kernel load_kernel(const char *name, const char *origin, const char *source)
{
	cl_int status;
	cl_program program = clCreateProgramWithSource(
		context, 2, (const char *[]){ origin, source }, NULL, &status);
	cl_kernel kernel;

	CHECK(status);
	CHECK(clBuildProgram(program, 1, &device, "-g", NULL, NULL));
	kernel = clCreateKernel(program, name, &status);
	CHECK(status);
	CHECK(clReleaseProgram(program));
	return kernel;
}

static cl_mem device_memory(size_t bytes)
{
	cl_int status;
	cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);

	CHECK(status);
	return memory;
}

static void launch(cl_command_queue queue, cl_kernel kernel, size_t width, size_t height)
{
	size_t global[] = { width, height }, local[] = { GROUP_WIDTH, 1 };

	CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
}

static void draw_and_check(cl_command_queue queue, uint32_t size)
{
	cl_kernel draw = load_kernel("mandelbrot", FROM_FILE("mandelbrot.cl"), mandelbrot_source);
	cl_kernel count =
		load_kernel("count_inside", FROM_FILE("count_inside.cl"), count_inside_source);
	size_t bytes = sizeof(uint32_t) * size * size;
	cl_mem gpu_steps = device_memory(bytes), gpu_inside = device_memory(sizeof(uint32_t));
	uint32_t *steps = malloc(bytes), inside;

	if (!steps)
		err(1, "no room for the picture");
	CHECK(clSetKernelArg(draw, 0, sizeof(gpu_steps), &gpu_steps));
	CHECK(clSetKernelArg(count, 0, sizeof(gpu_steps), &gpu_steps));
	CHECK(clSetKernelArg(count, 2, sizeof(gpu_inside), &gpu_inside));
	for (uint32_t limit = FIRST_LIMIT; limit <= LAST_LIMIT; limit *= 2) {
		static const uint32_t zero;

		CHECK(clSetKernelArg(draw, 1, sizeof(limit), &limit));
		CHECK(clSetKernelArg(count, 1, sizeof(limit), &limit));
		CHECK(clEnqueueFillBuffer(queue, gpu_inside, &zero, sizeof(zero), 0, sizeof(inside),
					  0, NULL, NULL));
		launch(queue, draw, size, size);
		launch(queue, count, size * size, 1);
		CHECK(clEnqueueReadBuffer(queue, gpu_steps, CL_FALSE, 0, bytes, steps, 0, NULL,
					  NULL));
		CHECK(clEnqueueReadBuffer(queue, gpu_inside, CL_TRUE, 0, sizeof(inside), &inside, 0,
					  NULL, NULL));
		check_picture(steps, size, limit, inside);
	}
	CHECK(clReleaseKernel(draw));
	CHECK(clReleaseKernel(count));
	CHECK(clReleaseMemObject(gpu_steps));
	CHECK(clReleaseMemObject(gpu_inside));
	free(steps);
}

int main(int argc, char **argv)
{
	uint32_t size = picture_size(argc, argv);
	cl_command_queue queue;
	cl_int status;

	device = find_device(CL_DEVICE_TYPE_GPU);
	if (!device)
		device = find_device(CL_DEVICE_TYPE_ALL);
	if (!device)
		errx(1, "OpenCL finds no device; `xeprobe sim` provides a virtual GPU");
	context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
	CHECK(status);
	queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
	CHECK(status);
	draw_and_check(queue, size);
	CHECK(clReleaseCommandQueue(queue));
	CHECK(clReleaseContext(context));
	return 0;
}
