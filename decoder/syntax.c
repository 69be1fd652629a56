/* SPDX-License-Identifier: MIT */
/*
 *	(W&~f0.1.any16h) op.function (16|M16) (lt)f0.1 (sat)dst src... {options} // comment
 *
 * A word that is not known here fails the instruction: nothing is guessed or skipped.
 */
#include "decoder/syntax.h"

#include <ctype.h>
#include <string.h>

#include "common/util.h"
#include "decoder/platform.h"

struct parser {
	struct xp_inst *inst;
	const char *at;
	bool failed;
};

static bool take(struct parser *p, const char *text)
{
	size_t length = 0;

	for (; text[length]; length++)
		if (p->at[length] != text[length])
			return false;
	p->at += length;
	return true;
}

static void expect(struct parser *p, const char *text)
{
	p->failed |= !take(p, text);
}

static bool at_number(const struct parser *p)
{
	return isdigit((unsigned char)p->at[p->at[0] == '-']);
}

/* Decimal or 0x; a negative one in two's complement. */
static uint64_t number(struct parser *p)
{
	bool negative = take(p, "-");
	int base = take(p, "0x") ? 16 : 10;
	char *end;
	uint64_t value = strtoull(p->at, &end, base);

	p->failed |= end == p->at;
	p->at = end;
	return negative ? -value : value;
}

static bool take_word(struct parser *p, const char *word, size_t length)
{
	return word[0] == p->at[0] && length && strlen(word) == length && take(p, word);
}

/* The value of an enum whose name is the next run of `letters`. */
#define TAKE_NAME(p, letters, name_of, count)                                    \
	({                                                                       \
		size_t length = strspn((p)->at, letters);                        \
		int found = 0;                                                   \
		while (found < (count) && !take_word(p, name_of(found), length)) \
			found++;                                                 \
		(p)->failed |= found == (count);                                 \
		found % (count);                                                 \
	})

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define WORD LETTERS "0123456789"

static void parse_flag(struct parser *p)
{
	expect(p, "f");
	p->inst->flag = 2 * number(p);
	expect(p, ".");
	p->inst->flag += number(p);
}

static void parse_predicate(struct parser *p)
{
	struct xp_inst *inst = p->inst;

	if (!take(p, "("))
		return;
	inst->no_mask = take(p, "W");
	if (!inst->no_mask || take(p, "&")) {
		inst->predicate_inverse = take(p, "~");
		parse_flag(p);
		inst->predicate = take(p, ".any")   ? XP_PREDICATE_ANY
				  : take(p, ".all") ? XP_PREDICATE_ALL
						    : XP_PREDICATE_LANE;
		if (at_number(p)) {
			inst->predicate_group = number(p);
			expect(p, "h");
		}
	}
	expect(p, ") ");
}

static void parse_function(struct parser *p)
{
	struct xp_inst *inst = p->inst;

	if (inst->op == XP_OP_MATH) {
		inst->math = TAKE_NAME(p, WORD, xp_math_name, XP_MATH_COUNT);
	} else if (inst->op == XP_OP_SYNC) {
		inst->sync = TAKE_NAME(p, WORD, xp_sync_name, XP_SYNC_COUNT);
	} else if (xp_inst_is_send(inst)) {
		inst->sfid = TAKE_NAME(p, WORD, xp_sfid_name, XP_SFID_COUNT);
	} else if (inst->op == XP_OP_BFN) {
		inst->truth_table = number(p);
	} else if (inst->op == XP_OP_DPAS || inst->op == XP_OP_DPASW) {
		inst->dpas.depth = number(p);
		expect(p, "x");
		inst->dpas.repeat = number(p);
	} else {
		expect(p, "b");
		inst->options |= XP_OPTION_BRANCH_CONTROL;
	}
}

static bool at_condition(const struct parser *p)
{
	return p->at[0] == ' ' && p->at[1] == '(' && strspn(p->at + 2, LETTERS) == 2;
}

static void parse_operation(struct parser *p)
{
	struct xp_inst *inst = p->inst;

	inst->op = TAKE_NAME(p, WORD, xp_op_name, XP_OP_COUNT);
	if (take(p, "."))
		parse_function(p);
	inst->exec_size = 1;
	if (p->at[0] == ' ' && p->at[1] == '(' && isdigit((unsigned char)p->at[2])) {
		expect(p, " (");
		inst->exec_size = number(p);
		expect(p, "|M");
		inst->first_channel = number(p);
		expect(p, ")");
	}
	if (at_condition(p)) {
		expect(p, " (");
		inst->condition = TAKE_NAME(p, LETTERS, xp_condition_name, XP_CONDITION_COUNT);
		expect(p, ")");
		parse_flag(p);
	}
}

static void set_region(struct xp_operand *operand, uint8_t vstride, uint8_t width, uint8_t hstride)
{
	operand->vstride = vstride;
	operand->width = width;
	operand->hstride = hstride;
}

/* <h>, <v;h>, <v;w,h>, or <w,h> with an address for each row. */
static void parse_region(struct parser *p, struct xp_operand *operand)
{
	uint8_t first = number(p), second;

	operand->per_row = take(p, ",");
	second = operand->per_row || take(p, ";") ? number(p) : 0;
	if (operand->per_row)
		set_region(operand, 0, first, second);
	else if (take(p, ","))
		set_region(operand, first, second, number(p));
	else if (second) /* rows follow one another, or all are the same one */
		set_region(operand, first, first ? MAX(first / second, 1) : p->inst->exec_size,
			   second);
	else
		set_region(operand, first, 1, 0);
	p->failed |= !operand->width;
	expect(p, ">");
}

static void parse_indirect(struct parser *p, struct xp_operand *operand)
{
	operand->kind = XP_OPERAND_INDIRECT;
	operand->file = take(p, "s0.") ? XP_FILE_SCALAR : XP_FILE_GRF;
	if (operand->file == XP_FILE_GRF)
		expect(p, "a0.");
	operand->address_subreg = number(p);
	if (take(p, ","))
		operand->address_offset = (int16_t)number(p);
	expect(p, "]");
}

/* Returns the subregister, which counts in elements of a type that is still to come. */
static unsigned int parse_register(struct parser *p, struct xp_operand *operand)
{
	operand->kind = XP_OPERAND_REGISTER;
	operand->file = TAKE_NAME(p, LETTERS, xp_file_name, XP_FILE_COUNT);
	if (at_number(p))
		operand->reg = number(p);
	p->failed |= operand->reg >= (operand->file == XP_FILE_GRF ? XP_GRF_MAX_COUNT : 16);
	if (take(p, ".mme"))
		operand->mme = number(p);
	else if (!take(p, ".nomme") && take(p, "."))
		return number(p);
	return 0;
}

static void parse_operand(struct parser *p, struct xp_operand *operand)
{
	unsigned int subreg = 0, bits;

	expect(p, " ");
	operand->mme = XP_NO_MME;
	set_region(operand, 1, 1, 0);
	p->inst->saturate |= take(p, "(sat)");
	if (at_number(p)) {
		operand->kind = XP_OPERAND_IMMEDIATE;
		operand->immediate = number(p);
		set_region(operand, 0, 1, 0);
	} else {
		operand->negate = take(p, "-") || take(p, "~");
		operand->absolute = take(p, "(abs)");
		if (take(p, "r["))
			parse_indirect(p, operand);
		else
			subreg = parse_register(p, operand);
	}
	if (take(p, "<"))
		parse_region(p, operand);
	if (p->at[0] == ':' && isalpha((unsigned char)p->at[1]) && take(p, ":"))
		operand->type = TAKE_NAME(p, WORD, xp_type_name, XP_TYPE_COUNT);
	bits = xp_type_bits(operand->type);
	operand->offset_bytes = subreg * bits / 8;
	if (operand->type != XP_TYPE_V && operand->type != XP_TYPE_UV)
		operand->immediate &= UINT64_MAX >> (64 - bits);
}

static bool at_operand(const struct parser *p)
{
	return !p->failed && p->at[0] == ' ' && p->at[1] != '{' && p->at[1] != '/';
}

static void parse_sources(struct parser *p)
{
	while (at_operand(p) && p->inst->src_count < XP_COUNT_OF(p->inst->src))
		parse_operand(p, &p->inst->src[p->inst->src_count++]);
}

static uint32_t parse_descriptor(struct parser *p, bool *in_a0)
{
	*in_a0 = take(p, "a0.");
	return number(p) * (*in_a0 ? sizeof(uint32_t) : 1);
}

#define LSC_LOAD_BLOCK_2D 3

static void set_send_lengths(struct xp_inst *inst)
{
	struct xp_send *send = &inst->send;

	if (send->src1_length < 0 && !send->ex_desc_in_a0)
		send->src1_length = xp_bits(send->ex_desc, 10, 6);
	send->src0_length = send->desc_in_a0 ? -1 : (int)xp_bits(send->desc, 28, 25);
	send->dst_length = send->desc_in_a0 ? -1 : (int)xp_bits(send->desc, 24, 20);
	/* The field cannot say 32, which a block load may return. */
	if (send->dst_length == 31 && inst->sfid == XP_SFID_UGM &&
	    xp_bits(send->desc, 5, 0) == LSC_LOAD_BLOCK_2D)
		send->dst_length = 32;
}

static void parse_send(struct parser *p)
{
	struct xp_inst *inst = p->inst;
	struct xp_send *send = &inst->send;

	parse_operand(p, &inst->dst);
	parse_operand(p, &inst->src[0]);
	inst->src_count = 2;
	if (inst->src[0].kind == XP_OPERAND_INDIRECT) {
		inst->src[1].kind = XP_OPERAND_REGISTER;
	} else {
		parse_operand(p, &inst->src[1]);
		send->src1_length = take(p, ":") ? (int)number(p) : -1;
	}
	expect(p, " ");
	send->ex_desc = parse_descriptor(p, &send->ex_desc_in_a0);
	if (take(p, ":")) {
		send->ex_desc_immediate = send->ex_desc;
		send->ex_desc = parse_descriptor(p, &send->ex_desc_in_a0);
	}
	expect(p, " ");
	send->desc = parse_descriptor(p, &send->desc_in_a0);
	set_send_lengths(inst);
}

static void parse_branch(struct parser *p)
{
	struct xp_inst *inst = p->inst;

	if (inst->op == XP_OP_CALL || inst->op == XP_OP_CALLA)
		parse_operand(p, &inst->dst);
	parse_sources(p);
	if (inst->src[0].kind != XP_OPERAND_IMMEDIATE || inst->op == XP_OP_CALLA)
		return;
	inst->target_count = inst->src_count;
	inst->jip = (int32_t)inst->src[0].immediate;
	inst->uip = (int32_t)inst->src[1].immediate;
	inst->src_count = 0;
	memset(inst->src, 0, sizeof(inst->src));
}

/* ($1,$4) */
static void parse_token_set(struct parser *p)
{
	struct xp_operand *mask = &p->inst->src[p->inst->src_count++];

	*mask = (struct xp_operand){ XP_OPERAND_IMMEDIATE, .type = XP_TYPE_UD, .width = 1,
				     .mme = XP_NO_MME };
	while (take(p, "$") || take(p, ",$"))
		mask->immediate |= 1u << (number(p) % 32);
	expect(p, ")");
}

static void parse_operands(struct parser *p)
{
	struct xp_inst *inst = p->inst;

	if (xp_inst_is_send(inst)) {
		parse_send(p);
	} else if (xp_inst_is_branch(inst)) {
		parse_branch(p);
	} else if (inst->op == XP_OP_SYNC && take(p, " (")) {
		parse_token_set(p);
	} else {
		if (inst->op != XP_OP_SYNC && inst->op != XP_OP_WAIT && at_operand(p))
			parse_operand(p, &inst->dst);
		parse_sources(p);
	}
}

static void parse_option(struct parser *p)
{
	static const struct {
		const char *name;
		uint32_t option;
	} options[] = {
		{ "Compacted", XP_OPTION_COMPACTED },
		{ "EOT", XP_OPTION_EOT },
		{ "AccWrEn", XP_OPTION_ACC_WRITE },
		{ "Atomic", XP_OPTION_ATOMIC },
		{ "ExBSO", XP_OPTION_EX_BSO },
		{ "Breakpoint", XP_OPTION_BREAKPOINT },
		{ "Serialize", XP_OPTION_SERIALIZE },
		{ "NoAccSBSet", 0 },
		{ "Fwd", 0 },
	};
	static const char *const pipes[] = {
		[XP_PIPE_INT] = "I@",	 [XP_PIPE_FLOAT] = "F@",  [XP_PIPE_LONG] = "L@",
		[XP_PIPE_MATH] = "M@",	 [XP_PIPE_SCALAR] = "S@", [XP_PIPE_ALL] = "A@",
		[XP_PIPE_IMPLIED] = "@",
	};
	struct xp_swsb *swsb = &p->inst->swsb;

	if (take(p, "$")) {
		swsb->token = number(p) % 32;
		swsb->token_use = take(p, ".src")   ? XP_TOKEN_SRC
				  : take(p, ".dst") ? XP_TOKEN_DST
						    : XP_TOKEN_SET;
		return;
	}
	for (enum xp_pipe pipe = XP_PIPE_INT; pipe < XP_COUNT_OF(pipes); pipe++)
		if (take(p, pipes[pipe])) {
			swsb->pipe = pipe;
			swsb->distance = number(p);
			return;
		}
	for (size_t i = 0; i < XP_COUNT_OF(options); i++)
		if (take(p, options[i].name)) {
			p->inst->options |= options[i].option;
			return;
		}
	p->failed = true;
}

bool xp_syntax_parse(struct xp_inst *inst)
{
	struct parser p = { .inst = inst, .at = inst->text };

	parse_predicate(&p);
	parse_operation(&p);
	parse_operands(&p);
	if (take(&p, " {")) {
		do
			parse_option(&p);
		while (take(&p, ","));
		expect(&p, "}");
	}
	return !p.failed && (!*p.at || take(&p, " //"));
}
