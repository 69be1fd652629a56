/* SPDX-License-Identifier: MIT */
/*
 * Each attachment has a keeper: a child of the daemon that records one process, in memory. So no
 * compile holds the daemon up, and a detach frees everything.
 *
 * The keeper's input is a TARGET and an ORDER record. It replies once when it has started, and once
 * to each request on its control socket: it puts records into its reply file and sends a byte. The
 * daemon takes the summary out of a reply, and passes all of it on to the client.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/record.h"
#include "user/store/value.h"

/* The name under which xeprobe's executable becomes a keeper. */
#define XP_KEEPER_NAME "xeprobe-keeper"
#define XP_KEEPER_CONTROL_FD 3
#define XP_KEEPER_REPLY_FD 4
#define XP_KEEPER_MAX_BYTES (768u << 20)

enum xp_keeper_record {
	XP_KEEPER_TARGET = 0xa00,
	XP_KEEPER_ORDER,
	/* The summary, in every reply. */
	XP_KEEPER_STATE,
	XP_KEEPER_KERNEL,
	XP_KEEPER_LAUNCHES,
	/* For the client. All but the first are without a struct. */
	XP_KEEPER_FAILURE,
	XP_KEEPER_SAID,	     /* lines for standard error */
	XP_KEEPER_SCRIPT,    /* whose probes the next recording has */
	XP_KEEPER_RECORDING, /* an SQLite file */
	XP_KEEPER_BINARY,
	XP_KEEPER_ROW,	 /* from the daemon, of a table that the client prints */
	XP_KEEPER_TABLE, /* empty; what follows it is no record, but the text to print */
};

/* Then two strings: the folder of the machine's socket, and the process's container or "". */
struct xp_keeper_target {
	uint64_t start_ticks;
	int32_t pid;
	uint32_t caller; /* a uid */
};

/* What the user has asked for. A text that is absent is "". */
struct xp_order {
	const char *name;   /* of the probes, in messages */
	const char *text;   /* their OpenCL C */
	const char *script; /* that it was compiled from */
	const char *kernels, *parameters, *ring_size;
	bool counts;
};

void xp_order_put(const struct xp_order *order, struct xp_buffer *out);
/* Takes the next record off `stream`, and points into it. */
int xp_order_get(struct xp_reader *stream, struct xp_order *out, struct xp_error *error);

struct xp_keeper_request {
	enum xp_keeper_verb {
		XP_KEEPER_START,     /* never sent: it stands for the first reply */
		XP_KEEPER_SUMMARISE, /* at once */
		XP_KEEPER_REFRESH,   /* the same, after the agent has read its figures */
		XP_KEEPER_COPY,	     /* that, and the recording */
		XP_KEEPER_CLEAR,
		XP_KEEPER_DETACH, /* the recording, when it is final; then the keeper ends */
		XP_KEEPER_GIVE_ORIGINAL,
		XP_KEEPER_GIVE_PATCHED,
	} verb;
	int32_t module_id; /* for the last two */
};

struct xp_keeper_state {
	uint64_t greeted_ns; /* 0 until the agent has called */
	uint64_t twins_in_lists;
};

/* Then three strings: the name, the code's hash, and the reason. A figure that is absent is -1. */
struct xp_keeper_kernel {
	int64_t module_id, simd, instrumented, launches;
	int64_t counted_launches, threads, instructions, lane_instructions;
};

/* Those since the last reply. Then two strings: the kernel's name or "", and the kind. */
struct xp_keeper_launches {
	int64_t launches, bytes, timed_launches, gpu_ns;
};

/* Then the cause. */
struct xp_keeper_failure {
	int32_t code; /* an errno */
};

/* Appends a whole record. */
void xp_keeper_put_failure(struct xp_buffer *out, int err, const char *cause);

/* Rows without blobs. One that is taken off `stream` points into it. */
void xp_row_put(const struct xp_value *values, size_t count, struct xp_buffer *out);
bool xp_row_next(struct xp_reader *stream, struct xp_value *values, size_t count);
