/* SPDX-License-Identifier: MIT */
#include "injector/agent/selection.h"

#include "common/index.h"
#include "common/selection.h"
#include "injector/agent/guest.h"

/* It outlives the kernel, because a program may build the same module for every launch. */
struct ordinal {
	struct xp_key key;
	uint64_t launches;
};

static struct xp_selection selection;
static struct xp_index ordinals;

static void welcome(struct xp_reader *settings)
{
	xp_record_get(settings, &selection, sizeof(selection));
	selection.period = MAX(selection.period, 1);
	selection.range_count = MIN(selection.range_count, XP_SELECTION_MAX_RANGES);
	xp_index_free_all(&ordinals);
}

bool xp_selection_take(struct xp_kernel *kernel)
{
	struct ordinal *ordinal;
	bool is_taken;

	xp_lock();
	ordinal = xp_index_get(&ordinals,
			       (uint64_t)kernel->module->number << 32 | kernel->place_in_plan,
			       sizeof(*ordinal));
	is_taken = ordinal && xp_selection_has(&selection, ++ordinal->launches) &&
		   !kernel->twin_failure && kernel->module->generation == xp_generation();
	xp_unlock();
	return is_taken;
}

struct xp_agent_feature xp_selection_feature = { .name = XP_SELECTION_FEATURE, .welcome = welcome };
XP_AGENT_FEATURE(xp_selection_feature);
