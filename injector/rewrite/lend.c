/* SPDX-License-Identifier: MIT */
/*
 * Finds registers for a snippet's temporaries. Best are dead ones that no send is using. Failing
 * that, the snippet waits for the send, or parks live registers: one in the accumulator, which the
 * compiler needs only for a few instructions at a time, and half of another in the unused half of a
 * temporary. Nothing is spilled to memory.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "injector/rewrite/passes.h"

#define COST_BUSY 1
#define COST_PARKED 4
#define COST_IMPOSSIBLE 1000

#define IN_ACCUMULATOR 0

struct parking {
	unsigned int reg;
	unsigned int host; /* the register whose upper half takes the lower half of `reg`, or
			      IN_ACCUMULATOR */
};

struct loan {
	uint32_t inst;
	unsigned int cost;
	unsigned int first[XP_MAX_TEMPS];
	unsigned int parked_count;
	struct parking parked[XP_MAX_TEMPS + 1];
};

struct market {
	const struct xp_patch *patch;
	const struct xp_regs *live;
	struct xp_regs busy;
	struct xp_regs taken;
	bool accumulator_free;
	unsigned int spare_half; /* a lent register whose upper half is not needed, or 0 */
};

static bool overwrites_live(const struct market *market, const struct xp_temp *temp,
			    unsigned int first, unsigned int reg)
{
	return (reg - first) * market->patch->platform->grf_bytes < temp->written_bytes &&
	       xp_regs_has(market->live, reg);
}

static unsigned int cost_of(const struct market *market, const struct xp_temp *temp,
			    unsigned int first)
{
	unsigned int cost = 0;

	for (unsigned int reg = first; reg < first + temp->count; reg++) {
		if (xp_regs_has(&market->taken, reg))
			return COST_IMPOSSIBLE;
		cost += xp_regs_has(&market->busy, reg) ? COST_BUSY : 0;
		cost += overwrites_live(market, temp, first, reg) ? COST_PARKED : 0;
	}
	return cost;
}

static bool park(struct market *market, unsigned int reg, bool half, struct loan *loan)
{
	unsigned int host = half ? market->spare_half : IN_ACCUMULATOR;

	if (host != IN_ACCUMULATOR)
		market->spare_half = 0;
	else if (market->accumulator_free)
		market->accumulator_free = false;
	else
		return false;
	loan->parked[loan->parked_count++] = (struct parking){ reg, host };
	return true;
}

static bool lend_temp(struct market *market, const struct xp_temp *temp, unsigned int *first,
		      struct loan *loan)
{
	bool half = temp->written_bytes <= market->patch->platform->grf_bytes / 2;
	unsigned int best = COST_IMPOSSIBLE, parked = loan->parked_count;

	/* Never r0, which the hardware reads when it preempts the thread. */
	for (unsigned int reg = 1; best && reg + temp->count <= market->patch->kernel->grf_count;
	     reg++) {
		unsigned int cost = cost_of(market, temp, reg);

		if (cost < best) {
			best = cost;
			*first = reg;
		}
	}
	if (best == COST_IMPOSSIBLE)
		return false;
	loan->cost += best;
	for (unsigned int reg = *first; reg < *first + temp->count; reg++) {
		xp_regs_add(&market->taken, reg);
		if (overwrites_live(market, temp, *first, reg) && !park(market, reg, half, loan))
			return false;
	}
	if (half && (parked == loan->parked_count || loan->parked[parked].host == IN_ACCUMULATOR))
		market->spare_half = *first;
	return true;
}

static struct loan loan_at(const struct xp_patch *patch, const struct xp_snippet *snippet,
			   uint32_t inst, const struct xp_inflight *inflight)
{
	const struct xp_regs *live = &patch->liveness.before[inst];
	struct market market = {
		.patch = patch,
		.live = live,
		.busy = xp_inflight_registers(inflight),
		.taken = patch->kept,
		/* An integer in acc0 has 64 bits, and takes acc1 too. */
		.accumulator_free =
			!xp_regs_has(live, XP_REGS_ACC) && !xp_regs_has(live, XP_REGS_ACC + 1),
	};
	struct loan loan = { .inst = inst };

	for (unsigned int i = 0; i < snippet->temp_count; i++)
		if (!lend_temp(&market, &snippet->temps[i], &loan.first[i], &loan))
			return (struct loan){ .cost = COST_IMPOSSIBLE };
	return loan;
}

/* Some instructions must stay next to the one before: a chain, or a workaround's dummy csel. */
static bool can_insert_before(const struct xp_inst *inst)
{
	return !(inst[-1].options & XP_OPTION_ATOMIC) && inst[-1].op != XP_OP_CSEL;
}

static struct loan cheapest_loan(const struct xp_patch *patch, const struct xp_snippet *snippet)
{
	const struct xp_block *block = &patch->cfg->blocks.items[snippet->block];
	const struct xp_inst *insts = patch->cfg->code->insts;
	uint32_t last = block->first + (snippet->place == XP_PLACE_START ? 0 : block->count - 1);
	struct xp_inflight inflight = patch->inflight[snippet->block];
	struct loan best = { .cost = COST_IMPOSSIBLE };

	for (uint32_t i = block->first; i <= last && best.cost; i++) {
		if (snippet->place == XP_PLACE_EXIT
			    ? i == last
			    : i == block->first || can_insert_before(&insts[i])) {
			struct loan loan = loan_at(patch, snippet, i, &inflight);

			if (loan.cost < best.cost)
				best = loan;
		}
		xp_inflight_step(&inflight, patch->platform, &insts[i]);
	}
	return best;
}

static void add_with_registers(struct xp_snippet_lines *lines, const struct xp_snippet_line *line,
			       const struct loan *loan)
{
	struct xp_snippet_line named = *line;
	size_t length = 0;

	for (const char *in = line->text; *in && length + sizeof("r255") < sizeof(named.text); in++)
		if (in[0] == 'T' && isdigit((unsigned char)in[1]))
			length += sprintf(named.text + length, "r%u", loan->first[*++in - '0']);
		else
			named.text[length++] = *in;
	named.text[length] = '\0';
	lines->failed |= xp_array_push(lines, named) != 0;
}

static void add_move(struct xp_snippet_lines *lines, const struct xp_platform *platform,
		     const struct parking *parking, bool back)
{
	unsigned int dwords = platform->grf_bytes / sizeof(uint32_t);
	char place[32] = "acc0.0", reg[32];

	snprintf(reg, sizeof(reg), "r%u.0", parking->reg);
	if (parking->host != IN_ACCUMULATOR) {
		dwords /= 2;
		snprintf(place, sizeof(place), "r%u.%u", parking->host, dwords);
	}
	xp_snippet_lines_add(lines, "(W) mov (%u|M0) %s<1>:ud %s<1;1,0>:ud", dwords,
			     back ? reg : place, back ? place : reg);
}

int xp_lend_registers(const struct xp_patch *patch, struct xp_snippet *snippet,
		      struct xp_error *error)
{
	struct xp_snippet_lines lines = { .failed = snippet->lines.failed };
	struct loan loan = cheapest_loan(patch, snippet);

	if (loan.cost == COST_IMPOSSIBLE)
		return xp_fail(
			error, ENOTSUP, "no register or accumulator is free in the block at 0x%x",
			xp_block_first(patch->cfg, &patch->cfg->blocks.items[snippet->block])->pc);
	for (unsigned int i = 0; i < loan.parked_count; i++)
		add_move(&lines, patch->platform, &loan.parked[i], false);
	xp_array_for_each(line, &snippet->lines)
		add_with_registers(&lines, line, &loan);
	for (unsigned int i = loan.parked_count; i--;)
		add_move(&lines, patch->platform, &loan.parked[i], true);
	xp_array_free(&snippet->lines);
	snippet->lines = lines;
	snippet->inst = loan.inst;
	return 0;
}
