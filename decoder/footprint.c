/* SPDX-License-Identifier: MIT */
/* Not tracked: the state, control, time and other registers, which hold no program's values. */
#include "decoder/footprint.h"

#include <assert.h>

#include "common/util.h"

#define MME_FIRST_ACC 8

static void add_span(struct xp_accesses *accesses, unsigned int start, unsigned int size,
		     unsigned int stride, unsigned int count)
{
	struct xp_span span = { start, size, stride, count };

	if (stride == size)
		span = (struct xp_span){ start, size * count, 0, 1 };
	else if (!stride)
		span.count = 1;
	if (!size || !count || start + (span.count - 1) * span.stride + span.size > XP_SPACE_BYTES)
		return;
	assert(accesses->count < XP_MAX_SPANS);
	accesses->spans[accesses->count++] = span;
}

static void add_bytes(struct xp_accesses *accesses, unsigned int start, unsigned int size)
{
	add_span(accesses, start, size, 0, 1);
}

/* Where a direct operand starts, or -1 if its file is not tracked. */
static int operand_start(const struct xp_platform *platform, const struct xp_operand *operand)
{
	unsigned int reg = operand->reg, offset = operand->offset_bytes;

	if (operand->kind != XP_OPERAND_REGISTER)
		return -1;
	switch (operand->file) {
	case XP_FILE_GRF:
		return XP_SPACE_GRF + reg * platform->grf_bytes + offset;
	case XP_FILE_ACC:
		return XP_SPACE_ACC + reg * platform->grf_bytes + offset;
	case XP_FILE_MME:
		return XP_SPACE_ACC + (MME_FIRST_ACC + reg) * platform->grf_bytes + offset;
	case XP_FILE_FLAG:
		return XP_SPACE_FLAG + reg * sizeof(uint32_t) + offset;
	case XP_FILE_ADDRESS:
		return XP_SPACE_ADDRESS + offset;
	case XP_FILE_SCALAR:
		return XP_SPACE_SCALAR + offset;
	default:
		return -1;
	}
}

static void add_region(struct xp_accesses *accesses, int start, const struct xp_operand *operand,
		       unsigned int channels)
{
	unsigned int size = xp_type_bytes(operand->type);
	unsigned int width = MIN(operand->width, channels), rows = howmany(channels, width);
	unsigned int vstride = operand->vstride * size, hstride = operand->hstride * size;

	if (rows == 1 || vstride == width * hstride)
		add_span(accesses, start, size, hstride, channels);
	else if (width == 1 || !hstride)
		add_span(accesses, start, size, vstride, rows);
	else if (rows < width)
		for (unsigned int row = 0; row < rows; row++)
			add_span(accesses, start + row * vstride, size, hstride, width);
	else
		for (unsigned int column = 0; column < width; column++)
			add_span(accesses, start + column * hstride, size, vstride, rows);
}

static void add_operand(const struct xp_platform *platform, const struct xp_inst *inst,
			const struct xp_operand *operand, struct xp_accesses *accesses,
			struct xp_footprint *out)
{
	int start = operand_start(platform, operand);

	if (start >= 0)
		add_region(accesses, start, operand, inst->exec_size);
	if (start >= 0 && operand->mme != XP_NO_MME)
		add_bytes(accesses,
			  XP_SPACE_ACC + (MME_FIRST_ACC + operand->mme) * platform->grf_bytes,
			  platform->grf_bytes);
	if (operand->kind == XP_OPERAND_INDIRECT) {
		unsigned int addresses =
			operand->per_row ? howmany(inst->exec_size, operand->width) : 1;

		add_bytes(&out->reads,
			  XP_SPACE_ADDRESS + operand->address_subreg * sizeof(uint16_t),
			  addresses * sizeof(uint16_t));
		accesses->any_grf = true;
	}
}

/* An operand without a region: `size` bytes, or an unknown number if that is negative. */
static void add_block(const struct xp_platform *platform, const struct xp_operand *operand,
		      int size, struct xp_accesses *accesses)
{
	int start = operand_start(platform, operand);

	if (start >= 0 && size >= 0)
		add_bytes(accesses, start, size);
	else if (start >= 0 || operand->kind == XP_OPERAND_INDIRECT)
		accesses->any_grf = true;
}

static void add_send(const struct xp_platform *platform, const struct xp_inst *inst,
		     struct xp_footprint *out)
{
	const struct xp_send *send = &inst->send;
	int grf_bytes = platform->grf_bytes;

	add_block(platform, &inst->dst, send->dst_length * grf_bytes, &out->writes);
	add_block(platform, &inst->src[0], send->src0_length * grf_bytes, &out->reads);
	add_block(platform, &inst->src[1], send->src1_length * grf_bytes, &out->reads);
	if (inst->src[0].kind == XP_OPERAND_INDIRECT)
		add_bytes(&out->reads, XP_SPACE_SCALAR + inst->src[0].address_subreg,
			  MAX(send->src0_length, 0));
	if (send->desc_in_a0)
		add_bytes(&out->reads, XP_SPACE_ADDRESS + send->desc, sizeof(uint32_t));
	if (send->ex_desc_in_a0)
		add_bytes(&out->reads, XP_SPACE_ADDRESS + send->ex_desc, sizeof(uint32_t));
}

/* Each channel multiplies `depth` dwords of src1, the matrix B, with a row of src2, the matrix A.
 */
static void add_dpas(const struct xp_platform *platform, const struct xp_inst *inst,
		     struct xp_footprint *out)
{
	unsigned int b_bits = xp_type_bits(inst->src[1].type),
		     a_bits = xp_type_bits(inst->src[2].type);
	unsigned int products = inst->dpas.depth * MIN(32 / MAX(a_bits, b_bits), 8);
	unsigned int results = inst->dpas.repeat * inst->exec_size;
	unsigned int a_bytes = inst->dpas.repeat * products * a_bits / 8;

	/* Fused threads each hold half of A. */
	if (inst->op == XP_OP_DPASW)
		a_bytes = howmany(howmany(a_bytes, platform->grf_bytes), 2) * platform->grf_bytes;
	add_block(platform, &inst->dst, results * xp_type_bytes(inst->dst.type), &out->writes);
	add_block(platform, &inst->src[0], results * xp_type_bytes(inst->src[0].type), &out->reads);
	add_block(platform, &inst->src[1], inst->exec_size * products * b_bits / 8, &out->reads);
	add_block(platform, &inst->src[2], a_bytes, &out->reads);
}

/* A call saves the return address and the lanes that made it, a dword each. */
static void add_branch(const struct xp_platform *platform, const struct xp_inst *inst,
		       struct xp_footprint *out)
{
	bool two_dwords = inst->op == XP_OP_RET || inst->op == XP_OP_BRC;

	add_block(platform, &inst->dst, 2 * sizeof(uint32_t), &out->writes);
	add_block(platform, &inst->src[0], (two_dwords ? 2 : 1) * sizeof(uint32_t), &out->reads);
}

static void add_flag(const struct xp_inst *inst, unsigned int group, struct xp_accesses *accesses)
{
	unsigned int channels = MAX(inst->exec_size, group);
	unsigned int first = inst->flag * 16 + rounddown(inst->first_channel, MAX(group, 1));

	add_bytes(accesses, XP_SPACE_FLAG + first / 8, howmany(first % 8 + channels, 8));
}

/* The product of two dwords stands in the accumulator with all its 64 bits. */
static void add_accumulator(const struct xp_platform *platform, const struct xp_inst *inst,
			    struct xp_footprint *out)
{
	enum xp_op op = inst->op;
	bool high_product = op == XP_OP_MACH || op == XP_OP_MACL;
	unsigned int bytes =
		inst->exec_size * MAX(xp_type_bytes(inst->dst.type), 2) * (high_product ? 2 : 1);

	if (op == XP_OP_MUL && inst->dst.file == XP_FILE_ACC &&
	    (inst->dst.type == XP_TYPE_D || inst->dst.type == XP_TYPE_UD))
		add_bytes(&out->writes, operand_start(platform, &inst->dst), 2 * bytes);
	if (high_product || op == XP_OP_MAC)
		add_bytes(&out->reads, XP_SPACE_ACC, bytes);
	if (high_product || op == XP_OP_ADDC || op == XP_OP_SUBB ||
	    inst->options & XP_OPTION_ACC_WRITE)
		add_bytes(&out->writes, XP_SPACE_ACC, bytes);
}

void xp_inst_footprint(const struct xp_platform *platform, const struct xp_inst *inst,
		       struct xp_footprint *out)
{
	out->reads.count = out->writes.count = 0;
	out->reads.any_grf = out->writes.any_grf = false;
	if (xp_inst_is_send(inst)) {
		add_send(platform, inst, out);
	} else if (inst->op == XP_OP_DPAS || inst->op == XP_OP_DPASW) {
		add_dpas(platform, inst, out);
	} else if (xp_inst_is_branch(inst)) {
		add_branch(platform, inst, out);
	} else {
		add_operand(platform, inst, &inst->dst, &out->writes, out);
		for (unsigned int i = 0; i < inst->src_count; i++)
			add_operand(platform, inst, &inst->src[i], &out->reads, out);
		add_accumulator(platform, inst, out);
	}
	if (inst->predicate)
		add_flag(inst, inst->predicate_group, &out->reads);
	/* In a select the condition chooses, and sets no flag. */
	if (inst->condition && inst->op != XP_OP_SEL && inst->op != XP_OP_CSEL)
		add_flag(inst, 0, &out->writes);
}

static bool spans_overlap(const struct xp_span *a, const struct xp_span *b)
{
	return a->start < b->start + (b->count - 1) * b->stride + b->size &&
	       b->start < a->start + (a->count - 1) * a->stride + a->size;
}

bool xp_accesses_overlap(const struct xp_accesses *a, const struct xp_accesses *b)
{
	if ((a->any_grf && b->count) || (b->any_grf && a->count))
		return true;
	for (unsigned int i = 0; i < a->count; i++)
		for (unsigned int j = 0; j < b->count; j++)
			if (spans_overlap(&a->spans[i], &b->spans[j]))
				return true;
	return false;
}

static bool uses_double(const struct xp_inst *inst)
{
	for (unsigned int i = 0; i < inst->src_count; i++)
		if (inst->src[i].type == XP_TYPE_DF)
			return true;
	return inst->dst.type == XP_TYPE_DF;
}

bool xp_inst_takes_token(const struct xp_platform *platform, const struct xp_inst *inst)
{
	return xp_inst_is_send(inst) || inst->op == XP_OP_DPAS || inst->op == XP_OP_DPASW ||
	       (inst->op == XP_OP_MATH && !xp_platform_has(platform, XP_CAP_MATH_PIPE)) ||
	       (xp_platform_has(platform, XP_CAP_DOUBLE_TOKEN) && uses_double(inst));
}

static enum xp_pipe pipe_of_type(enum xp_type type)
{
	return type == XP_TYPE_DF	? XP_PIPE_LONG
	       : xp_type_is_float(type) ? XP_PIPE_FLOAT
					: XP_PIPE_INT;
}

/* The rules are those of Intel's compiler, G4_INST::getInstructionPipeXe(). */
enum xp_pipe xp_inst_pipe(const struct xp_platform *platform, const struct xp_inst *inst)
{
	if (inst->op <= XP_OP_WAIT || inst->op == XP_OP_HALT || xp_inst_takes_token(platform, inst))
		return XP_PIPE_NONE;
	if (!xp_platform_has(platform, XP_CAP_PIPES) || xp_inst_is_branch(inst))
		return XP_PIPE_INT;
	if (inst->op == XP_OP_MATH)
		return XP_PIPE_MATH;
	if (inst->dst.file == XP_FILE_SCALAR && inst->src[0].kind == XP_OPERAND_IMMEDIATE)
		return XP_PIPE_SCALAR;
	return inst->op == XP_OP_SRND ? XP_PIPE_FLOAT : pipe_of_type(inst->dst.type);
}

/* A bare @n waits in the pipe that the types of the sources suggest. */
enum xp_pipe xp_inst_wait_pipe(const struct xp_platform *platform, const struct xp_inst *inst)
{
	enum xp_pipe pipe = XP_PIPE_FLOAT;

	if (!inst->swsb.distance)
		return XP_PIPE_NONE;
	if (!xp_platform_has(platform, XP_CAP_PIPES))
		return XP_PIPE_INT;
	if (inst->swsb.pipe != XP_PIPE_IMPLIED)
		return inst->swsb.pipe;
	if (xp_inst_is_send(inst))
		return XP_PIPE_ALL;
	if (!inst->src_count)
		return XP_PIPE_INT;
	for (unsigned int i = 0; i < inst->src_count && pipe != XP_PIPE_LONG; i++)
		if (pipe_of_type(inst->src[i].type) != XP_PIPE_FLOAT)
			pipe = pipe_of_type(inst->src[i].type);
	return pipe;
}
