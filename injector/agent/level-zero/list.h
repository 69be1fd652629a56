/* SPDX-License-Identifier: MIT */
/*
 * Command lists, the commands in them that the agent follows, and their runs. All need the turn.
 *
 * A command that has no event gets one of the agent's. One that has the program's keeps it: the
 * agent borrows the event, and takes the times from it before the program uses it again.
 */
#pragma once

#include "injector/agent/level-zero/context.h"

/* Timestamps that the device has copied out of events which were about to be overwritten. */
struct xp_ze_save {
	struct xp_ze_context *context;
	unsigned int references;
	ze_kernel_timestamp_result_t *stamps; /* NULL where the list cannot copy them */
	ze_event_handle_t flush;       /* without which they may stay in the device's cache */
	ze_event_handle_t done;	       /* NULL inside a regular list, whose end tells */
	ze_command_list_handle_t list; /* the agent's, if it needed one */
};

struct xp_ze_command {
	struct xp_launch launch;
	ze_event_handle_t event; /* NULL: it has ended when what follows it has */
	bool owns_event;
	struct xp_ze_save *save;
	size_t place_in_save;
	struct xp_ze_switch *choice; /* NULL unless each run chooses anew */
	uint64_t name;		     /* of a mutable launch: its id, plus one */
};

struct xp_ze_list {
	struct xp_stream stream;
	struct xp_key key;
	LIST_ENTRY(xp_ze_list) in_context;
	struct xp_ze_device *device;
	uint32_t ordinal;
	bool is_immediate, is_synchronous;
	bool is_stuck;	       /* a wait for its end has been given up */
	uint32_t queue_number; /* of an immediate list */
	unsigned int appender; /* the thread that is appending a kernel, copy or fill, or 0 */

	/* Of a regular list. An immediate one holds commands only while a graph may take them. */
	XP_ARRAY(struct xp_ze_command) commands;
	uint64_t next_name;	      /* not 0: the next launch is mutable */
	bool may_change_event;	      /* of the launch that was named last */
	ze_event_handle_t end;	      /* signalled after the last command */
	const void *last_queue;	      /* NULL unless it may be running */
	uint64_t last_submitted_ns;   /* UINT64_MAX during the call */
	struct xp_ze_save *last_save; /* until it is done, `end` tells of an earlier run */
};

/* One execution of a command. */
struct xp_ze_run {
	struct xp_ze_command command;
	struct xp_key key; /* the event, while it is borrowed */
	struct xp_ze_list *list;
	struct xp_ze_run *next_in_call;
	struct xp_ze_moment moment;
	bool trusts_event; /* it is signalled if, and only if, this run has ended */
	/* Else, in an immediate list, that of a barrier behind it, or NULL. */
	ze_event_handle_t end;
	bool has_ended;
};

static inline ze_command_list_handle_t xp_ze_list_handle(const struct xp_ze_list *list)
{
	return (ze_command_list_handle_t)list->key.value;
}

struct xp_ze_list *xp_ze_list_find(ze_command_list_handle_t handle);
void xp_ze_list_forget(struct xp_ze_list *list);

/* Keeps the first `count` commands. */
void xp_ze_list_cut(struct xp_ze_list *list, size_t count);

/* Whether a regular list is not running. */
bool xp_ze_list_has_ended(const struct xp_ze_list *list);

/* Waits for the list's runs, within a limit, and reports them. */
void xp_ze_list_end_runs(struct xp_ze_list *list);

extern const struct xp_stream_api xp_ze_stream_api;

/* The runs of one call of the program's. Zeroed, it has none. */
struct xp_ze_call {
	struct xp_ze_run *first, *last;
	uint64_t start_ns;
};

/* Before the call. The run owns the event if the list is immediate. NULL if memory runs out. */
struct xp_ze_run *xp_ze_call_add(struct xp_ze_call *call, struct xp_ze_list *list,
				 const struct xp_ze_command *command, uint32_t queue_number);
/* Once an immediate list has taken it: a barrier tells of the runs' end if no event of theirs can.
 */
void xp_ze_call_mark_end(struct xp_ze_call *call);
/* After the call. */
void xp_ze_call_end(struct xp_ze_call *call, uint64_t end_ns, bool has_failed);

/* True once the run has ended. Then its times are filled in, if they can be had. */
bool xp_ze_run_poll(struct xp_ze_run *run);

/*
 * Whether the event is counter-based and has no timestamps. A program may reuse such an event at
 * once, but only in lists that run in order. So it is not borrowed: the command gets one of the
 * agent's, and the program's is signalled after it.
 */
bool xp_ze_is_plain_counter(ze_event_handle_t event);

/* A command is going to signal the program's event. False if that cannot tell its end. */
bool xp_ze_event_use(ze_event_handle_t event);
/* A regular list resets it, so a signal may be gone before the agent looks. */
void xp_ze_event_distrust(ze_event_handle_t event);

/* The run that has borrowed the event, or NULL. */
struct xp_ze_run *xp_ze_borrower(ze_event_handle_t event);
/* The event is about to be reset, reused or destroyed: its borrower does without it. */
void xp_ze_give_back(ze_event_handle_t event);
/* From now on the run's times come from the save. */
void xp_ze_run_use_save(struct xp_ze_run *run, struct xp_ze_save *save, size_t place);

/* Appends to `to` the commands that save the events' timestamps. NULL on failure. */
struct xp_ze_save *xp_ze_save_append(const struct xp_ze_list *like, ze_command_list_handle_t to,
				     ze_event_handle_t *events, size_t count);
/* Appends the signal that the save is done. */
bool xp_ze_save_finish(struct xp_ze_save *save, ze_command_list_handle_t to);
/* Both accept NULL. */
struct xp_ze_save *xp_ze_save_get(struct xp_ze_save *save);
void xp_ze_save_put(struct xp_ze_save *save);

/*
 * An error, such as a lost device, counts too: nothing more will happen. Not zeEventQueryStatus(),
 * which waits up to 5 s for a counter-based event with timestamps.
 */
static inline bool xp_ze_is_signalled(ze_event_handle_t event)
{
	return xp_ze.zeEventHostSynchronize(event, 0) != ZE_RESULT_NOT_READY;
}
