/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the eBPF programs and the collector share. Map keys have no implicit padding. */
#pragma once

#include <linux/types.h>

#define XP_BPF_RING_BYTES (8 << 20)
#define XP_BPF_MAX_PROCESSES 32768
#define XP_BPF_MAX_CLIENTS 8192
#define XP_BPF_MAX_COUNTS 16384
#define XP_BPF_MAX_ENGINES 8

/* A DRM driver's name, padded with zeros. */
struct xp_bpf_driver {
	char name[16];
};

struct xp_bpf_process {
	__u64 start_ns; /* since boot */
	__u32 pid;	/* in the collector's pid namespace */
	__u32 execs;	/* tells which `comm` is the newest */
	char comm[16];
};

/* A file that the virtual GPU serves. */
struct xp_bpf_node {
	__u64 file_system; /* in the kernel's encoding */
	__u64 inode;
};

enum xp_bpf_event_type {
	XP_BPF_NO_EVENT,
	XP_BPF_CONTEXT_CREATE,
	XP_BPF_CONTEXT_CHANGE,
	XP_BPF_CONTEXT_DESTROY,
	XP_BPF_SUBMIT,
	XP_BPF_CLOSE, /* of the last reference to a client; has only `client` and `end_ns` */
	XP_BPF_EXIT,  /* has only `process` */
};

/* What an ioctl's argument points at, which offsets cannot describe. */
enum xp_bpf_nested {
	XP_BPF_FLAT,
	XP_BPF_I915_EXTENSIONS,
	XP_BPF_I915_PARAM,
	XP_BPF_XE_INSTANCES,
};

/*
 * Turns an ioctl into an event. The last four say where a 32-bit field ends in its argument, and
 * are 0 if it has no such field.
 */
struct xp_bpf_rule {
	__u8 type;   /* enum xp_bpf_event_type */
	__u8 nested; /* enum xp_bpf_nested */
	__u8 handle;
	__u8 vm;
	__u8 buffers;
	__u8 batch_bytes;
};

struct xp_bpf_rule_key {
	struct xp_bpf_driver driver;
	__u32 number; /* _IOC_NR, by which the kernel too picks the handler */
};

struct xp_bpf_count_key {
	struct xp_bpf_process process;
	struct xp_bpf_driver driver;
	__u64 command;
};

struct xp_bpf_count {
	__u64 calls;
	__u64 errors;
	__u64 total_ns;
	struct xp_bpf_rule rule; /* kept here to save each call a look-up */
};

/* Both uAPIs describe an engine by these two first. */
struct xp_bpf_engine {
	__u16 class;
	__u16 instance;
};

#define XP_BPF_UNKNOWN 0xffffffffU

struct xp_bpf_event {
	struct xp_bpf_process process;
	struct xp_bpf_driver driver;
	__u64 start_ns;
	__u64 end_ns;
	__u16 type;
	__u16 error;
	__u32 tid;    /* as gettid() gives it to the thread itself */
	__u32 client; /* the open file, numbered from 1 */
	__u32 handle; /* of the context; this and the next three may be XP_BPF_UNKNOWN */
	__u32 vm;
	__u32 buffers;
	__u32 batch_bytes;
	__u32 engine_count;
	struct xp_bpf_engine engines[XP_BPF_MAX_ENGINES];
};
