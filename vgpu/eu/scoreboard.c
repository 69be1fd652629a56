/* SPDX-License-Identifier: MIT */
#include "vgpu/eu/scoreboard.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "decoder/message.h"

/* Of the instructions of a dpas macro, until the last one names the token. */
#define SHARED_TOKEN 0xff
#define NO_OVERLAP (-1)

enum unit {
	UNIT_NONE,
	UNIT_MATH,
	UNIT_DPAS,
	UNIT_SEND,
	UNIT_LOCAL = 0x100
};

/* After so many later instructions in its pipe, one has retired whether it was waited for or not.
 */
static const struct {
	uint8_t depth;
	const char *letter;
} pipes[XP_EU_PIPES] = { { 11, "I" }, { 11, "F" }, { 15, "L" }, { 18, "M" }, { 11, "S" } };

static void classify(const struct xp_platform *platform, const struct xp_inst *inst,
		     struct xp_eu_usage *usage)
{
	struct xp_message message;
	struct xp_error ignored;

	if (!xp_inst_is_send(inst)) {
		usage->unit =
			inst->op == XP_OP_DPAS || inst->op == XP_OP_DPASW ? UNIT_DPAS : UNIT_MATH;
		return;
	}
	usage->unit = UNIT_SEND + inst->sfid;
	if (xp_message_decode(platform, inst, &message, &ignored))
		return;
	if (message.model == XP_ADDRESS_LOCAL)
		usage->unit |= UNIT_LOCAL;
	usage->is_fence = message.kind == XP_MESSAGE_FENCE;
}

static unsigned int copy_spans(const struct xp_accesses *accesses, struct xp_span *out)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < accesses->count; i++)
		if (accesses->spans[i].start < XP_SPACE_ACC)
			out[count++] = accesses->spans[i];
	return count;
}

static enum xp_file untracked_file(const struct xp_inst *inst)
{
	for (unsigned int i = 0; i <= inst->src_count; i++) {
		const struct xp_operand *operand = i < inst->src_count ? &inst->src[i] : &inst->dst;
		enum xp_file file = operand->file;

		if (operand->kind == XP_OPERAND_REGISTER &&
		    (file == XP_FILE_STATE || file == XP_FILE_CONTROL || file == XP_FILE_CE ||
		     file == XP_FILE_TIME))
			return file;
	}
	return XP_FILE_NULL;
}

int xp_eu_usage_init(const struct xp_platform *platform, const struct xp_inst *inst, int64_t offset,
		     struct xp_eu_usage *out)
{
	struct xp_footprint footprint;

	xp_inst_footprint(platform, inst, &footprint);
	*out = (struct xp_eu_usage){
		.inst = inst,
		.offset = offset,
		.pipe = xp_inst_pipe(platform, inst),
		.wait_pipe = xp_inst_wait_pipe(platform, inst),
		.untracked = untracked_file(inst),
		.spans = calloc(footprint.reads.count + footprint.writes.count + 1,
				sizeof(*out->spans)),
	};
	if (!out->spans)
		return -ENOMEM;
	if (xp_inst_takes_token(platform, inst))
		classify(platform, inst, out);
	/* A workaround on pvc moves single dwords to null, whatever they hold. */
	if (inst->op != XP_OP_MOV || inst->exec_size > 1 || inst->condition ||
	    inst->dst.file != XP_FILE_NULL)
		out->read_count = copy_spans(&footprint.reads, out->spans);
	out->write_count = copy_spans(&footprint.writes, out->spans + out->read_count);
	return 0;
}

static unsigned int span_end(const struct xp_span *span)
{
	return span->start + (span->count - 1) * span->stride + span->size;
}

static int span_overlap(const struct xp_span *a, const struct xp_span *b)
{
	if (a->start >= span_end(b) || b->start >= span_end(a))
		return NO_OVERLAP;
	for (unsigned int i = 0, j = 0; i < a->count && j < b->count;) {
		unsigned int at_a = a->start + i * a->stride, at_b = b->start + j * b->stride;

		if (at_a + a->size <= at_b)
			i++;
		else if (at_b + b->size <= at_a)
			j++;
		else
			return MAX(at_a, at_b);
	}
	return NO_OVERLAP;
}

/* A byte that is both in a's reads or writes and in b's. */
static int overlap(const struct xp_eu_usage *a, bool a_writes, const struct xp_eu_usage *b,
		   bool b_writes)
{
	const struct xp_span *of_a = a->spans + (a_writes ? a->read_count : 0),
			     *of_b = b->spans + (b_writes ? b->read_count : 0);
	int byte = NO_OVERLAP;

	for (unsigned int i = 0; i < (a_writes ? a->write_count : a->read_count); i++)
		for (unsigned int j = 0;
		     j < (b_writes ? b->write_count : b->read_count) && byte == NO_OVERLAP; j++)
			byte = span_overlap(&of_a[i], &of_b[j]);
	return byte;
}

struct hazard {
	int byte;
	bool writes, earlier_writes;
};

static bool find_hazard(const struct xp_eu_usage *usage, bool writes,
			const struct xp_eu_usage *earlier, bool earlier_writes, struct hazard *out)
{
	*out = (struct hazard){ overlap(usage, writes, earlier, earlier_writes), writes,
				earlier_writes };
	return out->byte != NO_OVERLAP;
}

static int report(const struct xp_platform *platform, const struct hazard *hazard,
		  const struct xp_eu_usage *earlier, const char *wait, struct xp_error *error)
{
	return xp_fail(error, EFAULT,
		       "it %s r%u, which `%s` at %s0x%" PRIx64
		       " may still be %s; it must wait for %s",
		       hazard->writes ? "writes" : "reads", hazard->byte / platform->grf_bytes,
		       earlier->inst->text, earlier->offset < 0 ? "-" : "+",
		       (uint64_t)imaxabs(earlier->offset),
		       hazard->earlier_writes ? "writing" : "reading", wait);
}

static int check_pipes(const struct xp_platform *platform, const struct xp_eu_scoreboard *board,
		       const struct xp_eu_usage *usage, struct xp_error *error)
{
	struct hazard hazard;
	char wait[16];

	for (unsigned int pipe = 0; pipe < XP_EU_PIPES; pipe++) {
		for (unsigned int i = 0; i < pipes[pipe].depth && board->pipes[pipe][i]; i++) {
			const struct xp_eu_usage *earlier = board->pipes[pipe][i];

			if (!find_hazard(usage, false, earlier, true, &hazard) &&
			    (usage->pipe == earlier->pipe ||
			     (!find_hazard(usage, true, earlier, true, &hazard) &&
			      !find_hazard(usage, true, earlier, false, &hazard))))
				continue;
			snprintf(wait, sizeof(wait), "%s@%u",
				 xp_platform_has(platform, XP_CAP_PIPES) ? pipes[pipe].letter : "",
				 MIN(i + 1, 7));
			return report(platform, &hazard, earlier, wait, error);
		}
	}
	return 0;
}

/*
 * The hardware tracks nothing for these registers, so their instruction and the next must each find
 * the pipes empty. Only after ce0 is the next checked: the compiler omits that wait across a label.
 */
static int check_untracked(const struct xp_eu_scoreboard *board, const struct xp_eu_usage *usage,
			   struct xp_error *error)
{
	for (unsigned int pipe = 0; pipe < XP_EU_PIPES; pipe++) {
		const struct xp_eu_usage *earlier = board->pipes[pipe][0];

		if (earlier && usage->untracked)
			return xp_fail(error, EFAULT,
				       "it uses %s, so it must wait for all pipes at distance 1",
				       xp_file_name(usage->untracked));
		if (earlier && earlier->untracked == XP_FILE_CE && (usage->pipe || usage->unit))
			return xp_fail(error, EFAULT,
				       "it follows a read of ce0, so it must wait for that");
	}
	return 0;
}

static int check_flights(const struct xp_platform *platform, const struct xp_eu_scoreboard *board,
			 const struct xp_eu_usage *usage, struct xp_error *error)
{
	bool must_be_fenced = usage->inst->options & XP_OPTION_EOT &&
			      xp_platform_has(platform, XP_CAP_FENCE_BEFORE_EOT);
	struct hazard hazard;
	char wait[16];

	for (unsigned int i = 0; i < board->flight_count; i++) {
		const struct xp_eu_usage *earlier = board->flights[i];

		if (must_be_fenced && earlier->is_fence && earlier->inst->sfid == XP_SFID_UGM)
			return xp_fail(
				error, EFAULT,
				"the thread ends before its fence has; it must wait for $%u.dst",
				board->tokens[i]);
		if (usage->unit == UNIT_DPAS && earlier->unit == UNIT_DPAS)
			continue;
		if ((board->parked_until[i] ||
		     !find_hazard(usage, false, earlier, true, &hazard)) &&
		    !find_hazard(usage, true, earlier, true, &hazard) &&
		    (!board->reading[i] || usage->unit == earlier->unit ||
		     !find_hazard(usage, true, earlier, false, &hazard)))
			continue;
		snprintf(wait, sizeof(wait), "$%u.%s", board->tokens[i],
			 hazard.earlier_writes ? "dst" : "src");
		return report(platform, &hazard, earlier, wait, error);
	}
	return 0;
}

static void wait_for_tokens(struct xp_eu_scoreboard *board, uint32_t tokens, bool for_results)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < board->flight_count; i++) {
		if (board->tokens[i] == SHARED_TOKEN || !(tokens >> board->tokens[i] & 1))
			continue;
		for (unsigned int j = 0; j <= i; j++)
			if (board->flights[j] && board->flights[j]->unit == board->flights[i]->unit)
				board->reading[j] = false;
		if (for_results)
			board->flights[i] = NULL;
	}
	for (unsigned int i = 0; i < board->flight_count; i++) {
		if (!board->flights[i] || (!board->reading[i] && !board->flights[i]->write_count))
			continue;
		board->flights[kept] = board->flights[i];
		board->tokens[kept] = board->tokens[i];
		board->parked_until[kept] = board->parked_until[i];
		board->reading[kept++] = board->reading[i];
	}
	for (unsigned int i = kept; i < board->flight_count; i++) {
		board->flights[i] = NULL;
		board->parked_until[i] = board->tokens[i] = board->reading[i] = 0;
	}
	board->flight_count = kept;
}

static void wait(struct xp_eu_scoreboard *board, const struct xp_eu_usage *usage)
{
	const struct xp_inst *inst = usage->inst;

	for (unsigned int pipe = 0; pipe < XP_EU_PIPES && inst->swsb.distance; pipe++)
		if (usage->wait_pipe == XP_PIPE_ALL || usage->wait_pipe == XP_PIPE_INT + pipe)
			for (unsigned int i = inst->swsb.distance - 1; i < XP_EU_MAX_PIPE_DEPTH;
			     i++)
				board->pipes[pipe][i] = NULL;
	/* Taking a token stalls until its last user has finished. */
	if (inst->swsb.token_use)
		wait_for_tokens(board, 1U << inst->swsb.token,
				inst->swsb.token_use != XP_TOKEN_SRC);
	if (inst->op == XP_OP_SYNC && (inst->sync == XP_SYNC_ALLRD || inst->sync == XP_SYNC_ALLWR))
		wait_for_tokens(board,
				inst->src[0].kind == XP_OPERAND_IMMEDIATE ? inst->src[0].immediate
									  : UINT32_MAX,
				inst->sync == XP_SYNC_ALLWR);
}

static int take_off(struct xp_eu_scoreboard *board, const struct xp_eu_usage *usage,
		    struct xp_error *error)
{
	const struct xp_inst *inst = usage->inst;
	bool has_token = inst->swsb.token_use == XP_TOKEN_SET;

	if (inst->options & XP_OPTION_EOT)
		return 0;
	if (!has_token && usage->unit != UNIT_DPAS)
		return xp_fail(error, EFAULT, "it completes out of order but takes no token");
	if (board->flight_count == XP_EU_MAX_FLIGHTS)
		return xp_fail(error, EFAULT, "too many instructions share one token");
	board->flights[board->flight_count] = usage;
	board->tokens[board->flight_count] = SHARED_TOKEN;
	board->reading[board->flight_count++] = true;
	for (unsigned int i = 0; i < board->flight_count && has_token; i++)
		if (board->tokens[i] == SHARED_TOKEN && board->flights[i]->unit == usage->unit)
			board->tokens[i] = inst->swsb.token;
	return 0;
}

int xp_eu_scoreboard_issue(const struct xp_platform *platform, struct xp_eu_scoreboard *board,
			   const struct xp_eu_usage *usage, struct xp_error *error)
{
	int err;

	wait(board, usage);
	err = check_flights(platform, board, usage, error)
		      ?: check_pipes(platform, board, usage, error);
	err = err ?: check_untracked(board, usage, error);
	if (err)
		return err;
	if (usage->unit)
		return take_off(board, usage, error);
	if (usage->pipe) {
		unsigned int pipe = usage->pipe - XP_PIPE_INT;

		memmove(&board->pipes[pipe][1], &board->pipes[pipe][0],
			(pipes[pipe].depth - 1) * sizeof(usage));
		board->pipes[pipe][0] = usage;
	}
	return 0;
}

void xp_eu_scoreboard_pass(struct xp_eu_scoreboard *board, const struct xp_eu_usage *from,
			   const struct xp_eu_usage *to)
{
	const struct xp_inst *branch = from->inst;
	bool jumps = to->offset != from->offset + branch->size_bytes;
	bool leaves = (branch->op == XP_OP_GOTO || branch->op == XP_OP_ELSE ||
		       branch->op == XP_OP_BREAK) &&
		      branch->uip > 0 && (jumps || !branch->predicate);

	/* A jump takes long enough for the pipes to drain: the compiler counts distances by
	 * address. */
	if (jumps)
		memset(board->pipes, 0, sizeof(board->pipes));
	/* Once all lanes have left, others may read registers that are in flight only for those. */
	for (unsigned int i = 0; i < board->flight_count; i++) {
		if (leaves && !board->parked_until[i] && !board->flights[i]->inst->no_mask &&
		    board->flights[i]->write_count)
			board->parked_until[i] = from->offset + branch->uip;
		if (board->parked_until[i] <= to->offset)
			board->parked_until[i] = 0;
	}
}
