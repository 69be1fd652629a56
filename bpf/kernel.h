/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel's structs, with only the fields that are read. libbpf finds their offsets in the
 * running kernel's BTF, so the build needs no kernel's headers.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
};

struct task_struct {
	int pid;
	int tgid;
	struct pid *thread_pid;
	struct signal_struct *signal;
	__u64 start_boottime;
};

struct super_block {
	__u32 s_dev;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct drm_driver {
	char *name;
};

struct drm_device {
	struct drm_driver *driver;
};

struct drm_minor {
	struct drm_device *dev;
};

struct drm_file {
	struct drm_minor *minor;
};

#pragma clang attribute pop

/* What a system call returns, inside the kernel, when a signal interrupts it. */
#define ERESTARTSYS 512
