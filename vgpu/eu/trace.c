/* SPDX-License-Identifier: MIT */
#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = XXH3_64bits(key, size))

#include "vgpu/eu/trace.h"

/* Past this many nodes, a thread that leaves the graph is checked block by block. */
#define MAX_TRACES 32768

static int check_block(const struct xp_eu_thread *thread, struct xp_eu_trace_key *key,
		       struct xp_eu_refusal *refusal)
{
	struct xp_eu_kernel *kernel = thread->worker->kernel;
	int err = xp_eu_kernel_block(kernel, thread->worker->launch, thread->ip, thread->denormals,
				     &key->block, refusal);

	if (err)
		return err;
	key->after = thread->trace->key.after;
	if (thread->trace->key.block)
		xp_eu_scoreboard_pass(&key->after, xp_eu_block_last(thread->trace->key.block),
				      key->block->usages.items);
	xp_array_for_each(usage, &key->block->usages) {
		refusal->offset = usage->offset;
		refusal->assembly = usage->inst->text;
		err = xp_eu_scoreboard_issue(kernel->platform, &key->after, usage,
					     &refusal->reason);
		if (err)
			return err;
	}
	return 0;
}

/* NULL if the table is full, or the memory. */
static struct xp_eu_trace *intern(struct xp_eu_kernel *kernel, const struct xp_eu_trace_key *key)
{
	struct xp_eu_trace *trace;

	HASH_FIND(hh, kernel->traces, key, sizeof(*key), trace);
	if (trace || HASH_COUNT(kernel->traces) >= MAX_TRACES)
		return trace;
	trace = calloc(1, sizeof(*trace));
	if (!trace)
		return NULL;
	trace->key = *key;
	HASH_ADD(hh, kernel->traces, key, sizeof(*key), trace);
	if (trace->hh.tbl)
		return trace;
	free(trace);
	return NULL;
}

static void add_edge(const struct xp_eu_thread *thread, struct xp_eu_trace *to)
{
	struct xp_eu_edge *edge = malloc(sizeof(*edge));

	if (!edge)
		return;
	*edge = (struct xp_eu_edge){ thread->ip, thread->denormals, to, thread->trace->edges };
	atomic_store_explicit(&thread->trace->edges, edge, memory_order_release);
}

struct xp_eu_trace *xp_eu_trace_extend(struct xp_eu_thread *thread)
{
	struct xp_eu_kernel *kernel = thread->worker->kernel;
	struct xp_eu_trace *trace = NULL;
	struct xp_eu_refusal refusal;
	struct xp_eu_trace_key key;
	int err;

	pthread_mutex_lock(&kernel->lock);
	err = check_block(thread, &key, &refusal);
	if (!err)
		trace = intern(kernel, &key);
	if (trace && thread->trace != thread->own_trace)
		add_edge(thread, trace);
	pthread_mutex_unlock(&kernel->lock);
	if (err == -EFAULT)
		xp_eu_fault_at(thread, refusal.offset, refusal.assembly, refusal.reason.text);
	if (trace)
		return trace;
	if (!thread->own_trace)
		thread->own_trace = calloc(1, sizeof(*thread->own_trace));
	if (err || !thread->own_trace)
		xp_eu_stop(thread->worker, xp_fail_memory(&thread->worker->error));
	thread->own_trace->key = key;
	return thread->own_trace;
}

static void free_trace(struct xp_eu_trace *trace)
{
	for (struct xp_eu_edge *edge = trace->edges, *next; edge; edge = next) {
		next = edge->next;
		free(edge);
	}
	free(trace);
}

void xp_eu_traces_free(struct xp_eu_kernel *kernel)
{
	struct xp_eu_trace *trace = kernel->traces, *next;

	HASH_CLEAR(hh, kernel->traces);
	for (; trace; trace = next) {
		next = trace->hh.next;
		free_trace(trace);
	}
	if (kernel->start)
		free_trace(kernel->start);
}
