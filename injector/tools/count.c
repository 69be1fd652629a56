/* SPDX-License-Identifier: MIT */
/*
 * Places the counters that flow.c asks for. The busiest get a slot in registers that the kernel
 * never uses, and reach memory once, when the thread ends. The others are an atomic each time.
 */
#include "injector/tools/count.h"

#include "injector/rewrite/messages.h"
#include "injector/tools/count_code.h"
#include "injector/tools/flow.h"
#include "injector/tools/regions.h"

/* Atomics on one cache line run one after another, so threads spread over many copies. */
#define CACHE_LINE_BYTES 64
#define MAX_BUCKETS 256
#define BUCKETS_TOTAL_BYTES (32 << 10)

/* Up to this many answers are waited for one by one. More atomics than that share a fence. */
#define MAX_ACKNOWLEDGED 2

struct site {
	bool is_counted;
	enum xp_count_lanes lanes;
	uint32_t slot;
	bool in_register;
	bool sets_step;
	double step_saving; /* of a region: what setting the step at its heads saves */
};

struct counting {
	struct xp_patch *patch;
	const struct xp_cfg *cfg;
	enum xp_placement placement;
	struct xp_flow flow;
	struct xp_counters counters;
	/* For each block: */
	struct xp_region_block *regions;
	struct site *sites;
	uint32_t *numbers;	/* scratch space */
	bool has_inner_atomics; /* in a block other than the entry */
};

static void find_sites(struct counting *c)
{
	bool empty = xp_platform_has(c->patch->platform, XP_CAP_EMPTY_BLOCKS);

	for (uint32_t i = 0; i < c->cfg->blocks.count; i++)
		empty |= c->flow.blocks[i].may_be_empty;
	c->counters.has_empty_blocks = empty;
	for (uint32_t i = 0; i < c->cfg->blocks.count; i++) {
		struct site *site = &c->sites[i];
		bool all_lanes = c->placement == XP_PLACEMENT_TUNED &&
				 (!i || (c->regions[i].has_all_lanes && !empty));

		site->is_counted = c->flow.blocks[i].measure;
		/* Only the lanes tell whether a thread that may have none is to be counted. */
		if (c->flow.blocks[i].measure == XP_MEASURE_BOTH || (site->is_counted && empty))
			site->lanes = all_lanes ? XP_LANES_DISPATCHED : XP_LANES_ACTIVE;
	}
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

static unsigned int slots_of(const struct site *site)
{
	return site->lanes ? 2 : 1;
}

/* Pairs come first, so that none lies across two registers. */
static uint32_t number_slots(struct counting *c, bool in_register, uint32_t next)
{
	for (unsigned int slots = 2; slots; slots--)
		for (struct site *site = c->sites + 1; site < c->sites + c->cfg->blocks.count;
		     site++)
			if (site->is_counted && site->in_register == in_register &&
			    slots_of(site) == slots) {
				site->slot = next;
				next += slots;
				c->has_inner_atomics |= !in_register;
			}
	return next;
}

static void assign_registers(struct counting *c)
{
	struct xp_counters *counters = &c->counters;
	uint32_t used = slots_of(&c->sites[0]);
	bool steps = false, repeats = false;
	size_t count = 0;

	for (uint32_t block = 1; c->placement == XP_PLACEMENT_TUNED && block < c->cfg->blocks.count;
	     block++)
		if (c->sites[block].is_counted)
			c->numbers[count++] = block;
	qsort_r(c->numbers, count, sizeof(*c->numbers), compare_weight, c->flow.blocks);
	for (size_t i = 0; i < count; i++) {
		struct site *site = &c->sites[c->numbers[i]];
		bool first_step = !steps && site->lanes == XP_LANES_ACTIVE;
		bool first_repeat = !repeats && c->flow.blocks[c->numbers[i]].may_repeat;
		uint32_t wanted = used + slots_of(site) + 3 * first_step + first_repeat;

		if (!has_register_for(c, wanted))
			continue;
		site->in_register = c->sites[0].in_register = true;
		used = wanted;
		steps |= first_step;
		repeats |= first_repeat;
	}
	used = slots_of(&c->sites[0]);
	counters->step_slot = steps ? used : XP_NO_SLOT;
	used = number_slots(c, true, used + 2 * steps);
	counters->dispatched_slot = steps ? used++ : XP_NO_SLOT;
	counters->overflow_slot = repeats ? used++ : XP_NO_SLOT;
	counters->register_slots = used;
}

static void assign_memory(struct counting *c)
{
	struct xp_counter_layout *layout = &c->counters.layout;

	layout->slots =
		number_slots(c, false,
			     MAX(c->counters.register_count * c->counters.slots_per_register,
				 slots_of(&c->sites[0])));
	layout->bucket_bytes = CACHE_LINE_BYTES;
	while (layout->bucket_bytes < layout->slots * sizeof(uint64_t))
		layout->bucket_bytes *= 2;
	layout->buckets =
		c->placement == XP_PLACEMENT_NAIVE
			? 1
			: MIN(MAX(BUCKETS_TOTAL_BYTES / layout->bucket_bytes, 1), MAX_BUCKETS);
}

/* Setting the step at the heads of a region, not at each counter, takes it out of a uniform loop.
 */
static void place_steps(struct counting *c)
{
	size_t blocks = c->cfg->blocks.count;

	for (uint32_t i = 0; i < blocks; i++) {
		c->sites[i].sets_step =
			c->sites[i].in_register && c->sites[i].lanes == XP_LANES_ACTIVE;
		c->sites[c->regions[i].region].step_saving +=
			c->flow.blocks[i].weight *
			(c->sites[i].sets_step - (c->regions[i].is_head || !i));
	}
	for (uint32_t i = 0; i < blocks && !c->counters.has_empty_blocks; i++)
		if (c->sites[c->regions[i].region].step_saving > 0)
			c->sites[i].sets_step = c->regions[i].is_head || !i;
}

/* The entry block's counts are the same at any time, so the tuned placement adds them at the exit.
 */
static bool counts_at_exit(const struct counting *c, uint32_t block)
{
	return !block && c->placement == XP_PLACEMENT_TUNED;
}

static void add_counters(struct counting *c, uint32_t block)
{
	struct xp_snippet start = { .block = block, .place = XP_PLACE_START };
	struct xp_snippet atomic = { .block = block, .place = XP_PLACE_ANYWHERE };
	const struct site *site = &c->sites[block];

	if (site->in_register && !block)
		xp_count_emit_start(&c->counters, &start);
	if (site->sets_step)
		xp_count_emit_step(&c->counters, &start);
	if (site->in_register && block)
		xp_count_emit_add(&c->counters, &start, site->slot, site->lanes);
	else if (site->is_counted && !counts_at_exit(c, block))
		xp_count_emit_atomic(&c->counters, &atomic, site->slot, site->lanes, false);
	xp_patch_add(c->patch, &start);
	xp_patch_add(c->patch, &atomic);
}

static void add_exit(struct counting *c, uint32_t block)
{
	const struct xp_platform *platform = c->patch->platform;
	bool must_wait = xp_platform_has(platform, XP_CAP_FENCE_BEFORE_EOT) ||
			 !xp_platform_has(platform, XP_CAP_LSC);
	bool fence = must_wait && (c->has_inner_atomics || !counts_at_exit(c, 0) ||
				   c->counters.register_count > MAX_ACKNOWLEDGED);
	struct xp_snippet last = { .block = block, .place = XP_PLACE_EXIT };
	size_t repeating = 0;

	for (uint32_t i = 0; i < c->cfg->blocks.count; i++)
		if (c->sites[i].in_register && c->flow.blocks[i].may_repeat)
			c->numbers[repeating++] = c->sites[i].slot + slots_of(&c->sites[i]) - 1;
	if (repeating)
		xp_count_emit_overflow_check(&c->counters, &last, c->numbers, repeating);
	if (c->counters.register_count)
		xp_count_emit_write_out(&c->counters, &last, must_wait && !fence);
	else if (counts_at_exit(c, 0))
		xp_count_emit_atomic(&c->counters, &last, XP_SLOT_ENTRY, XP_LANES_DISPATCHED,
				     must_wait && !fence);
	if (fence)
		xp_emit_fence(&last, platform);
	xp_patch_add(c->patch, &last);
}

static int add_term(struct xp_count_plan *plan, const struct xp_flow_term *term, uint32_t slot,
		    int32_t factor)
{
	return xp_array_push(&plan->terms,
			     (struct xp_worker_term){ term->block, term->quantity, slot, factor });
}

static int make_plan(const struct counting *c, struct xp_count_plan *plan)
{
	int err = 0;

	plan->layout = c->counters.layout;
	xp_array_for_each(term, &c->flow.terms) {
		const struct site *site = &c->sites[term->measured];

		err = err
			      ?: add_term(plan, term,
					  site->slot + (term->quantity == XP_QUANTITY_LANES),
					  term->factor);
		if (site->in_register && term->measured)
			err = err ?: add_term(plan, term, XP_SLOT_ENTRY, -term->factor);
	}
	if (c->counters.overflow_slot != XP_NO_SLOT)
		err = err
			      ?: add_term(
					 plan,
					 &(struct xp_flow_term){ .quantity = XP_QUANTITY_OVERFLOW },
					 c->counters.overflow_slot, 1);
	return err;
}

static void instrument(struct counting *c)
{
	const struct xp_cfg *cfg = c->cfg;

	find_sites(c);
	assign_registers(c);
	assign_memory(c);
	place_steps(c);
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		add_counters(c, i);
	for (uint32_t i = 0; i < cfg->blocks.count; i++)
		if (xp_block_last(cfg, &cfg->blocks.items[i])->options & XP_OPTION_EOT)
			add_exit(c, i);
}

int xp_count_instrument(struct xp_patch *patch, enum xp_placement placement, uint32_t offset_bytes,
			struct xp_count_plan *out, struct xp_error *error)
{
	XP_AUTO_FREE struct xp_region_block *regions =
		xp_regions_find(patch->cfg, &patch->liveness);
	XP_AUTO_FREE struct site *sites = xp_zeroed(patch->cfg->blocks.count, sizeof(*sites));
	XP_AUTO_FREE uint32_t *numbers = xp_zeroed(patch->cfg->blocks.count, sizeof(*numbers));
	struct counting c = {
		.patch = patch,
		.cfg = patch->cfg,
		.placement = placement,
		.counters.patch = patch,
		.counters.layout.offset_bytes = offset_bytes,
		.counters.slots_per_register = patch->platform->grf_bytes / sizeof(uint32_t),
		.regions = regions,
		.sites = sites,
		.numbers = numbers,
	};
	int err;

	*out = (struct xp_count_plan){ 0 };
	if (!regions || !sites || !numbers)
		return xp_fail_memory(error);
	err = xp_flow_plan(patch->cfg, &patch->liveness, placement == XP_PLACEMENT_NAIVE, &c.flow,
			   error);
	if (!err) {
		instrument(&c);
		err = make_plan(&c, out) ? xp_fail_memory(error) : 0;
	}
	xp_flow_free(&c.flow);
	return err;
}

void xp_count_plan_free(struct xp_count_plan *plan)
{
	xp_array_free(&plan->terms);
}
