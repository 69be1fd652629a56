/* SPDX-License-Identifier: MIT */
#include "user/export/tracks.h"

#include "common/index.h"

/* Keyed by its owner and kind. */
struct group {
	struct xp_key key;
	struct lane *first;
};

struct lane {
	struct xp_track track;
	struct xp_span last;
	struct lane *next;
};

struct process {
	struct xp_key key;
	struct xp_index groups;
};

struct walk {
	struct xp_export *export;
	const struct xp_track_visitor *visitor;
	void *context;
	struct xp_index processes;
	XP_ARRAY(struct process *) all_processes;
	XP_ARRAY(struct lane *) lanes;
};

static const struct {
	const char *before, *after;
} titles[] = {
	[XP_TRACK_QUEUE] = { "GPU queue", "" },	    [XP_TRACK_CONTEXT] = { "GPU context", "" },
	[XP_TRACK_CALLS] = { "thread", " API" },    [XP_TRACK_IOCTLS] = { "thread", " ioctls" },
	[XP_TRACK_STATES] = { "thread", " state" },
};

static enum xp_track_kind kind_of(const struct xp_span *span)
{
	if (xp_span_is_on_device(span))
		return span->kind == XP_SPAN_JOB ? XP_TRACK_CONTEXT : XP_TRACK_QUEUE;
	if (span->kind == XP_SPAN_IOCTL || span->kind == XP_SPAN_WAIT_IOCTL)
		return XP_TRACK_IOCTLS;
	return XP_SPANS_OF_STATES >> span->kind & 1 ? XP_TRACK_STATES : XP_TRACK_CALLS;
}

static int32_t owner_of(const struct xp_span *span)
{
	return xp_span_is_on_device(span) ? span->queue : span->tid;
}

static int add_lane(struct walk *walk, const struct xp_span *span, uint32_t position,
		    bool starts_process, struct lane **out, struct xp_error *error)
{
	struct lane *lane = calloc(1, sizeof(*lane));
	struct xp_track *track;
	struct xp_query query;
	int length;

	if (!lane || xp_array_push(&walk->lanes, lane)) {
		free(lane);
		return xp_fail_memory(error);
	}
	*out = lane;
	track = &lane->track;
	*track = (struct xp_track){ .number = walk->lanes.count - 1,
				    .kind = kind_of(span),
				    .process_id = span->process_id,
				    .owner = owner_of(span),
				    .lane = position };
	length = snprintf(track->title, sizeof(track->title), "%s %d%s", titles[track->kind].before,
			  track->owner, titles[track->kind].after);
	if (position)
		snprintf(track->title + length, sizeof(track->title) - length, " (%u)",
			 position + 1);
	query = xp_query_start(&walk->export->report,
			       "SELECT max(pid), max(comm) FROM processes WHERE id = ?1",
			       &XP_INT(span->process_id), 1);
	if (xp_query_next(&query)) {
		track->pid = (int32_t)xp_query_value(&query, 0).integer;
		walk->visitor->track(walk->context, track, xp_query_text(&query, 1),
				     starts_process);
	}
	return xp_query_end(&query, error);
}

static int place(struct walk *walk, const struct xp_span *span, struct xp_error *error)
{
	struct process *process =
		xp_index_get(&walk->processes, (uint32_t)span->process_id, sizeof(*process));
	bool starts_process = process && !process->groups.root;
	uint64_t key = (uint64_t)kind_of(span) << 32 | (uint32_t)owner_of(span);
	struct group *group;
	struct lane **lane;
	uint32_t position = 0;
	int err;

	if (!process || (starts_process && xp_array_push(&walk->all_processes, process)))
		return xp_fail_memory(error);
	group = xp_index_get(&process->groups, key, sizeof(*group));
	if (!group)
		return xp_fail_memory(error);
	for (lane = &group->first; *lane; lane = &(*lane)->next, position++)
		if ((*lane)->last.end_ns <= span->start_ns ||
		    xp_spans_share_call(span, &(*lane)->last))
			break;
	err = *lane ? 0 : add_lane(walk, span, position, starts_process, lane, error);
	if (err)
		return err;
	walk->visitor->span(walk->context, &(*lane)->track, span,
			    xp_spans_share_call(span, &(*lane)->last));
	(*lane)->last = *span;
	walk->export->items++;
	return 0;
}

struct xp_span_selection xp_export_selection(const struct xp_export *export, const char *progress)
{
	return (struct xp_span_selection){ .from_ns = MAX(export->from_ns, 0),
					   .to_ns = export->to_ns == INT64_MAX ? 0 : export->to_ns,
					   .pid = export->pid,
					   .progress = progress };
}

int xp_tracks_walk(struct xp_export *export, const struct xp_track_visitor *visitor, void *context,
		   struct xp_error *error)
{
	struct xp_span_selection selection = xp_export_selection(export, "exporting the timeline");
	struct xp_spans *spans = xp_spans_open(&export->report, &selection);
	struct walk walk = { .export = export, .visitor = visitor, .context = context };
	const struct xp_span *next;
	struct xp_error spans_error;
	int err = 0;

	while (!err && !ferror(export->report.out) && (next = xp_spans_next(spans))) {
		struct xp_span span = *next;

		span.start_ns = MAX(span.start_ns, 0);
		span.end_ns = MAX(span.end_ns, span.start_ns);
		err = place(&walk, &span, error);
	}
	xp_array_for_each(process, &walk.all_processes)
		xp_index_free_all(&(*process)->groups);
	xp_array_for_each(lane, &walk.lanes)
		free(*lane);
	xp_index_free_all(&walk.processes);
	xp_array_free(&walk.all_processes);
	xp_array_free(&walk.lanes);
	return xp_spans_close(spans, err ? &spans_error : error) ?: err;
}
