/* SPDX-License-Identifier: MIT */
/* Between an instruction's regions and the packed values that operations work on. */
#include "vgpu/eu/arithmetic.h"
#include "vgpu/eu/translate.h"

#define CHUNK_LANES 8
#define MME_FIRST_ACC 8
#define IRREGULAR (-1)

int xp_eu_place(const struct xp_platform *platform, const struct xp_operand *operand)
{
	static const int specials[XP_FILE_COUNT] = {
		[XP_FILE_ADDRESS] = XP_SPACE_ADDRESS, [XP_FILE_SCALAR] = XP_SPACE_SCALAR,
		[XP_FILE_STATE] = XP_EU_SPACE_STATE,  [XP_FILE_CONTROL] = XP_EU_SPACE_CONTROL,
		[XP_FILE_CE] = XP_EU_SPACE_ENABLE,    [XP_FILE_TIME] = XP_EU_SPACE_TIME,
		[XP_FILE_IP] = XP_EU_SPACE_IP,	      [XP_FILE_MSG] = XP_EU_SPACE_MESSAGE,
	};
	unsigned int reg = operand->reg, offset = operand->offset_bytes;

	if (operand->file == XP_FILE_GRF)
		return XP_SPACE_GRF + reg * platform->grf_bytes + offset;
	if (operand->file == XP_FILE_ACC || operand->file == XP_FILE_MME)
		return XP_SPACE_ACC +
		       (reg + (operand->file == XP_FILE_MME) * MME_FIRST_ACC) *
			       platform->grf_bytes +
		       offset;
	if (operand->file == XP_FILE_FLAG)
		return XP_SPACE_FLAG + reg * sizeof(uint32_t) + offset;
	return specials[operand->file] && !reg ? specials[operand->file] + (int)offset : -1;
}

struct xp_eu_value xp_eu_add_operation(struct xp_eu_builder *b, enum xp_eu_operation_id operation,
				       uint32_t parameter, enum xp_type type,
				       const struct xp_eu_value sources[3])
{
	const struct xp_eu_operation_forms *forms = &b->kernel->level->operations[operation];
	struct xp_eu_step *step = xp_eu_add_step(b, forms->many_lanes);
	bool varies = operation == XP_EU_SELECT_32 || operation == XP_EU_SELECT_64;

	for (unsigned int i = 0; i < 3; i++) {
		step->src[i] = sources[i].source;
		b->open_sources[i] = sources[i];
		varies |= sources[i].source.kind == XP_EU_VECTOR;
	}
	varies &= step->lanes > 1;
	if (!varies)
		step->run = forms->one_lane;
	step->parameter = parameter;
	step->mask = XP_EU_MASK_ALL;
	step->mask_shift = 0;
	step->lane_bits = xp_eu_low_bits(roundup(step->lanes, CHUNK_LANES));
	b->open_operation = operation;
	return (struct xp_eu_value){
		{ .at = step->dst, .kind = varies ? XP_EU_VECTOR : XP_EU_SCALAR }, type
	};
}

struct xp_eu_value xp_eu_copy_value(struct xp_eu_builder *b, struct xp_eu_value value)
{
	return xp_eu_emit(b, XP_EU_MOVE_8 + __builtin_ctz(xp_type_bytes(value.type)), value.type,
			  value);
}

/* Whether writing one chunk to `at` would change what the last step reads for a later one. */
static bool would_overtake(const struct xp_eu_builder *b, uint32_t at, unsigned int size)
{
	unsigned int lanes = b->inst->exec_size;

	for (unsigned int i = 0; i < 3 && lanes > CHUNK_LANES; i++) {
		const struct xp_eu_source *source = &b->open_sources[i].source;
		unsigned int source_size = xp_type_bytes(b->open_sources[i].type);

		if (source->kind == XP_EU_VECTOR && (source->at != at || source_size != size) &&
		    source->at < at + lanes * size && at < source->at + lanes * source_size)
			return true;
	}
	return false;
}

void xp_eu_write_at(struct xp_eu_builder *b, uint32_t at, struct xp_eu_value value)
{
	if (!b->open_operation || value.source.at != b->steps[b->count - 1].dst)
		value = xp_eu_copy_value(b, value);
	if (would_overtake(b, at, xp_type_bytes(value.type)))
		xp_eu_copy_value(b, value);

	const struct xp_eu_operation_forms *forms =
		&b->kernel->level->operations[b->open_operation];
	struct xp_eu_step last = b->steps[--b->count];
	struct xp_eu_step *step =
		xp_eu_add_step(b, last.lanes > 1 ? forms->many_lanes : forms->one_lane);

	memcpy(step->src, last.src, sizeof(last.src));
	step->parameter = last.parameter;
	step->dst = at;
}

int xp_eu_stride(const struct xp_operand *operand, unsigned int lanes)
{
	if (operand->kind == XP_OPERAND_INDIRECT)
		return IRREGULAR;
	if (lanes == 1)
		return 0;
	if (operand->width == 1)
		return operand->vstride;
	return operand->width >= lanes || operand->vstride == operand->width * operand->hstride
		       ? operand->hstride
		       : IRREGULAR;
}

/* Where a lane's element is, or -1 if an address register points past the last GRF. */
static int element_at(const struct xp_eu_thread *thread, const struct xp_eu_step *step,
		      unsigned int lane, unsigned int size)
{
	const struct xp_operand *operand = step->data;
	unsigned int row = lane >> __builtin_ctz(operand->width),
		     column = lane & (operand->width - 1);
	unsigned int offset =
		((operand->per_row ? 0 : row * operand->vstride) + column * operand->hstride) *
		size;
	uint16_t address;

	if (operand->kind == XP_OPERAND_REGISTER)
		return step->src[1].at + offset;
	memcpy(&address,
	       thread->bytes + XP_SPACE_ADDRESS +
		       (operand->address_subreg + (operand->per_row ? row : 0)) * sizeof(address),
	       sizeof(address));
	address += operand->address_offset + offset;
	return address + size <= step->src[1].at ? address : -1;
}

/*
 * In these two the parameter is the size of an element, and src[1].at is the operand's place or,
 * if it is indirect, the end of the GRFs. A shuffle may read with any index, so that gives poison.
 */
static void run_gather(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	unsigned int size = step->parameter;

	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		uint8_t *element = thread->bytes + step->dst + lane * size;
		int at = element_at(thread, step, lane, size);

		if (at < 0)
			memset(element, XP_EU_POISON, size);
		else
			xp_eu_copy(element, thread->bytes + at, size);
	}
}

static void run_scatter(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	unsigned int size = step->parameter, advance = step->src[0].kind == XP_EU_VECTOR ? size : 0;

	xp_eu_for_each_lane(lane, xp_eu_enabled(thread, step)) {
		int at = element_at(thread, step, lane, size);

		if (at < 0)
			xp_eu_fault(thread, step->inst, "a0 points past the last register");
		xp_eu_copy(thread->bytes + at, thread->bytes + step->src[0].at + lane * advance,
			   size);
	}
}

static struct xp_eu_step *add_region_step(struct xp_eu_builder *b, xp_eu_step_function *run,
					  const struct xp_operand *operand)
{
	struct xp_eu_step *step = xp_eu_add_step(b, run);

	step->data = operand;
	step->parameter = xp_type_bytes(operand->type);
	step->src[1].at = operand->kind == XP_OPERAND_INDIRECT
				  ? b->kernel->grf_count * b->platform->grf_bytes
				  : (uint32_t)xp_eu_place(b->platform, operand);
	return step;
}

/*
 * Eight nibbles as words, or four floats of eight bits. The words lie across 16 bytes, and a
 * channel gets the one at its own place in the destination: every other one, if that holds four
 * dwords.
 */
static void run_unpack(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	const struct xp_operand *operand = step->data, *dst = &step->inst->dst;
	unsigned int stride = dst->vstride * xp_type_bytes(dst->type) / sizeof(uint16_t);

	if (!stride || stride * step->inst->exec_size > 8)
		stride = 1;
	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		uint32_t byte = operand->immediate >> lane % 4 * 8 & 0xff;
		uint16_t nibble = operand->immediate >> lane * stride % 8 * 4 & 0xf;

		if (operand->type == XP_TYPE_V)
			nibble = (nibble ^ 8) - 8;
		if (operand->type == XP_TYPE_VF)
			xp_eu_put32(
				thread->bytes + step->dst + lane * sizeof(float),
				byte >> 7 << 31 |
					(byte & 0x7f ? ((byte & 0x7f) << 19) + (124 << 23) : 0));
		else
			memcpy(thread->bytes + step->dst + lane * sizeof(nibble), &nibble,
			       sizeof(nibble));
	}
}

static struct xp_eu_value read_immediate(struct xp_eu_builder *b, const struct xp_operand *operand)
{
	static const enum xp_type unpacked[XP_TYPE_COUNT] = {
		[XP_TYPE_V] = XP_TYPE_W, [XP_TYPE_UV] = XP_TYPE_UW, [XP_TYPE_VF] = XP_TYPE_F
	};

	if (!unpacked[operand->type])
		return xp_eu_constant(operand->type, operand->immediate);

	struct xp_eu_step *step = xp_eu_add_step(b, run_unpack);

	step->data = operand;
	return xp_eu_vector(unpacked[operand->type], step->dst);
}

/* Lanes that were never dispatched read as enabled in ce0, so code must mask it with sr0.2. */
static void run_refresh(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	uint64_t cycles = thread->cycles + step->src[0].constant;

	xp_eu_put32(thread->bytes + XP_EU_SPACE_ENABLE,
		    (thread->masks[XP_EU_MASK_ACTIVE] | ~thread->dispatch_mask) >>
			    step->inst->first_channel);
	xp_eu_put32(thread->bytes + XP_EU_SPACE_IP, step->parameter);
	memcpy(thread->bytes + XP_EU_SPACE_TIME, &cycles, sizeof(cycles));
}

struct xp_eu_value xp_eu_read(struct xp_eu_builder *b, const struct xp_operand *operand)
{
	if (operand->kind == XP_OPERAND_IMMEDIATE)
		return read_immediate(b, operand);
	if (xp_eu_is_null(operand))
		return xp_eu_constant(operand->type, 0);
	if (operand->file == XP_FILE_CE || operand->file == XP_FILE_TIME ||
	    operand->file == XP_FILE_IP) {
		struct xp_eu_step *step = xp_eu_add_step(b, run_refresh);

		step->parameter = b->ip;
		step->src[0].constant = b->block->cycles;
	}

	int stride = xp_eu_stride(operand, b->inst->exec_size);
	unsigned int size = xp_type_bytes(operand->type), wide = stride * size;

	if (stride == IRREGULAR || wide > sizeof(uint64_t))
		return xp_eu_vector(operand->type, add_region_step(b, run_gather, operand)->dst);

	uint32_t at = xp_eu_place(b->platform, operand);

	if (stride <= 1)
		return (struct xp_eu_value){
			{ .at = at, .kind = stride ? XP_EU_VECTOR : XP_EU_SCALAR }, operand->type
		};
	return xp_eu_emit_with(b, xp_eu_take_operation(size, wide), at % wide * 8, operand->type,
			       xp_eu_vector(xp_eu_integer_type(wide, false), rounddown(at, wide)));
}

static void run_control(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	(void)step;
	xp_eu_apply_control(thread);
}

void xp_eu_write(struct xp_eu_builder *b, const struct xp_operand *operand,
		 struct xp_eu_value value)
{
	int stride = xp_eu_stride(operand, b->inst->exec_size);
	unsigned int size = xp_type_bytes(operand->type), wide = stride * size;

	if (xp_eu_is_null(operand))
		return;
	if (stride == IRREGULAR || wide > sizeof(uint64_t)) {
		struct xp_eu_source copy = xp_eu_copy_value(b, value).source;

		add_region_step(b, run_scatter, operand)->src[0] = copy;
		return;
	}

	uint32_t at = xp_eu_place(b->platform, operand);

	if (stride > 1) {
		struct xp_eu_value around =
			xp_eu_vector(xp_eu_integer_type(wide, false), rounddown(at, wide));

		value = xp_eu_emit_with(b, xp_eu_take_operation(size, wide) + XP_EU_TAKE_TO_PUT,
					at % wide * 8, around.type, around, value);
		at = around.source.at;
	}
	xp_eu_write_at(b, at, value);
	if (operand->file == XP_FILE_CONTROL) {
		xp_eu_add_step(b, run_control);
		b->ends_block = true;
	}
}
