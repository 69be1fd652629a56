/* SPDX-License-Identifier: MIT */
#include "user/collect/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "user/collect/collector-private.h"
#include "user/collect/selecting.h"

/* Past one of these, the rest of a tenant's events are dropped. */
#define MAX_LOADS 65536
#define MAX_IN_FLIGHT (1 << 20)
#define MAX_NAME_BYTES 16384
#define MAX_NOTES 64
#define MAX_COPY_BYTES (UINT64_C(1) << 40)
/* More could make the sums of a report overflow. */
#define MAX_INSTRUCTIONS 0x1p56

struct flight {
	struct xp_key key; /* the agent's number for the launch */
	int64_t id;
};

static const char *const api_names[] = {
	[XP_API_LEVEL_ZERO] = "level-zero",
	[XP_API_OPENCL] = "opencl",
};
static const char *const kind_names[] = {
	[XP_LAUNCH_KERNEL] = "kernel",
	[XP_LAUNCH_COPY] = "copy",
	[XP_LAUNCH_FILL] = "fill",
};

/* Sealed, so that the agent cannot cut the memory from under the collector. */
static int map_ring(int fd, struct xp_ring **out)
{
	if (ftruncate(fd, sizeof(**out)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return xp_error_negative(errno);
	*out = mmap(NULL, sizeof(**out), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return *out == MAP_FAILED ? xp_error_negative(errno) : 0;
}

int xp_session_open(struct xp_collector *collector, struct xp_process *process)
{
	int fd = memfd_create("xeprobe-events", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct xp_session *session;
	int err;

	if (fd < 0)
		return xp_error_negative(errno);
	session = calloc(1, sizeof(*session));
	err = session ? map_ring(fd, &session->ring) : -ENOMEM;
	if (err) {
		free(session);
		close(fd);
		return err;
	}
	session->collector = collector;
	session->process = process;
	session->opened_ns = xp_now_ns();
	SLIST_INSERT_HEAD(&process->sessions, session, in_process);
	xp_features_tell(collector->options->features, start_session, session);
	return fd;
}

void xp_session_close(struct xp_session *session)
{
	xp_features_tell(session->collector->options->features, end_session, session);
	if (session->in_flight_count && !session->ring->is_abandoned)
		xp_note(session->collector->store, session->process->id,
			"%zu of its launches had not been seen to end when it, or the recording, "
			"did",
			session->in_flight_count);
	xp_array_for_each(load, &session->loads)
		free(load->counts);
	xp_array_free(&session->loads);
	xp_index_free_all(&session->in_flight);
	munmap(session->ring, sizeof(*session->ring));
	free(session);
}

bool xp_session_exceeds(struct xp_session *session, uint64_t count, uint64_t limit,
			const char *what)
{
	if (!session->process->tenant || count <= limit)
		return false;
	xp_error_set(&session->excess, "passed a tenant's limit of %" PRIu64 " %s", limit, what);
	return true;
}

static struct xp_tally *get_tally(struct xp_process *process, int64_t kernel_id,
				  const struct xp_described_kernel *kernel)
{
	struct xp_tally *tally = xp_index_find(&process->tally_index, kernel_id, struct xp_tally);

	if (tally)
		return tally;
	tally = malloc(sizeof(*tally));
	if (!tally)
		return NULL;
	*tally = (struct xp_tally){ .key = { kernel_id },
				    .kernel = kernel,
				    .is_instrumented = true };
	SLIST_INSERT_HEAD(&process->tallies, tally, in_process);
	return xp_index_add(&process->tally_index, &tally->key) ? NULL : tally;
}

/* The worker's reason comes first: the agent's may only be its consequence. */
static const char *no_twin_reason(const struct xp_run *run, const struct xp_loaded_module *module,
				  const struct xp_described_kernel *kernel, const char *agents)
{
	if (!xp_tools_patch(run->options->tools))
		return "";
	if (run->objection)
		return run->objection;
	if (kernel)
		return *kernel->no_twin_reason ? kernel->no_twin_reason : agents;
	if (module && *module->failure.text)
		return module->failure.text;
	return *agents ? agents : "its code was not found in its module";
}

/* Each of these returns false for an event that no agent would send. */
static bool on_kernel(struct xp_session *session, struct xp_reader *record)
{
	struct xp_collector *collector = session->collector;
	const struct xp_run *run = &collector->options->features->run;
	struct xp_kernel_load load = { 0 };
	const struct xp_described_kernel *kernel;
	struct xp_loaded_module *module;
	struct xp_agent_kernel event;
	const char *name, *reason;
	int64_t id;

	xp_record_get(record, &event, sizeof(event));
	name = xp_record_get_string(record);
	reason = xp_record_get_string(record);
	module = xp_modules_find(&collector->modules, event.module);
	if (record->failed || (module && module->tenant != session->process->tenant))
		return false;
	if (xp_session_exceeds(session, session->loads.count + 1, MAX_LOADS, "loaded kernels") ||
	    xp_session_exceeds(session, strlen(name) + strlen(reason), MAX_NAME_BYTES,
			       "bytes in a kernel's name"))
		return false;
	if (module && collector->options->is_daemon &&
	    xp_module_add_user(module, session->process->pid))
		return false;
	id = xp_kernel_store(collector->store, module, name, &kernel);
	load.tally = get_tally(session->process, id, kernel);
	if (!load.tally || load.tally->kernel != kernel)
		return false;
	load.module = module;
	load.tally->is_sampled = xp_run_is_sampled(run);
	load.runs_twin = event.runs_twin && kernel && kernel->facts.has_twin;
	if (!load.runs_twin) {
		load.tally->is_instrumented = false;
		xp_tally_spoil(load.tally, no_twin_reason(run, module, kernel, reason));
	}
	return !xp_array_push(&session->loads, load);
}

struct xp_kernel_load *xp_session_load(const struct xp_session *session, uint32_t number)
{
	return number && number <= session->loads.count ? &session->loads.items[number - 1] : NULL;
}

int64_t xp_session_launch_id(const struct xp_session *session, uint64_t number)
{
	const struct flight *flight = xp_index_find(&session->in_flight, number, struct flight);

	return flight ? flight->id : 0;
}

#define SIZE_TEXT_BYTES 64

/* "1024x8": without the ones at the end. NULL if it is unknown. */
static const char *size_text(char *out, uint64_t x, uint64_t y, uint64_t z)
{
	if (!x)
		return NULL;
	if (z > 1)
		snprintf(out, SIZE_TEXT_BYTES, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, x, y, z);
	else if (y > 1)
		snprintf(out, SIZE_TEXT_BYTES, "%" PRIu64 "x%" PRIu64, x, y);
	else
		snprintf(out, SIZE_TEXT_BYTES, "%" PRIu64, x);
	return out;
}

/* On the recording's clock. A tenant's is kept between its greeting and now. */
static int64_t own_time(const struct xp_session *session, uint64_t agents_ns)
{
	uint64_t ns = agents_ns - session->process->clock_ns, now_ns;

	if (!session->process->tenant)
		return (int64_t)ns;
	now_ns = xp_now_ns();
	return (int64_t)MIN(MAX(ns, session->opened_ns), now_ns);
}

static int64_t store_launch(const struct xp_session *session, const struct xp_agent_launch *event,
			    const struct xp_kernel_load *load, const char *call)
{
	char global[SIZE_TEXT_BYTES], local[SIZE_TEXT_BYTES];

	return xp_store_write(
		session->collector->store,
		"INSERT INTO launches (process_id, tid, api, kind, kernel_id, call, queue, "
		"global_size, local_size, bytes, call_start_ns, call_end_ns, passed_over) "
		"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?) RETURNING id",
		XP_INT(session->process->id), XP_INT(event->tid), XP_TEXT(api_names[event->api]),
		XP_TEXT(kind_names[event->kind]), load ? XP_INT(load->tally->key.value) : XP_NULL,
		XP_TEXT(call), XP_INT(event->queue),
		XP_TEXT(size_text(global, event->global_size[0], event->global_size[1],
				  event->global_size[2])),
		XP_TEXT(size_text(local, event->local_size[0], event->local_size[1],
				  event->local_size[2])),
		XP_INT(event->bytes), XP_INT(own_time(session, event->call_start_ns)),
		XP_INT(own_time(session, event->call_end_ns)), XP_INT(!!event->is_passed_over));
}

static bool on_launch(struct xp_session *session, struct xp_reader *record)
{
	struct xp_agent_launch event;
	struct xp_kernel_load *load;
	struct flight *flight;
	const char *call;

	xp_record_get(record, &event, sizeof(event));
	call = xp_record_get_string(record);
	load = xp_session_load(session, event.kernel);
	if (record->failed || event.api >= XP_COUNT_OF(api_names) ||
	    event.kind >= XP_COUNT_OF(kind_names) || (event.kernel && !load))
		return false;
	if (xp_session_exceeds(session, session->in_flight_count + 1, MAX_IN_FLIGHT,
			       "launches in flight") ||
	    xp_session_exceeds(session, strlen(call), NAME_MAX, "bytes in a function's name") ||
	    xp_session_exceeds(session, event.bytes, MAX_COPY_BYTES, "bytes in a copy"))
		return false;
	flight = malloc(sizeof(*flight));
	if (!flight)
		return false;
	*flight = (struct flight){ { event.number }, store_launch(session, &event, load, call) };
	if (load)
		xp_tally_add_launch(load, flight->id, event.is_passed_over);
	if (xp_index_add(&session->in_flight, &flight->key)) {
		free(flight);
		return false;
	}
	session->in_flight_count++;
	session->has_left = false;
	return true;
}

static bool on_done(struct xp_session *session, struct xp_reader *record)
{
	struct xp_agent_done event;
	struct flight *flight;

	xp_record_get(record, &event, sizeof(event));
	if (event.gpu_end_ns < event.gpu_start_ns || event.gpu_end_ns > INT64_MAX)
		return false;
	/* It is unknown if the event of its start was lost. */
	flight = xp_index_find(&session->in_flight, event.number, struct flight);
	if (!flight)
		return true;
	if (event.gpu_start_ns)
		xp_store_write(session->collector->store,
			       "UPDATE launches SET gpu_start_ns = ?, gpu_end_ns = ? WHERE id = ?",
			       XP_INT(own_time(session, event.gpu_start_ns)),
			       XP_INT(own_time(session, event.gpu_end_ns)), XP_INT(flight->id));
	xp_index_remove(&session->in_flight, &flight->key);
	session->in_flight_count--;
	free(flight);
	return true;
}

static void check_size(struct xp_tally *tally)
{
	double sum = 0;

	for (size_t i = 0; tally->counts && i < tally->kernel->blocks.count; i++)
		sum += (double)MAX(tally->counts[i].threads, tally->counts[i].lanes) *
		       tally->kernel->blocks.items[i].instructions;
	if (sum > MAX_INSTRUCTIONS)
		xp_tally_spoil(tally, "its counts are too large to be true");
}

static bool on_reading(struct xp_session *session, struct xp_reader *record)
{
	struct xp_agent_reading event;
	struct xp_kernel_load *load;

	xp_record_get(record, &event, sizeof(event));
	load = xp_session_load(session, event.kernel);
	if (!load || !load->runs_twin || event.launches < load->launches_read ||
	    record->left != load->tally->kernel->facts.counters.slots * sizeof(uint64_t))
		return false;
	xp_tally_add_reading(session->collector->store, load, &event, record->next);
	if (session->process->tenant)
		check_size(load->tally);
	return true;
}

static bool on_unreadable(struct xp_session *session, struct xp_reader *record)
{
	struct xp_agent_unreadable event;
	struct xp_kernel_load *load;

	xp_record_get(record, &event, sizeof(event));
	load = xp_session_load(session, event.kernel);
	if (load)
		xp_tally_spoil(load->tally, xp_record_get_string(record));
	return load;
}

static bool on_note(struct xp_session *session, struct xp_reader *record)
{
	if (xp_session_exceeds(session, ++session->note_count, MAX_NOTES, "notes"))
		return false;
	xp_note(session->collector->store, session->process->id, "%s",
		xp_record_get_string(record));
	return true;
}

static bool (*const handlers[])(struct xp_session *session, struct xp_reader *record) = {
	[XP_AGENT_KERNEL] = on_kernel, [XP_AGENT_LAUNCH] = on_launch,
	[XP_AGENT_DONE] = on_done,     [XP_AGENT_READING] = on_reading,
	[XP_AGENT_NOTE] = on_note,     [XP_AGENT_UNREADABLE] = on_unreadable,
};

static bool handle(struct xp_session *session, uint32_t type, struct xp_reader *record)
{
	if (type < XP_COUNT_OF(handlers) && handlers[type])
		return handlers[type](session, record);
	return xp_features_take_event(session->collector->options->features, session, type, record);
}

static bool handle_all(struct xp_session *session, const struct xp_buffer *events)
{
	struct xp_reader stream = { .next = events->items, .left = events->count }, record;
	uint32_t type;

	while (xp_record_next(&stream, &type, &record))
		if (!handle(session, type, &record) || record.failed)
			return false;
	return !stream.failed;
}

static void add_lost(struct xp_session *session, uint64_t count)
{
	if (count)
		xp_store_write(session->collector->store,
			       "UPDATE recording SET lost_events = lost_events + ?",
			       XP_INT(MIN(count, UINT32_MAX)));
}

void xp_session_drain(struct xp_session *session)
{
	struct xp_buffer events = { 0 };
	uint64_t lost = session->ring->lost;

	/* A damaged ring is still emptied, so that its program is not held up. */
	if (xp_ring_take(session->ring, &events) || session->is_damaged ||
	    !handle_all(session, &events)) {
		if (!session->is_damaged) {
			xp_note(session->collector->store, session->process->id,
				"its agent's events %s, so the rest of them were dropped",
				*session->excess.text ? session->excess.text : "are damaged");
			add_lost(session, 1);
		}
		session->is_damaged = true;
	} else {
		add_lost(session, lost - session->lost_events);
		session->lost_events = lost;
	}
	xp_buffer_free(&events);
}
