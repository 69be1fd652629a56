/* SPDX-License-Identifier: MIT */
/* Turns the device's timestamps, which wrap, into nanoseconds on the recording's clock. */
#pragma once

#include "common/clock.h"

struct xp_ticks {
	double tick_ns;
	uint64_t mask;
	/* Both clocks, at a moment shortly before the work was submitted. */
	uint64_t moment_ns, moment_ticks;
};

/* Leaves the results alone if the stamps cannot be of work between the moment and `now_ns`. */
static inline void xp_ticks_convert(const struct xp_ticks *ticks, uint64_t start, uint64_t end,
				    uint64_t now_ns, uint64_t *start_ns, uint64_t *end_ns)
{
	/* What an event without timestamps holds in their place: its state. */
	const uint64_t highest_state = 2;
	const double slack_ns = 20.0 * XP_MILLISECOND_NS;
	double delay_ns = (double)((start - ticks->moment_ticks) & ticks->mask) * ticks->tick_ns;
	double length_ns = (double)((end - start) & ticks->mask) * ticks->tick_ns;
	double passed_ns = (double)(now_ns - ticks->moment_ns);

	/* The last term allows for a device clock that runs a little fast. */
	if ((start <= highest_state && end <= highest_state) ||
	    delay_ns + length_ns > passed_ns + slack_ns + passed_ns / 100)
		return;
	*start_ns = ticks->moment_ns + (uint64_t)delay_ns;
	*end_ns = *start_ns + (uint64_t)length_ns;
}
