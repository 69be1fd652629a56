/* SPDX-License-Identifier: MIT */
/*
 * Places the counters that flow.c asks for. The busiest get a slot in registers that the kernel
 * never uses, and reach memory once, when the thread ends. The others are an atomic each time.
 */
#include "injector/tools/count.h"

#include "injector/rewrite/messages.h"
#include "injector/tools/count_code.h"
#include "injector/tools/flow.h"
#include "injector/tools/sets.h"

/* Atomics on one cache line run one after another, so threads spread over many copies. */
#define CACHE_LINE_BYTES 64
#define MAX_BUCKETS 256
#define BUCKETS_TOTAL_BYTES (32 << 10)

struct site {
	uint32_t slot;
	bool in_register;
	bool is_head; /* the active lanes may differ from those of the block before */
	bool sets_step;
	double step_saving; /* of a region: what setting the step at its heads saves */
};

struct counting {
	struct xp_patch *patch;
	const struct xp_cfg *cfg;
	struct xp_flow flow;
	struct xp_counters counters;
	struct site *sites; /* for each block */
	uint32_t *numbers;  /* room for one for each block */
	bool uses_memory;
	bool has_empty_blocks;
};

static bool counts_lanes(const struct counting *c, uint32_t block)
{
	return c->flow.blocks[block].measure == XP_MEASURE_BOTH;
}

static int compare_weight(const void *left, const void *right, void *context)
{
	const struct xp_flow_block *blocks = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (blocks[a].weight < blocks[b].weight) - (blocks[a].weight > blocks[b].weight)
		       ?: (int)(a - b);
}

static bool has_register_for(struct counting *c, uint32_t slots)
{
	struct xp_counters *counters = &c->counters;
	int reg;

	if (slots <= counters->register_count * counters->slots_per_register)
		return true;
	reg = counters->register_count < XP_COUNT_MAX_REGISTERS ? xp_patch_keep_register(c->patch)
								: -1;
	if (reg >= 0)
		counters->registers[counters->register_count++] = reg;
	return reg >= 0;
}

/* Pairs come first, so that none lies across two registers. */
static uint32_t number_slots(struct counting *c, bool in_register, uint32_t next)
{
	for (int lanes = 1; lanes >= 0; lanes--)
		for (uint32_t block = 0; block < c->cfg->blocks.count; block++)
			if (c->flow.blocks[block].measure &&
			    c->sites[block].in_register == in_register &&
			    counts_lanes(c, block) == lanes) {
				c->sites[block].slot = next;
				next += 1 + lanes;
				c->uses_memory |= !in_register;
			}
	return next;
}

static void assign_slots(struct counting *c, enum xp_placement placement)
{
	struct xp_counter_layout *layout = &c->counters.layout;
	uint32_t wanted = XP_SLOT_FIRST_COUNTER;
	size_t count = 0;

	for (uint32_t block = 0; placement == XP_PLACEMENT_TUNED && block < c->cfg->blocks.count;
	     block++)
		if (c->flow.blocks[block].measure)
			c->numbers[count++] = block;
	qsort_r(c->numbers, count, sizeof(*c->numbers), compare_weight, c->flow.blocks);
	for (size_t i = 0; i < count; i++) {
		uint32_t block = c->numbers[i], slots = 1 + counts_lanes(c, block);

		c->sites[block].in_register = has_register_for(c, wanted + slots);
		wanted += c->sites[block].in_register ? slots : 0;
	}
	number_slots(c, true, XP_SLOT_FIRST_COUNTER);
	layout->slots =
		number_slots(c, false, c->counters.register_count * c->counters.slots_per_register);

	layout->bucket_bytes = CACHE_LINE_BYTES;
	while (layout->bucket_bytes < layout->slots * sizeof(uint64_t))
		layout->bucket_bytes *= 2;
	layout->buckets =
		placement == XP_PLACEMENT_NAIVE
			? 1
			: MIN(MAX(BUCKETS_TOTAL_BYTES / layout->bucket_bytes, 1), MAX_BUCKETS);
}

static bool changes_lanes(const struct xp_inst *inst)
{
	return xp_inst_is_branch(inst) && !xp_inst_rejoins(inst) && inst->op != XP_OP_JMPI;
}

/*
 * A region is a set of blocks between which the active lanes stay the same. Its counters can share
 * a step that is set on each way in, which takes that work out of a uniform loop.
 */
static void place_steps(struct counting *c)
{
	const struct xp_cfg *cfg = c->cfg;
	uint32_t *regions = c->numbers;

	for (uint32_t i = 0; i < cfg->blocks.count; i++) {
		regions[i] = 0;
		c->sites[i].is_head = c->has_empty_blocks ||
				      xp_inst_rejoins(xp_block_first(cfg, &cfg->blocks.items[i]));
	}
	xp_array_for_each(edge, &cfg->edges)
		c->sites[edge->to].is_head |=
			changes_lanes(xp_block_last(cfg, &cfg->blocks.items[edge->from]));
	xp_array_for_each(edge, &cfg->edges)
		if (!c->sites[edge->to].is_head)
			xp_set_join(regions, edge->from, edge->to);
	/* The entry is a head too, but its step is set anyway. */
	for (uint32_t i = 1; i < cfg->blocks.count; i++) {
		c->sites[i].sets_step = c->sites[i].in_register && counts_lanes(c, i);
		c->sites[xp_set_find(regions, i)].step_saving +=
			c->flow.blocks[i].weight * (c->sites[i].sets_step - c->sites[i].is_head);
	}
	for (uint32_t i = 1; i < cfg->blocks.count; i++)
		if (c->sites[xp_set_find(regions, i)].step_saving > 0)
			c->sites[i].sets_step = c->sites[i].is_head;
}

static void add_counters(struct counting *c, uint32_t block)
{
	struct xp_snippet start = { .block = block, .place = XP_PLACE_START };
	struct xp_snippet atomic = { .block = block, .place = XP_PLACE_ANYWHERE };
	const struct site *site = &c->sites[block];

	if (!block && c->counters.register_count)
		xp_count_emit_start(&c->counters, &start);
	if (site->sets_step)
		xp_count_emit_step(&c->counters, &start, c->has_empty_blocks);
	if (site->in_register)
		xp_count_emit_add(&c->counters, &start, site->slot, counts_lanes(c, block));
	else if (c->flow.blocks[block].measure)
		xp_count_emit_atomic(&c->counters, &atomic, site->slot, counts_lanes(c, block),
				     c->has_empty_blocks);
	xp_patch_add(c->patch, &start);
	xp_patch_add(c->patch, &atomic);
}

static void add_write_out(struct counting *c, uint32_t block)
{
	const struct xp_platform *platform = c->patch->platform;
	bool must_wait = xp_platform_has(platform, XP_CAP_FENCE_BEFORE_EOT) ||
			 !xp_platform_has(platform, XP_CAP_LSC);
	struct xp_snippet end = { .block = block, .place = XP_PLACE_END };
	size_t repeating = 0;

	for (uint32_t i = 0; i < c->cfg->blocks.count; i++)
		if (c->sites[i].in_register && c->flow.blocks[i].may_repeat)
			c->numbers[repeating++] = c->sites[i].slot + counts_lanes(c, i);
	xp_count_emit_overflow_check(&c->counters, &end, c->numbers, repeating);
	/* An answer to a single message does the work of a fence, and is one message less. */
	if (c->counters.register_count)
		xp_count_emit_write_out(&c->counters, &end,
					must_wait && !c->uses_memory &&
						c->counters.register_count == 1);
	if (must_wait && (c->uses_memory || c->counters.register_count > 1))
		xp_emit_fence(&end, platform);
	xp_patch_add(c->patch, &end);
}

static int make_plan(const struct counting *c, struct xp_count_plan *plan)
{
	int err = 0;

	plan->layout = c->counters.layout;
	xp_array_for_each(term, &c->flow.terms) {
		uint32_t slot =
			c->sites[term->measured].slot + (term->quantity == XP_QUANTITY_LANES);

		err = err
			      ?: xp_array_push(&plan->terms,
					       (struct xp_worker_term){ term->block, term->quantity,
									slot, term->factor });
	}
	if (c->counters.register_count)
		err = err
			      ?: xp_array_push(&plan->terms,
					       (struct xp_worker_term){ 0, XP_QUANTITY_OVERFLOW,
									XP_SLOT_OVERFLOW, 1 });
	return err;
}

static void instrument(struct counting *c, enum xp_placement placement)
{
	const struct xp_cfg *cfg = c->cfg;

	c->has_empty_blocks = xp_platform_has(c->patch->platform, XP_CAP_EMPTY_BLOCKS);
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		c->has_empty_blocks |= c->flow.blocks[i].may_be_empty;
	for (uint32_t i = 0; c->has_empty_blocks && i < cfg->blocks.count; i++)
		if (c->flow.blocks[i].measure)
			c->flow.blocks[i].measure = XP_MEASURE_BOTH;
	assign_slots(c, placement);
	place_steps(c);
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		add_counters(c, i);
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		if (xp_block_last(cfg, &cfg->blocks.items[i])->options & XP_OPTION_EOT)
			add_write_out(c, i);
}

int xp_count_instrument(struct xp_patch *patch, enum xp_placement placement, uint32_t offset_bytes,
			struct xp_count_plan *out, struct xp_error *error)
{
	XP_AUTO_FREE struct site *sites = xp_zeroed(patch->cfg->blocks.count, sizeof(*sites));
	XP_AUTO_FREE uint32_t *numbers = xp_zeroed(patch->cfg->blocks.count, sizeof(*numbers));
	struct counting c = {
		.patch = patch,
		.cfg = patch->cfg,
		.counters = { .patch = patch,
			      .layout.offset_bytes = offset_bytes,
			      .slots_per_register = patch->platform->grf_bytes / sizeof(uint32_t) },
		.sites = sites,
		.numbers = numbers,
	};
	int err;

	*out = (struct xp_count_plan){ 0 };
	if (!sites || !numbers)
		return xp_fail_memory(error);
	err = xp_flow_plan(patch->cfg, &patch->liveness, placement == XP_PLACEMENT_NAIVE, &c.flow,
			   error);
	if (!err) {
		instrument(&c, placement);
		err = make_plan(&c, out) ? xp_fail_memory(error) : 0;
	}
	xp_flow_free(&c.flow);
	return err;
}

void xp_count_plan_free(struct xp_count_plan *plan)
{
	xp_array_free(&plan->terms);
}
