// SPDX-License-Identifier: MIT
/* Keeps track of processes and contexts, and writes the ioctls, contexts and submissions tables. */
#include "user/collect/driver_events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/collect/driver_uapi.h"

#define NS_PER_S 1000000000

struct stored_count {
	struct xp_bpf_count_key key;
	struct xp_bpf_count count;
};

struct xp_driver_process {
	struct xp_bpf_process identity;
	int64_t id; /* 0 until it has a row: most descendants never touch a GPU */
	bool exited;
	XP_ARRAY(struct stored_count) counts;
};

struct xp_driver_context {
	uint32_t client;
	uint32_t handle;
	uint64_t created_ns;
	int64_t id;
};

void xp_driver_state_free(struct xp_driver_state *state)
{
	xp_array_for_each(process, &state->processes)
		xp_array_free(&process->counts);
	xp_array_free(&state->processes);
	xp_array_free(&state->contexts);
}

static struct xp_driver_process *find_process(struct xp_driver_state *state,
					      const struct xp_bpf_process *identity)
{
	struct xp_driver_process *added;

	xp_array_for_each(process, &state->processes)
		if (process->identity.pid == identity->pid &&
		    process->identity.start_ns == identity->start_ns)
			return process;
	added = xp_array_extend(&state->processes, 1);
	if (added)
		added->identity = *identity;
	return added;
}

/* The process with its row, under its newest name. NULL if memory runs out. */
static struct xp_driver_process *store_process(struct xp_driver_state *state,
					       struct xp_store *store,
					       const struct xp_bpf_process *identity)
{
	struct xp_driver_process *process = find_process(state, identity);

	if (!process || (process->id && identity->execs <= process->identity.execs))
		return process;
	if (identity->execs > process->identity.execs)
		process->identity = *identity;
	process->id = xp_store_process(store, identity->pid,
				       identity->start_ns / (NS_PER_S / sysconf(_SC_CLK_TCK)),
				       process->identity.comm);
	return process;
}

static struct stored_count *find_count(struct xp_driver_process *process,
				       const struct xp_bpf_count_key *key)
{
	struct stored_count *added;

	xp_array_for_each(stored, &process->counts)
		if (memcmp(&stored->key, key, sizeof(*key)) == 0)
			return stored;
	added = xp_array_extend(&process->counts, 1);
	if (added)
		added->key = *key;
	return added;
}

int xp_driver_store_count(struct xp_driver_state *state, struct xp_store *store,
			  const struct xp_bpf_count_key *key, const struct xp_bpf_count *count)
{
	struct xp_driver_process *process = store_process(state, store, &key->process);
	struct stored_count *stored = process ? find_count(process, key) : NULL;
	const char *name;
	char number[16];

	if (!stored)
		return -ENOMEM;
	if (count->calls == stored->count.calls && count->errors == stored->count.errors)
		return 0;
	name = xp_ioctl_name(key->driver.name, key->command);
	snprintf(number, sizeof(number), "0x%08" PRIx32, (uint32_t)key->command);
	xp_store_write(store,
		       "INSERT INTO ioctls (process_id, driver, ioctl, calls, errors, total_ns) "
		       "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
		       "calls = calls + excluded.calls, errors = errors + excluded.errors, "
		       "total_ns = total_ns + excluded.total_ns",
		       XP_INT(process->id), XP_TEXT(key->driver.name),
		       XP_TEXT(name ? name : number), XP_INT(count->calls - stored->count.calls),
		       XP_INT(count->errors - stored->count.errors),
		       XP_INT(count->total_ns - stored->count.total_ns));
	stored->count = *count;
	return 0;
}

void xp_driver_forget_exited(struct xp_driver_state *state,
			     void (*forget)(const struct xp_bpf_count_key *key, void *context),
			     void *context)
{
	size_t kept = 0;

	xp_array_for_each(process, &state->processes) {
		if (!process->exited) {
			state->processes.items[kept++] = *process;
			continue;
		}
		xp_array_for_each(stored, &process->counts)
			forget(&stored->key, context);
		xp_array_free(&process->counts);
	}
	state->processes.count = kept;
}

static struct xp_value known(uint32_t field)
{
	return field == XP_BPF_UNKNOWN ? XP_NULL : XP_INT(field);
}

static struct xp_driver_context *find_context(struct xp_driver_state *state,
					      const struct xp_bpf_event *event)
{
	xp_array_for_each(context, &state->contexts)
		if (context->client == event->client && context->handle == event->handle)
			return context;
	return NULL;
}

/* Moves the last context into its place. */
static void end_context(struct xp_driver_state *state, struct xp_store *store,
			struct xp_driver_context *context, uint64_t end_ns)
{
	xp_store_write(store, "UPDATE contexts SET destroyed_ns = ? WHERE id = ?", XP_INT(end_ns),
		       XP_INT(context->id));
	*context = state->contexts.items[--state->contexts.count];
}

/* `created_ns` is 0 for one that nobody was seen to create, such as i915's default context. */
static struct xp_driver_context *add_context(struct xp_driver_state *state, struct xp_store *store,
					     const struct xp_bpf_event *event, uint64_t created_ns)
{
	struct xp_driver_process *process = store_process(state, store, &event->process);
	struct xp_driver_context *context = process ? xp_array_extend(&state->contexts, 1) : NULL;

	if (!context)
		return NULL;
	*context = (struct xp_driver_context){ event->client, event->handle, created_ns, 0 };
	context->id = xp_store_write(
		store,
		"INSERT INTO contexts (process_id, driver, client, handle, created_ns) "
		"VALUES (?, ?, ?, ?, nullif(?, 0)) RETURNING id",
		XP_INT(process->id), XP_TEXT(event->driver.name), XP_INT(event->client),
		XP_INT(event->handle), XP_INT(created_ns));
	return context;
}

static int on_change(struct xp_driver_state *state, struct xp_store *store,
		     const struct xp_bpf_event *event)
{
	struct xp_driver_context *context = find_context(state, event);
	struct xp_buffer engines = { 0 };
	bool failed;

	if (event->handle == XP_BPF_UNKNOWN ||
	    (event->vm == XP_BPF_UNKNOWN && !event->engine_count))
		return 0;
	if (!context)
		context = add_context(state, store, event, 0);
	if (!context)
		return -ENOMEM;
	for (uint32_t i = 0; i < MIN(event->engine_count, XP_BPF_MAX_ENGINES); i++) {
		const char *class = xp_engine_class_name(event->engines[i].class);

		if (class)
			xp_buffer_printf(&engines, "%s%s%u", engines.count ? "," : "", class,
					 event->engines[i].instance);
	}
	if (event->engine_count > XP_BPF_MAX_ENGINES)
		xp_buffer_printf(&engines, ",...");
	xp_store_write(store,
		       "UPDATE contexts SET vm = coalesce(?, vm), engine = coalesce(?, engine) "
		       "WHERE id = ?",
		       known(event->vm), XP_TEXT(engines.items), XP_INT(context->id));
	failed = engines.failed;
	xp_buffer_free(&engines);
	return failed ? -ENOMEM : 0;
}

/* When one thread reuses a handle that another has just freed, this event may overtake that one. */
static int on_create(struct xp_driver_state *state, struct xp_store *store,
		     const struct xp_bpf_event *event)
{
	struct xp_driver_context *previous = find_context(state, event);

	if (event->handle == XP_BPF_UNKNOWN)
		return 0;
	if (previous)
		end_context(state, store, previous, event->end_ns);
	if (!add_context(state, store, event, event->end_ns))
		return -ENOMEM;
	return on_change(state, store, event);
}

static int on_destroy(struct xp_driver_state *state, struct xp_store *store,
		      const struct xp_bpf_event *event)
{
	struct xp_driver_context *context = find_context(state, event);

	if (context && context->created_ns <= event->start_ns)
		end_context(state, store, context, event->end_ns);
	return 0;
}

static int on_submit(struct xp_driver_state *state, struct xp_store *store,
		     const struct xp_bpf_event *event)
{
	struct xp_driver_context *context = find_context(state, event);
	struct xp_driver_process *process;

	if (!context && !event->error && event->handle != XP_BPF_UNKNOWN) {
		context = add_context(state, store, event, 0);
		if (!context)
			return -ENOMEM;
	}
	process = store_process(state, store, &event->process);
	if (!process)
		return -ENOMEM;
	xp_store_write(store,
		       "INSERT INTO submissions (process_id, context_id, tid, start_ns, end_ns, "
		       "buffers, batch_bytes, error) VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0), ?)",
		       XP_INT(process->id), context ? XP_INT(context->id) : XP_NULL,
		       XP_INT(event->tid), XP_INT(event->start_ns), XP_INT(event->end_ns),
		       known(event->buffers), known(event->batch_bytes), XP_INT(event->error));
	return 0;
}

static int on_close(struct xp_driver_state *state, struct xp_store *store,
		    const struct xp_bpf_event *event)
{
	for (size_t i = state->contexts.count; i-- > 0;)
		if (state->contexts.items[i].client == event->client)
			end_context(state, store, &state->contexts.items[i], event->end_ns);
	return 0;
}

static int on_exit_event(struct xp_driver_state *state, struct xp_store *store,
			 const struct xp_bpf_event *event)
{
	struct xp_driver_process *process = find_process(state, &event->process);

	(void)store;
	if (!process)
		return -ENOMEM;
	process->exited = true;
	return 0;
}

int xp_driver_store_event(struct xp_driver_state *state, struct xp_store *store,
			  const struct xp_bpf_event *event)
{
	static int (*const handlers[])(struct xp_driver_state *, struct xp_store *,
				       const struct xp_bpf_event *) = {
		[XP_BPF_CONTEXT_CREATE] = on_create,
		[XP_BPF_CONTEXT_CHANGE] = on_change,
		[XP_BPF_CONTEXT_DESTROY] = on_destroy,
		[XP_BPF_SUBMIT] = on_submit,
		[XP_BPF_CLOSE] = on_close,
		[XP_BPF_EXIT] = on_exit_event,
	};

	return handlers[event->type](state, store, event);
}
