/* SPDX-License-Identifier: MIT */
/* Makes the program's events fit to borrow, gives them back in time, and notices its waits. */
#include <string.h>

#include "injector/agent/level-zero/list.h"
#include "injector/agent/level-zero/newer.h"

enum kind {
	ORDINARY,
	PLAIN_COUNTER,
	TIMED_COUNTER,
	SHARED, /* with other processes */
};

/* A pool or an event of the program's. */
struct known {
	struct xp_key key;
	enum kind kind;
	bool is_used;	      /* something may have signalled it since the host last reset it */
	bool is_reset_unseen; /* by a regular list or another process, at any time */
};

static struct xp_index pools, events;
static _Thread_local enum kind new_pools_kind;

static void forget(struct xp_index *index, const void *handle)
{
	struct known *known = xp_index_find(index, handle, struct known);

	if (known)
		xp_index_remove(index, &known->key);
	free(known);
}

static void remember(struct xp_index *index, const void *handle, enum kind kind)
{
	struct known *known = xp_index_get(index, (uintptr_t)handle, sizeof(*known));

	if (known)
		*known = (struct known){ .key = known->key,
					 .kind = kind,
					 .is_reset_unseen = kind == SHARED };
}

bool xp_ze_is_plain_counter(ze_event_handle_t event)
{
	const struct known *known = xp_index_find(&events, event, struct known);

	return known && known->kind == PLAIN_COUNTER;
}

/* Returns whether a signal could have told of a new command's end until now. */
static bool set_used(ze_event_handle_t event, bool is_used)
{
	struct known *known = xp_index_find(&events, event, struct known);
	bool tells_end = !known || !(known->is_used || known->is_reset_unseen);

	/* A counter-based one starts anew with each command. */
	if (known)
		known->is_used = is_used && known->kind == ORDINARY;
	return tells_end;
}

bool xp_ze_event_use(ze_event_handle_t event)
{
	return set_used(event, true);
}

void xp_ze_event_distrust(ze_event_handle_t event)
{
	struct known *known = xp_index_find(&events, event, struct known);
	struct xp_ze_run *run = xp_ze_borrower(event);

	if (known)
		known->is_reset_unseen = true;
	if (run && !xp_ze_run_poll(run))
		run->trusts_event = false;
}

static enum kind counter_kind(bool has_timestamps)
{
	return has_timestamps ? TIMED_COUNTER : PLAIN_COUNTER;
}

static bool is_counter_based(const ze_event_pool_desc_t *description)
{
	for (const ze_base_desc_t *next = description->pNext; next; next = next->pNext)
		if (next->stype == XP_ZE_STRUCTURE_TYPE_COUNTER_BASED_POOL)
			return true;
	return false;
}

XP_ZE_BEFORE(EventPoolCreate, ze_event_pool_create_params_t)
{
	static _Thread_local ze_event_pool_desc_t description;
	bool has_timestamps;

	if (!*call->pdesc)
		return;
	description = **call->pdesc;
	has_timestamps = description.flags &
			 (ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | XP_ZE_POOL_FLAG_MAPPED_TIMESTAMP);
	new_pools_kind = is_counter_based(&description) ? counter_kind(has_timestamps) : ORDINARY;
	if (new_pools_kind == ORDINARY && description.flags & ZE_EVENT_POOL_FLAG_IPC)
		new_pools_kind = SHARED;
	if (new_pools_kind == PLAIN_COUNTER)
		return;
	description.flags |= ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
	/* A pool that is shared between processes may not have timestamps. */
	if (xp_session_wants(XP_AGENT_TIME) && !has_timestamps &&
	    !(description.flags & ZE_EVENT_POOL_FLAG_IPC))
		description.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
	*call->pdesc = &description;
}

XP_ZE_AFTER_SUCCESS(EventPoolCreate, ze_event_pool_create_params_t)
{
	XP_ZE_WITH_TURN;

	remember(&pools, **call->pphEventPool, new_pools_kind);
}

XP_ZE_AFTER_SUCCESS(EventPoolOpenIpcHandle, ze_event_pool_open_ipc_handle_params_t)
{
	XP_ZE_WITH_TURN;

	remember(&pools, **call->pphEventPool, SHARED);
}

XP_ZE_BEFORE(EventPoolCloseIpcHandle, ze_event_pool_close_ipc_handle_params_t)
{
	XP_ZE_WITH_TURN;

	forget(&pools, *call->phEventPool);
}

XP_ZE_BEFORE(EventPoolDestroy, ze_event_pool_destroy_params_t)
{
	XP_ZE_WITH_TURN;

	forget(&pools, *call->phEventPool);
}

XP_ZE_AFTER_SUCCESS(EventCreate, ze_event_create_params_t)
{
	XP_ZE_WITH_TURN;
	const struct known *pool = xp_index_find(&pools, *call->phEventPool, struct known);

	remember(&events, **call->pphEvent, pool ? pool->kind : ORDINARY);
}

static void remember_counter(ze_event_handle_t event,
			     const struct xp_ze_counter_description *description)
{
	XP_ZE_WITH_TURN;

	remember(&events, event, counter_kind(description->flags & XP_ZE_COUNTER_FLAGS_TIMESTAMPS));
}

XP_ZE_AFTER_SUCCESS(EventCounterBasedCreate, struct xp_ze_counter_create)
{
	if (*call->pdesc)
		remember_counter(**call->pphEvent, *call->pdesc);
}

/* The same call as an extension, which the program makes past the loader. */
static ze_result_t (*real_create_counter)(ze_context_handle_t context, ze_device_handle_t device,
					  const struct xp_ze_counter_description *description,
					  ze_event_handle_t *event);

static ze_result_t create_counter(ze_context_handle_t context, ze_device_handle_t device,
				  const struct xp_ze_counter_description *description,
				  ze_event_handle_t *event)
{
	XP_KEEP_ERRNO;
	ze_result_t result = real_create_counter(context, device, description, event);

	if (!result && description)
		remember_counter(*event, description);
	return result;
}

XP_ZE_AFTER_SUCCESS(DriverGetExtensionFunctionAddress,
		    ze_driver_get_extension_function_address_params_t)
{
	XP_ZE_WITH_TURN;
	void **function = *call->pppFunctionAddress;

	if (strcmp(*call->pname, "zexCounterBasedEventCreate2") != 0 || !*function)
		return;
	if (!real_create_counter)
		real_create_counter = *function;
	if (real_create_counter == *function)
		*function = create_counter;
}

XP_ZE_BEFORE(EventHostReset, ze_event_host_reset_params_t)
{
	XP_ZE_WITH_TURN;

	xp_ze_give_back(*call->phEvent);
	set_used(*call->phEvent, false);
}

#define SIGNALS(name, type, event)            \
	XP_ZE_BEFORE(name, type)              \
	{                                     \
		XP_ZE_WITH_TURN;              \
                                              \
		set_used(*call->event, true); \
	}

SIGNALS(EventHostSignal, ze_event_host_signal_params_t, phEvent)
SIGNALS(CommandListAppendSignalEvent, ze_command_list_append_signal_event_params_t, phEvent)
SIGNALS(CommandListAppendBarrier, ze_command_list_append_barrier_params_t, phSignalEvent)

XP_ZE_BEFORE(EventDestroy, ze_event_destroy_params_t)
{
	XP_ZE_WITH_TURN;

	xp_ze_give_back(*call->phEvent);
	forget(&events, *call->phEvent);
}

#define WAIT(name)                      \
	XP_ZE_AFTER_SUCCESS(name, void) \
	{                               \
		xp_launches_waited();   \
	}

WAIT(CommandListHostSynchronize)
WAIT(DeviceSynchronize)
WAIT(EventHostSynchronize)
WAIT(EventQueryStatus)
WAIT(FenceHostSynchronize)
WAIT(FenceQueryStatus)
