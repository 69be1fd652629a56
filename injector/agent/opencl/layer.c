/* SPDX-License-Identifier: MIT */
#include "injector/agent/opencl/layer.h"

#include <dlfcn.h>
#include <string.h>

cl_icd_dispatch xp_cl;
struct xp_cl_extensions xp_cl_intel;

/* The linker defines the table's bounds only if it has an entry. */
static const struct xp_cl_watcher none;
XP_CL_WATCHER(none);
XP_REGISTRY(cl_watchers, struct xp_cl_watcher);

static cl_icd_dispatch hooks;
static struct xp_cl_extensions extension_hooks;

#define EXTENSION(name)                                                           \
	{                                                                         \
#name, (void **)&xp_cl_intel.name, (void **)&extension_hooks.name \
	}

static const struct {
	const char *name;
	void **real, **hook;
} extensions[] = {
	EXTENSION(clGetDeviceGlobalVariablePointerINTEL),
	EXTENSION(clGetDeviceFunctionPointerINTEL),
	EXTENSION(clCreateCommandQueueWithPropertiesKHR),
	EXTENSION(clEnqueueNDCountKernelINTEL),
	EXTENSION(clEnqueueMemcpyINTEL),
	EXTENSION(clEnqueueMemFillINTEL),
	EXTENSION(clEnqueueMemsetINTEL),
};

/* Other platforms, Intel's own for CPUs among them, offer functions of the same names.
 * The GPU's OpenCL may be a part of its Level Zero driver. */
static bool is_in_gpu_runtime(void *function)
{
	Dl_info place;

	return function && dladdr(function, &place) &&
	       (strstr(place.dli_fname, "libigdrcl") || strstr(place.dli_fname, "libze_intel_gpu"));
}

static void *own_hook(const char *name, void *real)
{
	for (size_t i = 0; name && i < XP_COUNT_OF(extensions); i++) {
		void *first = __atomic_load_n(extensions[i].real, __ATOMIC_ACQUIRE);

		if (strcmp(name, extensions[i].name) != 0 || !is_in_gpu_runtime(real))
			continue;
		/* Several threads may make their first kernels at once. */
		if (!first)
			__atomic_compare_exchange_n(extensions[i].real, &first, real, false,
						    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
		return !first || first == real ? *extensions[i].hook : real;
	}
	return real;
}

static bool is_on(const struct xp_cl_watcher *watcher)
{
	return watcher->feature && xp_session_start() && watcher->feature->is_on;
}

static void *hook_extension(const char *name, void *real)
{
	XP_KEEP_ERRNO;
	void *function = own_hook(name, real);

	xp_registry_for_each(slot, cl_watchers)
		if ((*slot)->hook_extension && name && is_on(*slot) && is_in_gpu_runtime(real))
			function = (*slot)->hook_extension(name, function);
	return function;
}

static void *get_extension(const char *name)
{
	return hook_extension(name, xp_cl.clGetExtensionFunctionAddress(name));
}

static void *get_platform_extension(cl_platform_id platform, const char *name)
{
	return hook_extension(name, xp_cl.clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void *find_extension(cl_platform_id platform, const char *name)
{
	return own_hook(name, xp_cl.clGetExtensionFunctionAddressForPlatform(platform, name));
}

bool xp_cl_is_intel_gpu(cl_device_id device)
{
	cl_platform_id platform;

	if (xp_cl.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(platform), &platform, NULL) ||
	    find_extension(platform, "clEnqueueMemcpyINTEL") !=
		    extension_hooks.clEnqueueMemcpyINTEL)
		return false;
	return find_extension(platform, "clGetDeviceGlobalVariablePointerINTEL");
}

cl_int xp_cl_answer(const void *value, size_t size, size_t room, void *out, size_t *size_out)
{
	if (out && room < size)
		return CL_INVALID_VALUE;
	if (out && size)
		memcpy(out, value, size);
	if (size_out)
		*size_out = size;
	return CL_SUCCESS;
}

int xp_cl_check(cl_int result, struct xp_error *error)
{
	return result ? xp_fail(error, EIO, "OpenCL error %d", result) : 0;
}

XP_HOOK cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
			      size_t *param_value_size_ret)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
	static const char name[] = "xeprobe";

	if (param_name == CL_LAYER_API_VERSION)
		return xp_cl_answer(&version, sizeof(version), param_value_size, param_value,
				    param_value_size_ret);
	if (param_name == CL_LAYER_NAME)
		return xp_cl_answer(name, sizeof(name), param_value_size, param_value,
				    param_value_size_ret);
	return CL_INVALID_VALUE;
}

/* A program may close the loader, but the agent's exit handler still calls through it. */
static void keep_loaded(void *function)
{
	Dl_info place;

	if (dladdr(function, &place) && !dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
		dlerror();
}

XP_HOOK cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
			   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
	XP_KEEP_ERRNO;
	size_t bytes = MIN(num_entries * sizeof(void *), sizeof(xp_cl));

	/* Listed twice, the layer would call itself. */
	if (hooks.clCreateKernel || !getenv(XP_AGENT_SOCKET_VARIABLE))
		return CL_INVALID_OPERATION;
	if (bytes <= offsetof(cl_icd_dispatch, clCloneKernel))
		return CL_INVALID_VALUE;
	memcpy(&xp_cl, target_dispatch, bytes);
	keep_loaded(__builtin_return_address(0));
	hooks = xp_cl;
	hooks.clGetExtensionFunctionAddress = get_extension;
	hooks.clGetExtensionFunctionAddressForPlatform = get_platform_extension;
	xp_cl_hook_programs(&hooks, &extension_hooks);
	xp_cl_hook_kernels(&hooks);
	xp_cl_hook_callbacks(&hooks);
	xp_cl_hook_queues(&hooks, &extension_hooks);
	xp_cl_hook_enqueues(&hooks, &extension_hooks);
	xp_registry_for_each(slot, cl_watchers)
		if ((*slot)->hook && is_on(*slot))
			(*slot)->hook(&hooks);
	*num_entries_ret = bytes / sizeof(void *);
	*layer_dispatch_ret = &hooks;
	return CL_SUCCESS;
}
