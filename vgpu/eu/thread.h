/* SPDX-License-Identifier: MIT */
/* The state of a hardware thread, and of the host thread that runs it. */
#pragma once

#include <setjmp.h>
#include <string.h>

#include "vgpu/eu/launch.h"
#include "vgpu/eu/memory.h"
#include "vgpu/eu/step.h"

#define XP_EU_POISON 0xdb
#define XP_EU_MAX_GROUP_THREADS 128

/* The types whose denormals cr0 keeps. */
#define XP_EU_KEEP_DOUBLE (1 << 6)
#define XP_EU_KEEP_FLOAT (1 << 7)
#define XP_EU_KEEP_HALF (1 << 10)
#define XP_EU_KEEP_ALL (XP_EU_KEEP_DOUBLE | XP_EU_KEEP_FLOAT | XP_EU_KEEP_HALF)

enum xp_eu_status {
	XP_EU_RUNNING,
	XP_EU_AT_BARRIER,
	XP_EU_ENDED,
};

/* Lanes that become active again when the thread reaches `ip`. */
struct xp_eu_waiting {
	uint32_t ip;
	uint32_t lanes;
};

struct xp_eu_block;
struct xp_eu_kernel;
struct xp_eu_trace;

struct xp_eu_thread {
	uint32_t masks[XP_EU_MASK_COUNT];
	uint32_t dispatch_mask;
	uint32_t call_mask;
	uint32_t ip; /* of the next block, from the instruction base */
	enum xp_eu_status status;
	uint32_t denormals; /* the XP_EU_KEEP bits of cr0 */
	uint32_t index;	    /* in its group */
	uint32_t hardware_id;
	uint32_t barriers; /* how many it has signalled */
	bool unfenced_atomic;
	uint64_t cycles; /* at the start of the current block */
	struct xp_eu_worker *worker;
	const struct xp_eu_block *block;
	struct xp_eu_trace *trace;
	struct xp_eu_trace *own_trace; /* for when the kernel's table of them is full */
	uint32_t waiting_count;
	struct xp_eu_waiting waiting[XP_EU_MAX_LANES];
	_Alignas(64) uint8_t bytes[XP_EU_SPACE_BYTES];
};

/* What the threads of a launch find in their registers from r1 on: `bytes` for each of a group. */
struct xp_eu_payloads {
	uint8_t *items;
	size_t bytes;
};

/* A host thread's part in a launch. It runs one group at a time. */
struct xp_eu_worker {
	const struct xp_eu_launch *launch;
	const struct xp_eu_options *options;
	struct xp_eu_kernel *kernel;
	const struct xp_eu_payloads *payloads;
	uint32_t first_hardware_id;
	uint32_t group[3];
	uint32_t barrier_arrivals;
	uint32_t barriers; /* how many the group has passed */
	bool barrier_skips_ended;
	uint32_t rounding; /* the field of cr0 that the host's arithmetic now follows */
	uint8_t *local_memory;
	struct xp_eu_thread *threads[XP_EU_MAX_GROUP_THREADS];
	struct xp_eu_mappings mappings;
	struct xp_eu_result result;
	int status;
	struct xp_error error;
	jmp_buf escape;
};

/* Called between turns of threads. It may end the worker with xp_eu_stop(). */
typedef void xp_eu_poll_function(struct xp_eu_worker *worker);

int xp_eu_payloads_build(const struct xp_eu_launch *launch, struct xp_eu_payloads *out,
			 struct xp_error *error);
void xp_eu_thread_start(struct xp_eu_thread *thread, uint32_t index);
void xp_eu_run_group(struct xp_eu_worker *worker, xp_eu_poll_function *poll);
void xp_eu_worker_release(struct xp_eu_worker *worker);

/* Makes the host's arithmetic follow the thread's cr0. */
void xp_eu_apply_control(struct xp_eu_thread *thread);

/* Makes the lanes that wait at `ip` active. */
void xp_eu_wake(struct xp_eu_thread *thread, uint32_t ip);

/* These jump to `escape`, so their callers must hold no lock and no memory. */
_Noreturn void xp_eu_stop(struct xp_eu_worker *worker, int status);
_Noreturn void xp_eu_fault_at(struct xp_eu_thread *thread, int64_t offset, const char *assembly,
			      const char *reason);
_Noreturn void xp_eu_fault(struct xp_eu_thread *thread, const struct xp_inst *inst,
			   const char *format, ...) XP_PRINTF(3, 4);

static inline struct xp_eu_thread_id xp_eu_thread_id(const struct xp_eu_thread *thread)
{
	const uint32_t *group = thread->worker->group;

	return (struct xp_eu_thread_id){ { group[0], group[1], group[2] }, thread->index };
}

static inline uint32_t xp_eu_enabled(const struct xp_eu_thread *thread,
				     const struct xp_eu_step *step)
{
	return thread->masks[step->mask] >> step->mask_shift & step->lane_bits;
}

static inline uint32_t xp_eu_get32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline void xp_eu_put32(uint8_t *bytes, uint32_t value)
{
	memcpy(bytes, &value, sizeof(value));
}

/* Copies an element of 1, 2, 4 or 8 bytes without a call. */
static inline void xp_eu_copy(void *to, const void *from, unsigned int size)
{
	if (size == 4)
		memcpy(to, from, 4);
	else if (size == 8)
		memcpy(to, from, 8);
	else if (size == 2)
		memcpy(to, from, 2);
	else
		memcpy(to, from, 1);
}

#define xp_eu_for_each_lane(lane, mask)             \
	for (uint32_t xp_left = (mask), (lane) = 0; \
	     xp_left && ((lane) = __builtin_ctz(xp_left), true); xp_left &= xp_left - 1)
