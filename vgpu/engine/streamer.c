/* SPDX-License-Identifier: MIT */
/* Fetches commands and looks them up. One that is unknown hangs the context. */
#include "vgpu/engine/streamer.h"

#include <inttypes.h>

#include "vgpu/clock.h"
#include "vgpu/engine/commands.h"

#define MAX_HURRIED_STEPS 200

enum command_type {
	TYPE_MI = 0,
	TYPE_BLITTER = 2,
};

static const struct xp_gpu_command *const tables[] = {
	xp_flow_commands,   xp_memory_commands,	  xp_state_commands,
	xp_walker_commands, xp_register_commands, xp_blitter_commands,
};

static int check_access(struct xp_streamer *streamer, int err, const char *verb, uint64_t address,
			size_t size)
{
	if (err)
		xp_error_set(&streamer->error,
			     "cannot %s %zu bytes at 0x%" PRIx64 ": not mapped for that", verb,
			     size, address & XP_VM_MASK);
	return err;
}

int xp_streamer_read(struct xp_streamer *streamer, uint64_t address, void *bytes, size_t size)
{
	return check_access(streamer, xp_vm_read(streamer->vm, address, bytes, size), "read",
			    address, size);
}

int xp_streamer_write(struct xp_streamer *streamer, uint64_t address, const void *bytes,
		      size_t size)
{
	if (address < streamer->next + sizeof(streamer->prefetch.dwords) &&
	    address + size > streamer->next)
		xp_streamer_refetch(streamer);
	return check_access(streamer, xp_vm_write(streamer->vm, address, bytes, size), "write",
			    address, size);
}

/* A batch in userptr memory costs a system call to read, so this reads ahead, within the page. */
static int fetch(struct xp_streamer *streamer, size_t count, const uint32_t **out)
{
	__auto_type prefetch = &streamer->prefetch;
	uint64_t at = streamer->next;

	if (at < prefetch->address || (at - prefetch->address) / 4 + count > prefetch->count) {
		size_t in_page = (XP_PAGE_BYTES - at % XP_PAGE_BYTES) / 4;
		size_t wanted = MAX(count, MIN(in_page, XP_PREFETCH_DWORDS));
		int err = xp_streamer_read(streamer, at, prefetch->dwords, 4 * wanted);

		if (err)
			return err;
		prefetch->address = at;
		prefetch->count = wanted;
	}
	*out = &prefetch->dwords[(at - prefetch->address) / 4];
	return 0;
}

static uint32_t opcode_of(uint32_t header)
{
	uint32_t type = xp_bits(header, 31, 29);
	unsigned int low_bits = type == TYPE_MI ? 23 : type == TYPE_BLITTER ? 22 : 16;

	return header >> low_bits << low_bits;
}

static const struct xp_gpu_command *look_up(uint32_t opcode)
{
	for (size_t i = 0; i < XP_COUNT_OF(tables); i++)
		for (const struct xp_gpu_command *command = tables[i]; command->name; command++)
			if (command->opcode == opcode)
				return command;
	return NULL;
}

static int run_command(struct xp_streamer *streamer, const struct xp_gpu_command *command,
		       uint32_t header)
{
	size_t count = command->min_dwords == 1 ? 1 : xp_length(&header);
	const uint32_t *dw;
	int err;

	if (count < command->min_dwords)
		return xp_fail(&streamer->error, EINVAL, "it has %zu dwords and needs %u", count,
			       command->min_dwords);
	err = fetch(streamer, count, &dw);
	if (err)
		return err;
	streamer->next += 4 * count;
	if (!command->run || (command->opcode != XP_MI_SET_PREDICATE && streamer->skipping))
		return 0;
	err = command->run(streamer, dw);
	if (xp_bits(header, 31, 29) != TYPE_MI)
		streamer->idle_since_ns = xp_clock_ns();
	return err;
}

static int step(struct xp_streamer *streamer)
{
	const struct xp_gpu_command *command;
	uint64_t address = streamer->next;
	const uint32_t *header;
	int err = fetch(streamer, 1, &header);

	if (err) {
		xp_error_prefix(&streamer->error, "fetching commands");
		return err;
	}
	command = look_up(opcode_of(*header));
	if (!command)
		return xp_fail(&streamer->error, EINVAL, "unknown command 0x%08x at 0x%" PRIx64,
			       *header, address);
	err = run_command(streamer, command, *header);
	if (err == -EAGAIN && streamer->hurry)
		streamer->next = address;
	else if (err)
		xp_error_prefix(&streamer->error, "%s", command->name);
	return err;
}

void xp_streamer_start(struct xp_streamer *streamer, struct xp_vm *vm, uint64_t address)
{
	streamer->vm = vm;
	streamer->next = address & XP_VM_MASK & ~UINT64_C(3);
	streamer->return_address = 0;
	streamer->ended = false;
}

int xp_streamer_run(struct xp_streamer *streamer, bool hurry)
{
	int err = 0;

	streamer->hurry = hurry;
	xp_streamer_refetch(streamer);
	for (size_t steps = 0; !err && !streamer->ended && !streamer->cancel; steps++)
		err = hurry && steps == MAX_HURRIED_STEPS ? -EAGAIN : step(streamer);
	return streamer->cancel ? -ECANCELED : err;
}
