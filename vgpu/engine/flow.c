/* SPDX-License-Identifier: MIT */
/* Commands that decide what runs next, and when: jumps, predication and semaphores. */
#include "vgpu/clock.h"
#include "vgpu/engine/commands.h"

enum predicate_mode {
	NOOP_NEVER,
	NOOP_ON_RESULT_2_CLEAR,
	NOOP_ON_RESULT_2_SET,
	NOOP_ON_RESULT_CLEAR,
	NOOP_ON_RESULT_SET,
	NOOP_ALWAYS = 15,
};

static void pause_since(uint64_t start_ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)xp_poll_pause_ns(start_ns) }, NULL);
}

static int set_predicate(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint32_t mode = xp_bits(dw[0], 3, 0);
	uint32_t source = mode <= NOOP_ON_RESULT_2_SET ? XP_REGISTER_PREDICATE_RESULT_2
						       : XP_REGISTER_PREDICATE_RESULT;
	bool result = xp_bit(xp_register_read(streamer, source), 0);
	bool on_set = mode == NOOP_ON_RESULT_2_SET || mode == NOOP_ON_RESULT_SET;

	streamer->skipping = mode == NOOP_ALWAYS || (mode != NOOP_NEVER && result == on_set);
	return 0;
}

static int batch_start(struct xp_streamer *streamer, const uint32_t *dw)
{
	bool second_level = xp_bit(dw[0], 22), indirect = xp_bit(dw[0], 18);

	if (indirect && streamer->hurry)
		return -EAGAIN;
	/* Only the runtime's scheduler jumps like this, in a loop that polls for work. */
	if (indirect)
		pause_since(streamer->idle_since_ns);

	/* Inside a second-level batch, every jump stays at that level. */
	if (second_level && !streamer->return_address)
		streamer->return_address = streamer->next;
	streamer->next = indirect ? xp_gpr_read(streamer, 0) & XP_VM_MASK & ~UINT64_C(3)
				  : xp_address(&dw[1], 2);
	xp_streamer_refetch(streamer);
	return 0;
}

static int batch_end(struct xp_streamer *streamer, const uint32_t *dw)
{
	(void)dw;
	streamer->ended = !streamer->return_address;
	streamer->next = streamer->return_address;
	streamer->return_address = 0;
	xp_streamer_refetch(streamer);
	return 0;
}

static int poll_semaphore(struct xp_streamer *streamer, const uint32_t *dw, bool *passed)
{
	/* For each comparison, whether it passes when the semaphore is less, equal and greater. */
	static const bool passes[][3] = {
		{ 0, 0, 1 }, { 0, 1, 1 }, { 1, 0, 0 }, { 1, 1, 0 }, { 0, 1, 0 }, { 1, 0, 1 },
	};
	uint32_t comparison = xp_bits(dw[0], 14, 12), value = 0;
	uint32_t wanted = xp_bit(dw[0], 17) ? (uint32_t)xp_gpr_read(streamer, 0) : dw[1];
	int err = 0;

	if (comparison >= XP_COUNT_OF(passes))
		return xp_fail(&streamer->error, EINVAL, "unknown comparison %u", comparison);
	if (xp_bit(dw[0], 16))
		value = xp_register_read(streamer, dw[2]);
	else
		err = xp_streamer_read(streamer, xp_address(&dw[2], 2), &value, sizeof(value));
	*passed = passes[comparison][(value >= wanted) + (value > wanted)];
	return err;
}

/* The client signals with a plain store, so this polls, less often the longer it has waited. */
static int semaphore_wait(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint64_t start_ns = xp_clock_ns();

	xp_streamer_refetch(streamer);
	while (!streamer->cancel) {
		bool passed;
		int err = poll_semaphore(streamer, dw, &passed);

		streamer->idle_since_ns = xp_clock_ns();
		if (err || passed)
			return err;
		if (streamer->hurry)
			return -EAGAIN;
		pause_since(start_ns);
	}
	return -ECANCELED;
}

/* The runtime brackets commands that change later commands with this, to stop the prefetch. */
static int arbitration_check(struct xp_streamer *streamer, const uint32_t *dw)
{
	(void)dw;
	xp_streamer_refetch(streamer);
	return 0;
}

const struct xp_gpu_command xp_flow_commands[] = {
	{ "MI_NOOP", XP_MI(0x00), 1, NULL },
	{ "MI_SET_PREDICATE", XP_MI_SET_PREDICATE, 1, set_predicate },
	{ "MI_USER_INTERRUPT", XP_MI(0x02), 1, NULL },
	{ "MI_ARB_CHECK", XP_MI(0x05), 1, arbitration_check },
	{ "MI_ARB_ON_OFF", XP_MI(0x08), 1, NULL },
	{ "MI_BATCH_BUFFER_END", XP_MI(0x0a), 1, batch_end },
	{ "MI_SEMAPHORE_WAIT", XP_MI(0x1c), 4, semaphore_wait },
	{ "MI_BATCH_BUFFER_START", XP_MI(0x31), 3, batch_start },
	{ 0 },
};
