/* SPDX-License-Identifier: MIT */
/* xeprobe doctor: names what this machine lacks for a recording, and the fix. */
#include <bpf/bpf.h>
#include <glob.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/agent.h"
#include "common/clock.h"
#include "common/file.h"
#include "decoder/iga.h"
#include "user/collect/shelf.h"
#include "user/command/format.h"
#include "user/record/runtimes.h"
#include "user/selftest/canary.h"
#include "user/selftest/trial.h"

#define TRIAL_LIMIT_NS (60 * XP_SECOND_NS)
#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define DISPLAY_CLASS 0x03
/* The kernel's PROC_USER_INIT_INO. */
#define FIRST_USER_NAMESPACE 0xeffffffdU

static const struct xp_option options[] = { XP_FORMAT_OPTIONS, { 0 } };

static const struct xp_column columns[] = {
	{ "check", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "ok", XP_COLUMN_BOOL, XP_SHOW_ALWAYS, NULL },
	{ "detail", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "fix", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ 0 },
};

struct doctor {
	bool is_text; /* without a table, for which the sentences are too long */
	struct xp_table *table;
	struct xp_devices devices;
};

static const struct xp_command command;

/* Returns whether all is well, which it is without a `fix`. */
static bool tell(struct doctor *self, const char *check, const char *detail, const char *fix)
{
	if (!self->is_text) {
		xp_table_row(self->table, (struct xp_value[]){ XP_TEXT(check), XP_INT(!fix),
							       XP_TEXT(detail), XP_TEXT(fix) });
		return !fix;
	}
	xp_print_line(stdout, "%-4s%-20s%s", fix ? "NO" : "ok", check, detail);
	if (fix)
		xp_print_line(stdout, "%24sfix: %s", "", fix);
	return !fix;
}

static bool check_installation(struct doctor *self)
{
	static const char *const parts[] = { XP_WORKER_PROGRAM, XP_AGENT_LIBRARY };
	struct xp_error error;

	for (size_t i = 0; i < XP_COUNT_OF(parts); i++) {
		XP_AUTO_FREE char *path = NULL;

		if (xp_companion_path(parts[i], &path, &error))
			return tell(self, "xeprobe", error.text,
				    "install it again; its programs and libraries belong in one "
				    "folder");
	}
	return tell(self, "xeprobe", XP_VERSION, NULL);
}

static unsigned long read_number(const char *folder, const char *name)
{
	struct xp_buffer text = { 0 };
	struct xp_error ignored;
	char path[PATH_MAX];
	unsigned long number;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	number = xp_read_file(path, 4096, &text, &ignored) || !text.count
			 ? 0
			 : strtoul(text.items, NULL, 16);
	xp_buffer_free(&text);
	return number;
}

/* Tells of a GPU on the bus that has no render node here. False if there is none. */
static bool explain_hidden_gpus(struct doctor *self)
{
	glob_t bus = { 0 };
	bool has_one = false;

	glob("/sys/bus/pci/devices/*", 0, NULL, &bus);
	for (size_t i = 0; i < bus.gl_pathc; i++) {
		const char *folder = bus.gl_pathv[i];
		char path[PATH_MAX], link[PATH_MAX] = "";
		const char *driver;
		struct xp_error detail, fix;
		unsigned long id;

		if (read_number(folder, "vendor") != XP_INTEL_VENDOR_ID ||
		    read_number(folder, "class") >> 16 != DISPLAY_CLASS)
			continue;
		id = read_number(folder, "device");
		snprintf(path, sizeof(path), "%s/driver", folder);
		driver = readlink(path, link, sizeof(link) - 1) > 0 ? basename(link) : "none";
		xp_error_set(&detail,
			     "the GPU at %s (PCI id %04lx) has no render node; its driver: %s",
			     basename(folder), id, driver);
		if (!strcmp(driver, "i915") || !strcmp(driver, "xe"))
			xp_error_set(&fix, "in a container, pass /dev/dri in (--device /dev/dri)");
		else
			xp_error_set(&fix,
				     "modprobe i915 or xe, and read dmesg; a new GPU needs a newer "
				     "kernel and its firmware, or force_probe=%04lx",
				     id);
		has_one = !tell(self, "driver", detail.text, fix.text);
	}
	globfree(&bus);
	return has_one;
}

static bool check_driver(struct doctor *self)
{
	struct xp_error text;
	int err = xp_devices_find(&self->devices, &text);

	if (err == -EACCES)
		return tell(self, "driver", text.text,
			    "sudo usermod -aG render $USER, then log in again");
	if (err && !(err == -ENODEV && explain_hidden_gpus(self)))
		tell(self, "driver", text.text,
		     "on a machine without one, check the rest with `xeprobe sim -- xeprobe "
		     "doctor`");
	xp_array_for_each(device, &self->devices) {
		xp_error_set(&text, "%s: %s, PCI id %04x%s", device->node, device->driver,
			     device->pci_id, device->is_virtual ? ", virtual" : "");
		tell(self, "driver", text.text, NULL);
	}
	return !err;
}

static bool check_library(struct doctor *self, const struct xp_library *library)
{
	struct xp_error check, error, fix;
	int err = xp_library_try(library, &error);

	xp_error_set(&check, "%s %s", library->api, library->part);
	xp_error_set(&fix, "install %s (Debian: %s)", library->role, library->package);
	return tell(self, check.text, err ? error.text : library->file, err ? fix.text : NULL);
}

/* Whether a kernel can be built, run and seen through that API. */
static bool check_api(struct doctor *self, const char *api)
{
	static const struct xp_selftest seen = {
		.options = { "-t", "time" },
		.facts = { { "launches seen", NULL,
			     "SELECT count(*) FROM launches WHERE kind = 'kernel'", 1 } },
	};
	struct xp_trial trial = { api, XP_TRIAL_TINY, &seen, .limit_ns = TRIAL_LIMIT_NS };
	struct xp_error detail, runtime;
	const char *fix = NULL;
	bool has_all = true;

	for (const struct xp_library *library = xp_libraries; library->api; library++)
		if (!strcmp(library->api, api))
			has_all &= check_library(self, library);
	if (!has_all || !self->devices.count)
		return false;
	if (!xp_trial_run(&trial, &detail) && xp_trial_line(&trial, XP_TRIAL_RUNTIME, 0, &runtime))
		xp_error_set(&detail, "runtime %.64s runs a kernel", runtime.text);
	else if (xp_trial_line(&trial, XP_TRIAL_CORRECT, 0, &runtime))
		fix = "install a loader with layers: ocl-icd 2.3 or Level Zero 1.8, or newer";
	else if (xp_trial_line(&trial, XP_TRIAL_DEVICE, 0, &runtime))
		fix = "install the compiler that goes with the runtime (Debian: libigc2 and "
		      "libigdfcl2, or 1), and read dmesg";
	else
		fix = "install a runtime that is newer than the GPU";
	xp_trial_free(&trial);
	return tell(self, api, detail.text, fix);
}

static bool check_iga(struct doctor *self)
{
	struct xp_error error;

	if (xp_iga_load(&error))
		return tell(self, "iga", error.text,
			    "install Intel's GPU compiler; `record -t time` works without");
	return tell(self, "iga", "Intel's assembler library loads", NULL);
}

static bool check_canary(struct doctor *self)
{
	struct xp_error why;
	enum xp_verdict verdict = xp_canary_recall(&self->devices, &why);

	return tell(self, "canary",
		    verdict == XP_CANARY_PASSED ? "a patched kernel has run here" : why.text,
		    verdict == XP_CANARY_FAILED
			    ? "run `xeprobe selftest`, and report what it prints if that fails too"
			    : NULL);
}

/* For eBPF, it counts only outside user namespaces. A kernel without those has no such file. */
static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct stat users;

	return (stat("/proc/self/ns/user", &users) || users.st_ino == FIRST_USER_NAMESPACE) &&
	       !syscall(SYS_capget, &header, held) &&
	       held[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Listing takes CAP_SYS_ADMIN, and nothing short of a load would ask the kernel about less. */
static void check_privilege(struct doctor *self)
{
	if (!bpf_btf_get_next_id(0, &(uint32_t){ 0 }) || errno == ENOENT)
		tell(self, "privilege", "eBPF may be used", NULL);
	else if (errno == EPERM && has_capability(CAP_BPF) && has_capability(CAP_PERFMON))
		tell(self, "privilege",
		     "eBPF may be used, but uprobes and the hooks in drivers need CAP_SYS_ADMIN",
		     NULL);
	else
		tell(self, "privilege", "eBPF may not be used",
		     "only eBPF needs it: run as root, or with CAP_BPF and CAP_PERFMON, "
		     "outside any user namespace");
}

/* A recording can be made without these. */
static void check_extras(struct doctor *self)
{
	bool has_btf = !access(KERNEL_BTF, R_OK), has_fuse = !access("/dev/fuse", R_OK | W_OK);
	struct xp_error error;
	struct xp_shelf shelf;
	int err = xp_shelf_open(&shelf, "rewrites", &error);

	tell(self, "cache", err ? error.text : shelf.path,
	     err ? "set " XP_SHELF_VARIABLE " to a folder of your own, or each run patches anew"
		 : NULL);
	xp_shelf_close(&shelf);
	tell(self, "btf", has_btf ? KERNEL_BTF : "there is no " KERNEL_BTF,
	     has_btf ? NULL : "only eBPF needs it: boot a kernel with CONFIG_DEBUG_INFO_BTF");
	check_privilege(self);
	tell(self, "fuse", has_fuse ? "/dev/fuse" : "cannot open /dev/fuse",
	     has_fuse ? NULL
		      : "only the virtual GPU needs it: modprobe fuse, or pass it into the "
			"container");
}

static int run(int argc, char **argv)
{
	enum xp_format format = XP_FORMAT_TEXT;
	struct doctor self = { 0 };
	bool is_ready, has_api = false;
	struct xp_error error;

	xp_next_option_or_format(&command, argc, argv, &format);
	if (optind < argc)
		return xp_usage_error(&command, "doctor takes no operand");
	self.is_text = format == XP_FORMAT_TEXT;
	if (!self.is_text)
		self.table = xp_table_begin(stdout, format, "doctor", columns);
	is_ready = check_installation(&self);
	is_ready &= check_driver(&self);
	for (const char *const *api = xp_trial_apis; *api; api++)
		has_api |= check_api(&self, *api);
	is_ready &= check_iga(&self) && has_api;
	if (self.devices.count)
		is_ready &= check_canary(&self);
	check_extras(&self);
	xp_array_free(&self.devices);
	if (self.is_text)
		puts(is_ready ? "\nReady to record." : "\nNot ready to record.");
	else if (xp_table_end(self.table, 0, &error))
		return xp_report_error(&error);
	return is_ready ? EXIT_SUCCESS : XP_EXIT_FAILURE;
}

static const struct xp_command command = {
	.name = "doctor",
	.synopsis = "[-j | --csv]",
	.summary = "name what this machine lacks for a recording, and the fix",
	.options = options,
	.run = run,
};
XP_COMMAND(command);
