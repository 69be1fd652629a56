/* SPDX-License-Identifier: MIT */
/* Takes the agents' events about the memory of probes. */
#include <inttypes.h>
#include <string.h>

#include "user/collect/session.h"
#include "user/collect/snapshots.h"
#include "user/probes/probes-private.h"

struct writer {
	uint64_t launch;
	int64_t launch_id, kernel_id;
};

/* The buffer of one context and device. */
struct memory {
	uint32_t number;
	int64_t copy;
	uint64_t launches, launches_read;
	/* Only if there are rings. Those before `next_writer` are done with. */
	XP_ARRAY(struct writer) writers;
	size_t next_writer;
};

struct listener {
	struct xp_key key; /* the session */
	XP_ARRAY(struct memory) memories;
	struct xp_ring_reader ring;
};

struct maps {
	struct xp_index listeners;
	int64_t copies;
};

/* One event, and whose it is. */
struct call {
	struct maps *maps;
	struct xp_run *run;
	struct xp_session *session;
	struct listener *listener;
	struct xp_reader *record;
};

static struct memory *get_memory(const struct call *call, uint32_t number)
{
	__auto_type memories = &call->listener->memories;

	for (size_t i = memories->count; i--;)
		if (memories->items[i].number == number)
			return &memories->items[i];
	if (xp_array_push(memories, (struct memory){ number, .copy = ++call->maps->copies }))
		return NULL;
	return &memories->items[memories->count - 1];
}

static bool on_writer(const struct call *call)
{
	const struct xp_kernel_load *load;
	struct xp_agent_writer event;
	struct memory *memory;

	xp_record_get(call->record, &event, sizeof(event));
	load = xp_session_load(call->session, event.kernel);
	memory = get_memory(call, event.memory);
	if (!memory)
		return false;
	memory->launches++;
	if (!load || !xp_probes_of(call->run)->settings.ring_count)
		return true;
	return !xp_array_push(&memory->writers,
			      (struct writer){ event.launch,
					       xp_session_launch_id(call->session, event.launch),
					       (int64_t)load->tally->key.value });
}

static bool on_snapshot(const struct call *call)
{
	XP_AUTO_FREE char *bytes = NULL;
	struct xp_agent_maps event;
	struct memory *memory;

	xp_record_get(call->record, &event, sizeof(event));
	memory = get_memory(call, event.memory);
	bytes = xp_snapshot_take(call->run, call->session, event.pieces,
				 xp_probes_of(call->run)->settings.maps_bytes);
	if (memory && bytes) {
		xp_maps_store(call->run, call->session->process->id, memory->copy, bytes);
		memory->launches_read = event.launches;
	}
	return memory;
}

static bool on_unreadable(const struct call *call)
{
	xp_note(call->run->store, call->session->process->id,
		"the maps of its probes could not be read to the end: %s",
		xp_record_get_string(call->record));
	return true;
}

/* Forgets those before it. Its ids are 0 if it is unknown. */
static struct writer find_writer(struct memory *memory, uint64_t launch)
{
	struct writer *writers = memory->writers.items;
	size_t *count = &memory->writers.count, *next = &memory->next_writer;

	while (*next < *count && writers[*next].launch < launch)
		++*next;
	if (*next > *count / 2) {
		*count -= *next;
		memmove(writers, writers + *next, *count * sizeof(*writers));
		*next = 0;
	}
	return *next < *count && writers[*next].launch == launch ? writers[*next]
								 : (struct writer){ 0 };
}

static bool on_begin(const struct call *call)
{
	const struct xp_probes *probes = xp_probes_of(call->run);
	struct xp_ring_reader *reader = &call->listener->ring;
	struct xp_agent_stretch_begin event;
	struct memory *memory;
	struct writer first;

	xp_record_get(call->record, &event, sizeof(event));
	memory = get_memory(call, event.memory);
	if (!memory || event.ring >= probes->settings.ring_count)
		return false;
	first = find_writer(memory, event.first_launch);
	xp_ring_end(reader, UINT64_MAX);
	reader->map = probes->rings[event.ring];
	reader->copy = memory->copy;
	reader->stretch = (struct xp_stretch){ .run = call->run,
					       .session = call->session,
					       .launches = event.launches,
					       .launch = event.first_launch,
					       .launch_id = first.launch_id,
					       .kernel_id = first.kernel_id };
	xp_ring_begin(reader);
	return true;
}

static bool on_bytes(const struct call *call)
{
	struct xp_agent_stretch_bytes event;

	xp_record_get(call->record, &event, sizeof(event));
	xp_ring_feed(&call->listener->ring, event.offset_bytes, *call->record);
	return true;
}

static bool on_end(const struct call *call)
{
	struct xp_agent_stretch_end event;

	xp_record_get(call->record, &event, sizeof(event));
	xp_ring_end(&call->listener->ring, event.asked_bytes);
	return true;
}

static bool take_event(void *state, struct xp_run *run, struct xp_session *session, uint32_t type,
		       struct xp_reader *record)
{
	/* In the order of enum xp_maps_record. */
	static bool (*const handlers[XP_AGENT_MAPS_END - XP_AGENT_MAPS_WRITER])(
		const struct call *call) = { on_writer, on_snapshot, on_unreadable,
					     on_begin,	on_bytes,    on_end };
	struct maps *maps = state;
	struct listener *listener =
		xp_index_get(&maps->listeners, (uintptr_t)session, sizeof(*listener));
	struct call call = { maps, run, session, listener, record };

	return listener && handlers[type - XP_AGENT_MAPS_WRITER](&call);
}

static void end_session(void *state, struct xp_run *run, struct xp_session *session)
{
	struct maps *maps = state;
	struct listener *listener = xp_index_find(&maps->listeners, session, struct listener);
	uint64_t unread = 0;

	if (!listener)
		return;
	xp_ring_end(&listener->ring, UINT64_MAX);
	xp_array_for_each(memory, &listener->memories) {
		unread += memory->launches - MIN(memory->launches_read, memory->launches);
		xp_array_free(&memory->writers);
	}
	if (unread)
		xp_note(run->store, session->process->id,
			"the maps of its probes lack what its last %" PRIu64 " launches wrote",
			unread);
	run->is_cut |= unread > 0;
	xp_index_remove(&maps->listeners, &listener->key);
	xp_array_free(&listener->memories);
	free(listener);
}

static int finish(void *state, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	int64_t dropped = xp_store_write_values(
		run->store,
		"SELECT total(dropped) FROM map_drops JOIN maps ON id = map_id WHERE tool ISNULL",
		NULL, 0);

	(void)state, (void)error;
	if (dropped)
		xp_buffer_printf(line, "; the probes' maps had no room %" PRId64 " times", dropped);
	return 0;
}

static const struct xp_feature feature = {
	.name = "maps",
	.state_bytes = sizeof(struct maps),
	.first_event = XP_AGENT_MAPS_WRITER,
	.event_count = XP_AGENT_MAPS_END - XP_AGENT_MAPS_WRITER,
	.event = take_event,
	.end_session = end_session,
	.finish = finish,
};
XP_FEATURE(feature);
