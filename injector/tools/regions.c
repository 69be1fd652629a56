/* SPDX-License-Identifier: MIT */
#include "injector/tools/regions.h"

#include "injector/tools/sets.h"

static bool is_same_scalar(const struct xp_operand *a, const struct xp_operand *b)
{
	bool scalar = a->kind == XP_OPERAND_IMMEDIATE ||
		      (a->kind == XP_OPERAND_REGISTER && a->file == XP_FILE_GRF && !a->vstride &&
		       !a->hstride);

	return scalar && a->type != XP_TYPE_V && a->type != XP_TYPE_UV && a->type != XP_TYPE_VF &&
	       a->kind == b->kind && a->file == b->file && a->reg == b->reg &&
	       a->offset_bytes == b->offset_bytes && a->type == b->type &&
	       a->immediate == b->immediate && a->negate == b->negate && a->absolute == b->absolute;
}

static uint32_t channels(const struct xp_inst *inst)
{
	return UINT32_MAX >> (32 - inst->exec_size) << inst->first_channel;
}

/*
 * Whether all lanes take the branch or none does, because its predicate compares two scalars. A
 * wide kernel does that in halves, between which the scalars must not change.
 */
static bool is_uniform(const struct xp_cfg *cfg, const struct xp_block *block)
{
	const struct xp_inst *branch = xp_block_last(cfg, block), *model = NULL;
	struct xp_footprint uses, compared = { 0 };
	uint32_t missing = channels(branch);

	if (branch->op != XP_OP_GOTO || branch->predicate != XP_PREDICATE_LANE)
		return false;
	xp_inst_footprint(cfg->code->platform, branch, &uses);
	for (const struct xp_inst *inst = branch; missing && inst-- > xp_block_first(cfg, block);) {
		struct xp_footprint footprint;

		xp_inst_footprint(cfg->code->platform, inst, &footprint);
		if (xp_accesses_overlap(&footprint.writes, &compared.reads))
			return false;
		if (!xp_accesses_overlap(&footprint.writes, &uses.reads))
			continue;
		model = model ?: inst;
		if (inst->op != XP_OP_CMP || inst->predicate || inst->flag != branch->flag ||
		    inst->condition != model->condition ||
		    !is_same_scalar(&inst->src[0], &model->src[0]) ||
		    !is_same_scalar(&inst->src[1], &model->src[1]))
			return false;
		compared = footprint;
		missing &= ~channels(inst);
	}
	return !missing;
}

static bool keeps_lanes(const struct xp_cfg *cfg, const struct xp_edge *edge)
{
	const struct xp_block *from = &cfg->blocks.items[edge->from];
	const struct xp_inst *last = xp_block_last(cfg, from);

	if (xp_inst_rejoins(xp_block_first(cfg, &cfg->blocks.items[edge->to])))
		return false;
	if (!xp_inst_is_branch(last) || xp_inst_rejoins(last) || last->op == XP_OP_JMPI)
		return !(edge->flags & XP_EDGE_SKIP);
	/* Other lanes may be waiting where a goto leads forward to, and behind one that leads back.
	 */
	return edge->to == (last->uip > 0 ? edge->from + 1 : MIN(edge->to, edge->from)) &&
	       is_uniform(cfg, from);
}

struct xp_region_block *xp_regions_find(const struct xp_cfg *cfg,
					const struct xp_liveness *liveness)
{
	XP_AUTO_FREE uint32_t *sets = xp_zeroed(cfg->blocks.count, sizeof(*sets));
	struct xp_region_block *blocks =
		sets ? xp_zeroed(cfg->blocks.count, sizeof(*blocks)) : NULL;

	if (!blocks)
		return NULL;
	xp_array_for_each(edge, &cfg->edges)
		blocks[edge->to].is_head |= !keeps_lanes(cfg, edge);
	xp_array_for_each(edge, &cfg->edges)
		if (!blocks[edge->to].is_head)
			xp_set_join(sets, edge->from, edge->to);
	for (uint32_t i = 0; i < cfg->blocks.count; i++) {
		blocks[i].region = xp_set_find(sets, i);
		blocks[i].has_all_lanes = true;
	}
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		if (blocks[i].is_head &&
		    (liveness->is_divergent[i] || cfg->blocks.items[i].function))
			blocks[blocks[i].region].has_all_lanes = false;
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		blocks[i].has_all_lanes = blocks[blocks[i].region].has_all_lanes;
	return blocks;
}
