/* SPDX-License-Identifier: MIT */
#include "injector/agent/counters.h"

#include <string.h>

#include "common/ring.h"
#include "injector/agent/guest.h"
#include "injector/agent/snapshot.h"

/* Each holds a reference to its module. Any thread may append; only the turn removes. */
static TAILQ_HEAD(, xp_kernel) unread = TAILQ_HEAD_INITIALIZER(unread);

void xp_counters_changed(struct xp_kernel *kernel)
{
	if (kernel->is_unread || kernel->is_unreadable ||
	    !(kernel->counters.slots || kernel->counters.regions_bytes))
		return;
	kernel->is_unread = true;
	xp_module_get(kernel->module);
	TAILQ_INSERT_TAIL(&unread, kernel, in_unread);
}

void xp_counters_forget(void)
{
	TAILQ_INIT(&unread);
}

/* The first unread kernel of the context after `kernel`, or from the start if that is NULL. */
static struct xp_kernel *next_unread(struct xp_kernel *kernel, const void *context)
{
	xp_lock();
	kernel = kernel ? TAILQ_NEXT(kernel, in_unread) : TAILQ_FIRST(&unread);
	while (kernel && context && kernel->module->context != context)
		kernel = TAILQ_NEXT(kernel, in_unread);
	xp_unlock();
	return kernel;
}

bool xp_counters_are_unread(void)
{
	return next_unread(NULL, NULL);
}

static void unlist(struct xp_kernel *kernel)
{
	xp_lock();
	TAILQ_REMOVE(&unread, kernel, in_unread);
	kernel->is_unread = false;
	xp_unlock();
	xp_module_put(kernel->module);
}

static void give_up(struct xp_kernel *kernel, const char *reason)
{
	struct xp_agent_unreadable event = { kernel->number };
	struct xp_error error;

	xp_error_set(&error, "its counters could not be read: %s", reason);
	xp_lock();
	kernel->is_unreadable = true;
	xp_session_emit(XP_AGENT_UNREADABLE, &event, sizeof(event), error.text,
			strlen(error.text) + 1);
	xp_unlock();
	unlist(kernel);
}

struct span {
	size_t start, end;
};

/* The part of the module's counters that holds the kernel's slots and regions. */
static struct span span_of(const struct xp_counter_layout *layout)
{
	struct span regions = { layout->regions_offset_bytes,
				layout->regions_offset_bytes + layout->regions_bytes };
	struct span slots = { layout->offset_bytes,
			      layout->offset_bytes + layout->slots * sizeof(uint64_t) +
				      (size_t)(layout->buckets - 1) * layout->bucket_bytes };

	if (!layout->slots)
		return regions;
	if (!layout->regions_bytes)
		return slots;
	return (struct span){ MIN(slots.start, regions.start), MAX(slots.end, regions.end) };
}

static int start_reading(struct xp_kernel *kernel, struct xp_error *error)
{
	const struct xp_counter_layout *layout = &kernel->counters;
	struct span span = span_of(layout);
	uint64_t ended = kernel->ended;
	int err;

	if (layout->slots * sizeof(uint64_t) > XP_RING_BYTES / 2)
		return xp_fail(error, E2BIG, "there are too many of them");
	err = kernel->module->api->start_copy(kernel, kernel->module->counters + span.start,
					      span.end - span.start, error);
	kernel->is_reading = !err;
	if (!err)
		kernel->ended_at_read = ended;
	return err;
}

static int send_slots(const struct xp_counter_layout *layout, const struct xp_agent_reading *event,
		      const char *bytes, struct xp_error *error)
{
	XP_AUTO_FREE uint64_t *sums = xp_zeroed(layout->slots, sizeof(*sums));

	if (!sums)
		return xp_fail_memory(error);
	for (size_t bucket = 0; bucket < layout->buckets; bucket++) {
		const uint64_t *values = (const void *)(bytes + bucket * layout->bucket_bytes);

		for (uint32_t slot = 0; slot < layout->slots; slot++)
			sums[slot] += values[slot];
	}
	xp_lock();
	xp_session_emit(XP_AGENT_READING, event, sizeof(*event), sums,
			layout->slots * sizeof(*sums));
	xp_unlock();
	return 0;
}

static void send_regions(const struct xp_agent_reading *reading, const char *bytes, size_t size)
{
	struct xp_agent_regions event = {
		.launches = reading->launches,
		.pieces = xp_snapshot_send(bytes, size),
		.kernel = reading->kernel,
		.is_quiet = reading->is_quiet,
	};

	xp_lock();
	xp_session_emit((enum xp_agent_record)XP_AGENT_SNAPSHOT_REGIONS, &event, sizeof(event),
			NULL, 0);
	xp_unlock();
}

static int finish_reading(struct xp_kernel *kernel, struct xp_error *error)
{
	const struct xp_counter_layout *layout = &kernel->counters;
	struct xp_agent_reading event = { .launches = kernel->ended_at_read,
					  .kernel = kernel->number };
	size_t start = span_of(layout).start;
	const char *bytes;
	int err = kernel->module->api->poll_copy(kernel, &bytes, error);

	if (err)
		return err;
	kernel->is_reading = false;
	xp_lock();
	event.is_quiet = kernel->started == kernel->ended_at_read;
	xp_unlock();
	if (layout->regions_bytes)
		send_regions(&event, bytes + (layout->regions_offset_bytes - start),
			     layout->regions_bytes);
	return layout->slots
		       ? send_slots(layout, &event, bytes + (layout->offset_bytes - start), error)
		       : 0;
}

static bool is_due(const struct xp_kernel *kernel, enum xp_read_scope scope)
{
	bool is_resting;

	xp_lock();
	is_resting = kernel->started == kernel->ended;
	xp_unlock();
	return scope == XP_READ_ALL ||
	       (is_resting && (scope == XP_READ_RESTING || kernel->module->is_released));
}

/* Its collector has gone, but a copy that is on its way still needs its memory. */
static void discard(struct xp_kernel *kernel)
{
	struct xp_error ignored;
	const char *bytes;

	if (kernel->is_reading &&
	    kernel->module->api->poll_copy(kernel, &bytes, &ignored) == -EAGAIN)
		return;
	kernel->is_reading = false;
	unlist(kernel);
}

/* Takes the kernel one step further. True while a copy is on its way. */
static bool advance(struct xp_kernel *kernel, enum xp_read_scope scope)
{
	struct xp_error error;
	int err;

	if (!xp_module_is_current(kernel->module)) {
		discard(kernel);
		return false;
	}
	err = kernel->is_reading ? finish_reading(kernel, &error) : 0;
	if (!err && kernel->ended_at_read == kernel->ended) {
		unlist(kernel);
		return false;
	}
	if (!err && is_due(kernel, scope))
		err = start_reading(kernel, &error);
	if (!err || err == -EAGAIN)
		return kernel->is_reading;
	give_up(kernel, error.text);
	return false;
}

void xp_counters_read(enum xp_read_scope scope, const void *context, uint64_t patience_ns)
{
	uint64_t start_ns = 0;

	for (;;) {
		bool is_copying = false;

		for (struct xp_kernel *kernel = next_unread(NULL, context), *next; kernel;
		     kernel = next) {
			next = next_unread(kernel, context);
			is_copying |= advance(kernel, scope);
		}
		if (!is_copying || !patience_ns)
			return;
		if (!start_ns)
			start_ns = xp_now_ns();
		if (!xp_pause(start_ns, patience_ns))
			return;
	}
}

void xp_counters_abandon(const void *context, const char *reason)
{
	for (struct xp_kernel *kernel; (kernel = next_unread(NULL, context));)
		give_up(kernel, reason);
}
