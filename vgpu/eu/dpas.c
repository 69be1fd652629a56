/* SPDX-License-Identifier: MIT */
/*
 * The matrix unit: dst = src0 + A * B. A, in src2, has `repeat` rows that lie end to end. B, in
 * src1, has a column for each lane, packed along its depth into one dword of each register.
 * Not supported: dpasw, in which two fused threads share A.
 */
#include "vgpu/eu/arithmetic.h"
#include "vgpu/eu/translate.h"

#define MAX_ROWS 8
#define MAX_COLUMNS 16
#define MAX_PRODUCTS 64
#define TF32_MASK 0xffffe000

static unsigned int products_per_stage(const struct xp_inst *inst)
{
	return MIN(32 / MAX(xp_type_bits(inst->src[1].type), xp_type_bits(inst->src[2].type)), 8);
}

/* A double holds every type's values, and the sum of one stage's products, exactly enough. */
static double element(const uint8_t *bytes, enum xp_type type, unsigned int index)
{
	unsigned int size = xp_type_bits(type), first = index * size;
	uint32_t bits = xp_eu_get32(bytes + first / 8) >> first % 8 << (32 - size);

	if (type == XP_TYPE_HF)
		return xp_eu_from_half(bits >> 16);
	if (xp_type_is_float(type))
		return XP_EU_BITS(float, uint32_t, type == XP_TYPE_TF32 ? bits & TF32_MASK : bits);
	return xp_type_is_signed(type) ? (double)((int32_t)bits >> (32 - size))
				       : bits >> (32 - size);
}

static uint32_t encode(double value, enum xp_type type)
{
	if (type == XP_TYPE_HF)
		return xp_eu_to_half(value);
	if (!xp_type_is_float(type))
		return (int64_t)value;

	uint32_t bits = XP_EU_BITS(uint32_t, float, value);

	return type == XP_TYPE_BF ? xp_eu_to_bfloat(bits) : bits;
}

static void run_dpas(struct xp_eu_thread *thread, const struct xp_eu_step *step)
{
	const struct xp_inst *inst = step->inst;
	unsigned int stage = products_per_stage(inst), products = inst->dpas.depth * stage;
	unsigned int per_dword = 32 / xp_type_bits(inst->src[1].type),
		     size = xp_type_bytes(inst->dst.type);
	bool is_real = xp_type_is_float(inst->dst.type);
	double a[MAX_ROWS * MAX_PRODUCTS], b[MAX_PRODUCTS][MAX_COLUMNS];
	uint32_t results[MAX_ROWS][MAX_COLUMNS];

	for (unsigned int k = 0; k < products; k++) {
		for (unsigned int row = 0; row < inst->dpas.repeat; row++)
			a[row * products + k] = element(thread->bytes + step->src[2].at,
							inst->src[2].type, row * products + k);
		for (unsigned int lane = 0; lane < step->lanes; lane++)
			b[k][lane] = element(thread->bytes + step->src[1].at, inst->src[1].type,
					     (k / per_dword * step->lanes + lane) * per_dword +
						     k % per_dword);
	}
	for (unsigned int row = 0; row < inst->dpas.repeat; row++) {
		for (unsigned int lane = 0; lane < step->lanes; lane++) {
			double sum = xp_eu_is_null(&inst->src[0])
					     ? 0
					     : element(thread->bytes + step->src[0].at,
						       inst->src[0].type, row * step->lanes + lane);

			for (unsigned int k = 0; k < products; k++) {
				sum += a[row * products + k] * b[k][lane];
				if (is_real && (k + 1) % stage == 0)
					sum = (float)sum;
			}
			results[row][lane] = encode(sum, inst->dst.type);
		}
	}
	for (unsigned int row = 0; row < inst->dpas.repeat; row++)
		for (unsigned int lane = 0; lane < step->lanes; lane++)
			if (xp_eu_enabled(thread, step) >> lane & 1)
				xp_eu_copy(thread->bytes + step->dst +
						   (row * step->lanes + lane) * size,
					   &results[row][lane], size);
}

static bool fits(const struct xp_eu_builder *b, const struct xp_accesses *accesses)
{
	for (unsigned int i = 0; i < accesses->count; i++)
		if (accesses->spans[i].start + accesses->spans[i].size >
		    b->kernel->grf_count * b->platform->grf_bytes)
			return false;
	return true;
}

int xp_eu_translate_dpas(struct xp_eu_builder *b)
{
	const struct xp_inst *inst = b->inst;
	struct xp_eu_step *step = xp_eu_add_step(b, run_dpas);
	struct xp_footprint footprint;

	for (unsigned int i = 1; i < 3; i++)
		if (xp_type_bits(inst->src[i].type) > 32 || inst->src[i].type == XP_TYPE_BF8 ||
		    inst->src[i].type == XP_TYPE_HF8)
			return xp_eu_refuse(b, "its types are not supported");
	if (inst->exec_size != b->platform->grf_bytes / sizeof(uint32_t) ||
	    inst->dpas.repeat > MAX_ROWS || inst->dpas.depth != 8)
		return xp_eu_refuse(b, "%s has no matrix unit of this shape", b->platform->name);
	xp_inst_footprint(b->platform, inst, &footprint);
	if (xp_eu_is_null(&inst->dst) || !fits(b, &footprint.reads) || !fits(b, &footprint.writes))
		return xp_eu_refuse(b, "an operand is not in the thread's registers");
	step->dst = xp_eu_place(b->platform, &inst->dst);
	for (unsigned int i = 0; i < 3; i++)
		step->src[i].at = xp_eu_place(b->platform, &inst->src[i]);
	return 0;
}
