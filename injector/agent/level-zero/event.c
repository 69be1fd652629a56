/* SPDX-License-Identifier: MIT */
/* Makes the program's events fit to borrow, gives them back in time, and notices its waits. */
#include "injector/agent/level-zero/list.h"

/* ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP, from version 1.6 of the specification. */
#define POOL_FLAG_MAPPED_TIMESTAMP (1u << 3)

XP_ZE_BEFORE(EventPoolCreate, ze_event_pool_create_params_t)
{
	static _Thread_local ze_event_pool_desc_t description;

	if (!*call->pdesc)
		return;
	description = **call->pdesc;
	description.flags |= ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
	/* Neither of these flags may be combined with timestamps. */
	if (xp_session_wants(XP_AGENT_TIME) &&
	    !(description.flags & (ZE_EVENT_POOL_FLAG_IPC | POOL_FLAG_MAPPED_TIMESTAMP)))
		description.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
	*call->pdesc = &description;
}

XP_ZE_BEFORE(EventHostReset, ze_event_host_reset_params_t)
{
	XP_ZE_WITH_TURN;

	xp_ze_give_back(*call->phEvent);
}

XP_ZE_BEFORE(EventDestroy, ze_event_destroy_params_t)
{
	XP_ZE_WITH_TURN;

	xp_ze_give_back(*call->phEvent);
}

#define WAIT(name)                      \
	XP_ZE_AFTER_SUCCESS(name, void) \
	{                               \
		xp_launches_waited();   \
	}

WAIT(CommandListHostSynchronize)
WAIT(CommandQueueSynchronize)
WAIT(DeviceSynchronize)
WAIT(EventHostSynchronize)
WAIT(EventQueryStatus)
WAIT(FenceHostSynchronize)
WAIT(FenceQueryStatus)
