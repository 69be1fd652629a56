/* SPDX-License-Identifier: MIT */
/* Works out a message's addresses, and moves its data at once if they all lie in one window. */
#include "vgpu/eu/access.h"

#include "vgpu/eu/operations.h"

#define HEADER_SCRATCH_AT 20
#define INLINE static inline __attribute__((always_inline))

/* The offsets of a surface from `start` on that lie end to end in the host's memory. */
struct stretch {
	uint64_t start, size;
	uint8_t *bytes;
};

static struct xp_eu_surface find_surface(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	const struct xp_eu_send *send = step->data;
	const struct xp_message *message = &send->message;
	uint32_t name = message->surface;

	if (message->model == XP_ADDRESS_FLAT)
		return (struct xp_eu_surface){ 0, UINT64_MAX, XP_EU_GLOBAL };
	if (message->model == XP_ADDRESS_GENERAL || message->model == XP_ADDRESS_SCRATCH)
		name = message->has_header
			       ? xp_eu_get32(thread->bytes + send->header + HEADER_SCRATCH_AT)
			       : 0;
	else if (message->surface_in_a0)
		name = xp_message_surface(
			thread->worker->launch->platform, step->inst, message->model,
			xp_eu_get32(thread->bytes + XP_SPACE_ADDRESS + step->inst->send.ex_desc));
	return xp_eu_surface_find(thread, step->inst, message->model, name);
}

static void find_offsets(struct xp_eu_request *request, unsigned int count)
{
	const struct xp_message *message = &request->send->message;
	const void *restrict from = request->thread->bytes + request->send->addresses;
	uint64_t *restrict offsets = request->offsets;
	int32_t offset = message->offset;
	unsigned int shift = message->address_shift;
	uint32_t mask = message->model == XP_ADDRESS_LOCAL ? XP_LOCAL_ADDRESS_MASK : UINT32_MAX;

	if (message->address_bytes == 8)
		for (unsigned int i = 0; i < count; i++)
			offsets[i] = (((const uint64_t *)from)[i] + offset) & XP_EU_ADDRESS_MASK;
	else if (message->address_bytes == 4)
		for (unsigned int i = 0; i < count; i++)
			offsets[i] = ((((const uint32_t *)from)[i] << shift) + offset) & mask;
	else
		for (unsigned int i = 0; i < count; i++)
			offsets[i] =
				(uint32_t)((message->address_bytes ? ((const uint16_t *)from)[i]
								   : 0) +
					   offset);
}

static struct stretch find_stretch(const struct xp_eu_request *request, uint64_t offset)
{
	const struct xp_eu_surface *surface = &request->surface;
	enum xp_eu_access access =
		request->send->message.kind == XP_MESSAGE_LOAD ? XP_EU_READ : XP_EU_WRITE;
	const struct xp_eu_window *window;

	if (surface->space == XP_EU_LOCAL)
		return (struct stretch){ 0, surface->size, request->thread->worker->local_memory };
	window = offset < surface->size
			 ? xp_eu_window_at(request->thread, surface->base + offset, access)
			 : NULL;
	if (!window)
		return (struct stretch){ 0 };

	uint64_t start = MAX(window->address, surface->base) - surface->base;
	uint64_t end = MIN(window->address + window->size - surface->base, surface->size);

	return (struct stretch){ start, end - start,
				 window->bytes + (surface->base + start - window->address) };
}

static bool holds_all(const struct xp_eu_request *request, const struct stretch *stretch,
		      unsigned int count)
{
	uint64_t last = stretch->size - request->send->reach_bytes, outside = 0;

	if (stretch->size < request->send->reach_bytes)
		return false;
	/* Offsets have 48 bits, so a difference's sign says which is larger. */
	if (request->lanes == xp_eu_low_bits(count))
		for (unsigned int i = 0; i < count; i++)
			outside |= (request->offsets[i] - stretch->start) |
				   (stretch->start + last - request->offsets[i]);
	else
		xp_eu_for_each_lane(i, request->lanes)
			outside |= (request->offsets[i] - stretch->start) |
				   (stretch->start + last - request->offsets[i]);
	return !(outside >> 63);
}

static bool is_contiguous(const struct xp_eu_request *request, unsigned int count)
{
	const struct xp_message *message = &request->send->message;
	uint64_t differs = 0, expected = request->offsets[0], size = message->memory_bytes;

	if (request->lanes != xp_eu_low_bits(count) || message->vector != 1 ||
	    request->send->reach_bytes != message->register_bytes)
		return false;
	for (unsigned int i = 0; i < count; i++, expected += size)
		differs |= request->offsets[i] ^ expected;
	return !differs;
}

INLINE void move_lanes(const struct xp_eu_request *request, const struct stretch *stretch,
		       bool is_load, size_t memory_bytes, size_t register_bytes)
{
	const struct xp_eu_send *send = request->send;
	uint8_t *registers = request->thread->bytes + (is_load ? send->dst : send->data);
	uint64_t start = stretch->start;

	for (unsigned int k = 0; k < send->message.vector;
	     k++, registers += send->message.component_bytes) {
		uint8_t *memory = stretch->bytes + send->element_offsets[k];

		xp_eu_for_each_lane(lane, request->lanes) {
			uint8_t *element = memory + (request->offsets[lane] - start);
			uint64_t value = 0;

			memcpy(&value, is_load ? element : registers + lane * register_bytes,
			       memory_bytes);
			memcpy(is_load ? registers + lane * register_bytes : element, &value,
			       is_load ? register_bytes : memory_bytes);
		}
	}
}

INLINE bool move(const struct xp_eu_request *request, const struct stretch *stretch,
		 unsigned int count, bool is_load)
{
	const struct xp_eu_send *send = request->send;
	const struct xp_message *message = &send->message;

	if (message->transposed || is_contiguous(request, count)) {
		uint8_t *memory = stretch->bytes + (request->offsets[0] - stretch->start);

		memcpy(is_load ? request->thread->bytes + send->dst : memory,
		       is_load ? memory : request->thread->bytes + send->data,
		       count * send->reach_bytes);
	} else if (message->memory_bytes == 4) {
		move_lanes(request, stretch, is_load, 4, 4);
	} else if (message->memory_bytes == 8) {
		move_lanes(request, stretch, is_load, 8, 8);
	} else if (message->register_bytes != 4) {
		return false;
	} else if (message->memory_bytes == 2) {
		move_lanes(request, stretch, is_load, 2, 4);
	} else {
		move_lanes(request, stretch, is_load, 1, 4);
	}
	return true;
}

static bool access_quickly(struct xp_eu_request *request, unsigned int count)
{
	const struct xp_message *message = &request->send->message;

	if (message->kind == XP_MESSAGE_ATOMIC || request->thread->worker->options->log_access)
		return false;
	if (message->transposed && request->lanes != xp_eu_low_bits(request->inst->exec_size))
		return false;

	uint32_t lanes = request->lanes;
	struct stretch stretch = find_stretch(request, request->offsets[__builtin_ctz(lanes)]);

	request->lanes &= xp_eu_low_bits(count);
	if (stretch.bytes && holds_all(request, &stretch, count) &&
	    (message->kind == XP_MESSAGE_LOAD ? move(request, &stretch, count, true)
					      : move(request, &stretch, count, false)))
		return true;
	request->lanes = lanes;
	return false;
}

void XP_EU_AT_LEVEL(xp_eu_access)(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	const struct xp_eu_send *send = step->data;
	unsigned int count = send->message.transposed ? 1 : MAX(step->lanes, 1);
	struct xp_eu_request request;

	request.lanes = xp_eu_enabled(thread, step);
	if (!request.lanes)
		return;
	request.thread = thread;
	request.inst = step->inst;
	request.send = send;
	request.surface = find_surface(thread, step);
	find_offsets(&request, count);
	if (!access_quickly(&request, count))
		xp_eu_access_slowly(&request);
}
