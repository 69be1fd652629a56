/* SPDX-License-Identifier: MIT */
/*
 * One sweep over the spans. As they come in the order of their starts, the GPU is known to be idle
 * from the end of the work so far until the start of the span in hand. Each thread adds up what it
 * does in that time, and the gap is blamed on the thread whose work ends it.
 */
#include "user/timeline/blame.h"
#include "user/timeline/verdict.h"

/* A shorter gap has too few samples of the stack to go by. */
#define SAMPLED_GAP_NS 4000000

struct thread {
	struct xp_key key;
	int64_t now_ns;			  /* up to which it is accounted for */
	int64_t until_ns[XP_IN_OWN_CODE]; /* the end of its latest call of each sort */
	int32_t paths[XP_IN_OWN_CODE];	  /* of those calls */
	int64_t wait_until_ns, launch_until_ns;
	enum xp_span_kind state;
	int64_t state_until_ns;
	/* Its part in the gap that starts at `gap.start_ns`. */
	struct xp_gap gap;
	int32_t gap_paths[XP_IN_OWN_CODE];
};

struct sweep {
	struct xp_report *report;
	void (*take)(void *context, const struct xp_gap *gap);
	void *context;
	struct xp_verdict *verdict;
	int64_t from_ns, to_ns;

	struct xp_index threads, works;
	struct thread *last_submitter;
	struct xp_gap_totals totals;
	int64_t first_call_ns, last_call_ns; /* the start of the one, and the end of the other */
	struct xp_cover busy, computing, waiting;
	struct xp_cover compiling; /* by any thread, in the open gap */
	int32_t compile_path;
	XP_ARRAY(struct xp_gap) held; /* waits that start in the open gap, and so follow it */
	bool has_samples, is_out_of_memory;
	int err;
	struct xp_error *error;
};

const char *xp_activity_name(enum xp_activity activity)
{
	static const char *const names[XP_ACTIVITIES] = {
		"compiling", "copying", "driver", "runtime", "waiting", "own code", "start or exit",
	};

	return names[activity];
}

static void *get(struct sweep *sweep, struct xp_index *index, uint64_t value, size_t bytes)
{
	void *object = xp_index_get(index, value, bytes);

	sweep->is_out_of_memory |= !object;
	return object;
}

static struct thread *thread_of(struct sweep *sweep, const struct xp_span *span)
{
	return get(sweep, &sweep->threads, (uint64_t)span->process_id << 32 | (uint32_t)span->tid,
		   sizeof(struct thread));
}

static void advance(const struct sweep *sweep, struct thread *thread, int64_t to_ns)
{
	struct xp_gap *gap = &thread->gap;
	int64_t at_ns = MAX(thread->now_ns, sweep->busy.until_ns), state_ns;

	if (to_ns <= sweep->busy.until_ns)
		return;
	if (gap->start_ns != sweep->busy.until_ns)
		*gap = (struct xp_gap){ .start_ns = sweep->busy.until_ns };
	state_ns = MAX(MIN(thread->state_until_ns, to_ns) - at_ns, 0);
	gap->has_states |= state_ns > 0;
	gap->blocked_ns += thread->state == XP_SPAN_BLOCKED ? state_ns : 0;
	gap->preempted_ns += thread->state == XP_SPAN_PREEMPTED ? state_ns : 0;
	for (int activity = 0; activity < XP_IN_OWN_CODE; activity++) {
		int64_t ns = MIN(thread->until_ns[activity], to_ns) - at_ns;

		if (ns <= 0)
			continue;
		if (ns > gap->spent_ns[activity])
			thread->gap_paths[activity] = thread->paths[activity];
		gap->spent_ns[activity] += ns;
		at_ns += ns;
	}
	gap->spent_ns[XP_IN_OWN_CODE] += MAX(to_ns - at_ns, 0);
	thread->now_ns = MAX(thread->now_ns, to_ns);
}

/* Takes up to `ns` from the thread's own code. */
static void reassign(struct xp_gap *gap, enum xp_activity activity, int64_t ns)
{
	ns = MAX(MIN(ns, gap->spent_ns[XP_IN_OWN_CODE]), 0);
	gap->spent_ns[XP_IN_OWN_CODE] -= ns;
	gap->spent_ns[activity] += ns;
}

static void release_waits(struct sweep *sweep)
{
	xp_array_for_each(wait, &sweep->held)
		sweep->take(sweep->context, wait);
	sweep->held.count = 0;
}

static void add_gap(struct sweep *sweep, const struct xp_gap *gap, bool is_at_edge)
{
	struct xp_verdict *verdict = sweep->verdict;

	for (int activity = 0; activity < XP_ACTIVITIES; activity++) {
		struct xp_idle_total *total = &sweep->totals.idle[activity];
		int64_t ns = gap->spent_ns[activity];

		verdict->idle_ns[activity] += ns;
		if (activity == XP_COPYING)
			verdict->transfer_ns += ns;
		else if (is_at_edge && activity != XP_IN_OWN_CODE)
			verdict->setup_ns += ns;
		else
			verdict->cpu_ns += ns;
		total->count += ns > 0;
		if (ns > total->longest_ns) {
			total->longest_ns = ns;
			total->longest = *gap;
		}
	}
	if (sweep->take)
		sweep->take(sweep->context, gap);
}

/* Without samples, the best guess is the function that went on to submit the work. */
static int32_t own_path(struct sweep *sweep, const struct xp_gap *gap, const struct xp_span *next)
{
	int32_t path = 0;

	if (sweep->has_samples && gap->end_ns - gap->start_ns >= SAMPLED_GAP_NS && !sweep->err)
		sweep->err = xp_sampled_path(sweep->report, gap->tid, gap->start_ns, gap->end_ns,
					     &path, sweep->error);
	return path || !next ? path : next->call_path_id;
}

/* `next` is the work that ends it, or NULL at the end of the recording. */
static void close_gap(struct sweep *sweep, struct thread *thread, const struct xp_span *next)
{
	int64_t end_ns = next ? next->start_ns : sweep->to_ns;
	struct xp_gap gap;

	advance(sweep, thread, end_ns);
	gap = thread->gap;
	gap.end_ns = end_ns;
	gap.process_id = (int32_t)(thread->key.value >> 32);
	gap.tid = (int32_t)thread->key.value;
	gap.name = next ? next->name : NULL;
	gap.next_is_kernel = next && next->kind == XP_SPAN_KERNEL;
	reassign(&gap, XP_OUTSIDE, MIN(sweep->first_call_ns, end_ns) - gap.start_ns);
	if (!next)
		reassign(&gap, XP_OUTSIDE, end_ns - MAX(sweep->last_call_ns, gap.start_ns));
	/* A thread that is in no call while another compiles most likely waits for that. */
	reassign(&gap, XP_COMPILING,
		 sweep->compiling.ns - MAX(sweep->compiling.until_ns - end_ns, 0) -
			 gap.spent_ns[XP_COMPILING]);
	for (int activity = 0; activity < XP_ACTIVITIES; activity++)
		if (gap.spent_ns[activity] > gap.spent_ns[gap.cause])
			gap.cause = activity;
	if (gap.cause == XP_COMPILING)
		gap.call_path_id = sweep->compile_path;
	else if (gap.cause < XP_IN_OWN_CODE)
		gap.call_path_id = thread->gap_paths[gap.cause];
	else if (gap.cause == XP_IN_OWN_CODE)
		gap.call_path_id = own_path(sweep, &gap, next);
	add_gap(sweep, &gap, !next || !sweep->last_submitter);
}

/* A damaged recording can hold any number. */
static void add_up(int64_t *sum, int64_t part)
{
	*sum += MIN(MAX(part, 0), INT64_MAX - *sum);
}

static void total_work(struct sweep *sweep, const struct xp_span *span)
{
	enum xp_span_kind kind = span->kind == XP_SPAN_FILL ? XP_SPAN_COPY : span->kind;
	struct xp_work_total *total =
		get(sweep, &sweep->works, (uint64_t)span->kernel_id << 32 | kind, sizeof(*total));

	if (!total)
		return;
	if (!total->count++)
		sweep->is_out_of_memory |= !!xp_array_push(&sweep->totals.work, total);
	total->name = span->name;
	total->kind = kind;
	add_up(&total->ns, span->end_ns - span->start_ns);
	add_up(&total->bytes, span->bytes);
}

static void take_work(struct sweep *sweep, struct thread *thread, const struct xp_span *span)
{
	if (span->start_ns > sweep->busy.until_ns)
		close_gap(sweep, thread, span);
	release_waits(sweep);
	xp_cover_add(&sweep->busy, span->start_ns, span->end_ns);
	if (span->kind == XP_SPAN_KERNEL || span->kind == XP_SPAN_JOB)
		xp_cover_add(&sweep->computing, span->start_ns, span->end_ns);
	sweep->compiling.ns = MAX(sweep->compiling.until_ns - sweep->busy.until_ns, 0);
	sweep->verdict->is_estimate |= span->is_estimate;
	sweep->last_submitter = thread;
	total_work(sweep, span);
}

static void take_wait(struct sweep *sweep, struct thread *thread, const struct xp_span *span)
{
	struct xp_gap wait = { .is_wait = true,
			       .start_ns = span->start_ns,
			       .end_ns = span->end_ns,
			       .process_id = span->process_id,
			       .tid = span->tid,
			       .call_path_id = span->call_path_id,
			       .name = span->name };

	/* An ioctl within an API call that waits is the same wait. */
	if (span->end_ns <= thread->wait_until_ns)
		return;
	thread->wait_until_ns = span->end_ns;
	xp_cover_add(&sweep->waiting, span->start_ns, span->end_ns);
	if (sweep->take && span->start_ns >= sweep->busy.until_ns)
		sweep->is_out_of_memory |= !!xp_array_push(&sweep->held, wait);
	else if (sweep->take)
		sweep->take(sweep->context, &wait);
}

static void take_call(struct sweep *sweep, struct thread *thread, const struct xp_span *span)
{
	static const enum xp_activity activities[XP_SPAN_KINDS] = {
		[XP_SPAN_LAUNCH_CALL] = XP_IN_RUNTIME, [XP_SPAN_COPY_CALL] = XP_COPYING,
		[XP_SPAN_WAIT] = XP_WAITING,	       [XP_SPAN_COMPILE] = XP_COMPILING,
		[XP_SPAN_RUNTIME] = XP_IN_RUNTIME,     [XP_SPAN_IOCTL] = XP_IN_DRIVER,
		[XP_SPAN_WAIT_IOCTL] = XP_WAITING,
	};
	enum xp_activity activity = activities[span->kind];

	if (span->end_ns > thread->until_ns[activity]) {
		thread->until_ns[activity] = span->end_ns;
		thread->paths[activity] = span->call_path_id;
	}
	/* Submitting a list that has a kernel is a launch, whatever else the list has. */
	if (span->kind == XP_SPAN_LAUNCH_CALL)
		thread->launch_until_ns = span->end_ns;
	if (thread->until_ns[XP_COPYING] == thread->launch_until_ns)
		thread->until_ns[XP_COPYING] = 0;
	sweep->first_call_ns = MIN(sweep->first_call_ns, span->start_ns);
	sweep->last_call_ns = MAX(sweep->last_call_ns, span->end_ns);
	if (activity == XP_WAITING || span->is_blocking)
		take_wait(sweep, thread, span);
	if (activity != XP_COMPILING)
		return;
	if (span->end_ns - span->start_ns > sweep->compiling.ns)
		sweep->compile_path = span->call_path_id;
	xp_cover_add(&sweep->compiling, MAX(span->start_ns, sweep->busy.until_ns), span->end_ns);
}

static void take_span(struct sweep *sweep, struct xp_span span)
{
	struct thread *thread = thread_of(sweep, &span);

	span.start_ns = MIN(MAX(span.start_ns, sweep->from_ns), sweep->to_ns);
	span.end_ns = MAX(MIN(span.end_ns, sweep->to_ns), span.start_ns);
	if (!thread)
		return;
	if (xp_span_is_on_device(&span)) {
		take_work(sweep, thread, &span);
		return;
	}
	advance(sweep, thread, span.start_ns);
	if (XP_SPANS_OF_STATES >> span.kind & 1) {
		thread->state = span.kind;
		thread->state_until_ns = span.end_ns;
	} else {
		take_call(sweep, thread, &span);
	}
}

/* A recording that was cut off has no end. */
static int find_end(struct sweep *sweep, int64_t to_ns, struct xp_error *error)
{
	struct xp_query query = xp_query_start(
		sweep->report,
		"SELECT (SELECT end_ns - start_ns FROM recording WHERE end_ns >= start_ns), "
		"       EXISTS (SELECT 1 FROM stack_samples)",
		NULL, 0);

	sweep->to_ns = INT64_MAX;
	if (xp_query_next(&query)) {
		sweep->to_ns = xp_query_value(&query, 0).integer ?: INT64_MAX;
		sweep->has_samples = xp_query_value(&query, 1).integer;
	}
	if (to_ns)
		sweep->to_ns = MIN(sweep->to_ns, to_ns);
	return xp_query_end(&query, error);
}

static void conclude(struct sweep *sweep)
{
	struct xp_verdict *verdict = sweep->verdict;

	if (sweep->to_ns == INT64_MAX)
		sweep->to_ns = sweep->last_call_ns;
	if (sweep->last_submitter && sweep->to_ns > sweep->busy.until_ns)
		close_gap(sweep, sweep->last_submitter, NULL);
	release_waits(sweep);
	verdict->compute_ns = sweep->computing.ns;
	verdict->transfer_ns += sweep->busy.ns - sweep->computing.ns;
	verdict->wait_ns = sweep->waiting.ns;
}

int xp_gaps_find(struct xp_report *report, const struct xp_span_selection *selection,
		 void (*take)(void *context, const struct xp_gap *gap), void *context,
		 struct xp_verdict *verdict, struct xp_error *error)
{
	struct sweep sweep = { .report = report,
			       .take = take,
			       .context = context,
			       .verdict = verdict,
			       .error = error,
			       .from_ns = selection->from_ns,
			       .first_call_ns = INT64_MAX,
			       .busy.until_ns = selection->from_ns };
	struct xp_spans *spans;
	struct xp_error reading;
	int err = find_end(&sweep, selection->to_ns, error), read_err;

	*verdict = (struct xp_verdict){ 0 };
	if (err)
		return err;
	spans = xp_spans_open(report, selection);
	for (const struct xp_span *span; (span = xp_spans_next(spans));)
		take_span(&sweep, *span);
	conclude(&sweep);
	/* The names last until the close. */
	err = sweep.err
		      ?: sweep.is_out_of_memory
			 ? xp_fail_memory(error)
			 : xp_verdict_word(report, &sweep.totals, verdict, error);
	read_err = xp_spans_close(spans, &reading);
	if (read_err)
		*error = reading;
	xp_index_free_all(&sweep.threads);
	xp_index_free_all(&sweep.works);
	xp_array_free(&sweep.totals.work);
	xp_array_free(&sweep.held);
	return read_err ?: err;
}
