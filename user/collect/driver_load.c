// SPDX-License-Identifier: MIT
/* Asks the running kernel which hooks it has, and words the reasons why eBPF cannot be used. */
#include "user/collect/driver_load.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "user/collect/driver_uapi.h"

/* The static analyser assumes that a function from a system header frees nothing. */
/* NOLINTNEXTLINE(readability-redundant-declaration): so this one is declared here again. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);

#include <driver.skel.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define PID_NAMESPACE "/proc/self/ns/pid"

static int check_kernel(struct xp_error *error)
{
	uint32_t id;

	/* The hooks are in modules, and listing their BTF takes the most privilege of any step. */
	if (bpf_btf_get_next_id(0, &id) && errno == EPERM)
		return xp_fail(error, EPERM,
			       "no privilege for eBPF: the driver tool needs root (CAP_SYS_ADMIN, "
			       "outside any user namespace); the other tools do not");
	if (access(KERNEL_BTF, R_OK))
		return xp_fail(error, ENOENT,
			       "no BTF at " KERNEL_BTF
			       ": the driver tool needs a kernel built with "
			       "CONFIG_DEBUG_INFO_BTF; the other tools do not");
	return 0;
}

/* One missing function would fail the whole load, and a machine may have neither DRM nor FUSE. */
static void drop_missing_hooks(struct xp_bpf *bpf)
{
	for (struct bpf_program *program = NULL;
	     (program = bpf_object__next_program(bpf->obj, program));) {
		const char *function = strchr(bpf_program__section_name(program), '/') + 1;

		if (bpf_program__set_attach_target(program, 0, function))
			bpf_program__set_autoload(program, false);
	}
}

static int check_hooks(const struct xp_bpf *bpf, const struct xp_devices *devices,
		       struct xp_error *error)
{
	xp_array_for_each(device, devices) {
		if (bpf_program__autoload(device->is_virtual ? bpf->progs.fuse_leave
							     : bpf->progs.drm_leave))
			continue;
		return xp_fail(error, ENOENT,
			       "no BTF for the kernel module %s, which serves %s: the driver tool "
			       "needs a kernel built with CONFIG_DEBUG_INFO_BTF_MODULES",
			       device->is_virtual ? "fuse" : "drm", device->node);
	}
	return 0;
}

static uint64_t kernel_dev(dev_t number)
{
	return major(number) << 20 | minor(number);
}

static int add_virtual_nodes(struct xp_bpf *bpf, const struct xp_devices *devices)
{
	xp_array_for_each(device, devices) {
		struct xp_bpf_node node = { kernel_dev(device->file_system), device->inode };

		if (device->is_virtual &&
		    bpf_map__update_elem(bpf->maps.virtual_nodes, &node, sizeof(node),
					 device->driver, sizeof(device->driver), BPF_ANY))
			return -errno;
	}
	return 0;
}

static int add_rules(struct xp_bpf *bpf)
{
	for (const struct xp_uapi *uapi = xp_uapis; uapi < xp_uapis + xp_uapi_count; uapi++) {
		for (const struct xp_ioctl_rule *row = uapi->rules; row->command; row++) {
			struct xp_bpf_rule_key key = { uapi->driver, _IOC_NR(row->command) };

			if (bpf_map__update_elem(bpf->maps.rules, &key, sizeof(key), &row->rule,
						 sizeof(row->rule), BPF_ANY))
				return -errno;
		}
	}
	return 0;
}

static int start(struct xp_bpf *bpf, const struct xp_devices *devices, struct xp_error *error)
{
	struct stat namespace;
	int err;

	if (stat(PID_NAMESPACE, &namespace))
		return xp_fail_errno(error, "cannot read " PID_NAMESPACE);
	bpf->bss->namespace_file_system = kernel_dev(namespace.st_dev);
	bpf->bss->namespace_inode = namespace.st_ino;

	drop_missing_hooks(bpf);
	err = check_hooks(bpf, devices, error);
	if (err)
		return err;
	if (xp_bpf__load(bpf) || add_virtual_nodes(bpf, devices) || add_rules(bpf) ||
	    xp_bpf__attach(bpf))
		return xp_fail_errno(error, "the kernel refused the eBPF programs "
					    "(XEPROBE_BPF_LOG=1 shows why)");
	return 0;
}

int xp_driver_load(const struct xp_devices *devices, struct xp_bpf **out, struct xp_error *error)
{
	struct xp_bpf *bpf;
	int err = check_kernel(error);

	if (err)
		return err;
	if (!getenv("XEPROBE_BPF_LOG"))
		libbpf_set_print(NULL);
	bpf = xp_bpf__open();
	if (!bpf)
		return xp_fail_errno(error, "cannot open the eBPF programs");
	err = start(bpf, devices, error);
	if (err)
		xp_bpf__destroy(bpf);
	else
		*out = bpf;
	return err;
}

uint64_t xp_driver_lost_events(const struct xp_bpf *bpf)
{
	uint64_t lost = bpf->bss->lost_events;

	for (struct bpf_program *program = NULL;
	     (program = bpf_object__next_program(bpf->obj, program));) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			lost += info.recursion_misses;
	}
	return lost;
}
