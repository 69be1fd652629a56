/* SPDX-License-Identifier: MIT */
#include "user/collect/snapshots.h"

#include <string.h>

#include "common/snapshot.h"
#include "user/collect/session.h"

/* No copy is larger, so more pieces than this cannot be from an agent. */
#define PENDING_MAX_BYTES (2 * (size_t)XP_MODULE_MAX_BYTES)

/* What has come of one session's next snapshot. */
struct pending {
	struct xp_key key; /* the session */
	int64_t serial;	   /* of the session, within the recording */
	struct xp_buffer pieces;
	uint32_t count;
};

struct snapshots {
	struct xp_index pending;
	int64_t sessions;
};

/* The linker defines the table's bounds only if it has an entry. */
static const struct xp_region_reader nobody;
XP_REGION_READER(nobody);
XP_REGISTRY(region_readers, struct xp_region_reader);

static struct pending *get_pending(struct snapshots *snapshots, const struct xp_session *session)
{
	struct pending *pending =
		xp_index_get(&snapshots->pending, (uintptr_t)session, sizeof(*pending));

	if (pending && !pending->serial)
		pending->serial = ++snapshots->sessions;
	return pending;
}

static void drop_pieces(struct pending *pending)
{
	xp_buffer_free(&pending->pieces);
	pending->count = 0;
}

static bool add_piece(struct pending *pending, const struct xp_reader *record)
{
	struct xp_reader fields = *record;
	struct xp_agent_piece piece;
	size_t start;

	xp_record_get(&fields, &piece, sizeof(piece));
	/* The start of a snapshot, or a gap in one, which its count of pieces will then show. */
	if (piece.number != pending->count)
		drop_pieces(pending);
	start = xp_record_begin(&pending->pieces, XP_AGENT_SNAPSHOT_PIECE);
	xp_buffer_append(&pending->pieces, record->next, record->left);
	xp_record_end(&pending->pieces, start);
	pending->count++;
	return !fields.failed && pending->pieces.count <= PENDING_MAX_BYTES;
}

static bool lay_out(const struct xp_buffer *pieces, char *out, size_t size)
{
	struct xp_reader stream = { .next = pieces->items, .left = pieces->count }, record;
	struct xp_agent_piece piece;
	uint32_t type;

	while (xp_record_next(&stream, &type, &record)) {
		xp_record_get(&record, &piece, sizeof(piece));
		if (piece.offset_bytes + record.left > size)
			return false;
		memcpy(out + piece.offset_bytes, record.next, record.left);
	}
	return true;
}

char *xp_snapshot_take(struct xp_run *run, struct xp_session *session, uint32_t pieces, size_t size)
{
	struct pending *pending = get_pending(xp_feature_state(run, "snapshots"), session);
	char *bytes = NULL;

	if (!pending)
		return NULL;
	if (pending->count == pieces && !pending->pieces.failed)
		bytes = xp_zeroed(size, 1);
	if (bytes && !lay_out(&pending->pieces, bytes, size)) {
		free(bytes);
		bytes = NULL;
	}
	drop_pieces(pending);
	return bytes;
}

static void hand_out(struct xp_run *run, struct xp_region_snapshot *snapshot, const char *bytes)
{
	uint32_t start = snapshot->kernel->facts.counters.regions_offset_bytes;

	xp_array_for_each(region, &snapshot->kernel->regions) {
		snapshot->region = region;
		snapshot->bytes = bytes + (region->offset_bytes - start);
		xp_registry_for_each(reader, region_readers)
			if ((*reader)->replace && (*reader)->owner == region->owner)
				(*reader)->replace(run, snapshot);
	}
}

static bool take_regions(struct xp_run *run, struct xp_session *session, int64_t serial,
			 struct xp_reader *record)
{
	const struct xp_kernel_load *load;
	struct xp_region_snapshot snapshot;
	struct xp_agent_regions event;
	XP_AUTO_FREE char *bytes = NULL;

	xp_record_get(record, &event, sizeof(event));
	load = xp_session_load(session, event.kernel);
	if (record->failed || !load || !load->runs_twin)
		return false;
	snapshot = (struct xp_region_snapshot){
		.process_id = session->process->id,
		.load = serial << 32 | event.kernel,
		.module = &load->module->description,
		.kernel = load->tally->kernel,
		.launches = event.launches,
		.is_quiet = event.is_quiet,
	};
	/* A lost piece has been counted among the lost events. */
	bytes = xp_snapshot_take(run, session, event.pieces,
				 snapshot.kernel->facts.counters.regions_bytes);
	if (bytes)
		hand_out(run, &snapshot, bytes);
	return true;
}

static bool take_event(void *state, struct xp_run *run, struct xp_session *session, uint32_t type,
		       struct xp_reader *record)
{
	struct pending *pending = get_pending(state, session);

	if (!pending)
		return false;
	return type == XP_AGENT_SNAPSHOT_PIECE
		       ? add_piece(pending, record)
		       : take_regions(run, session, pending->serial, record);
}

static void end_session(void *state, struct xp_run *run, struct xp_session *session)
{
	struct snapshots *snapshots = state;
	struct pending *pending = xp_index_find(&snapshots->pending, session, struct pending);

	(void)run;
	if (!pending)
		return;
	xp_index_remove(&snapshots->pending, &pending->key);
	drop_pieces(pending);
	free(pending);
}

static const struct xp_feature snapshots = {
	.name = "snapshots",
	.state_bytes = sizeof(struct snapshots),
	.first_event = XP_AGENT_SNAPSHOT_PIECE,
	.event_count = XP_AGENT_SNAPSHOT_END - XP_AGENT_SNAPSHOT_PIECE,
	.event = take_event,
	.end_session = end_session,
};
XP_FEATURE(snapshots);
