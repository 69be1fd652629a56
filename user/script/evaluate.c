/* SPDX-License-Identifier: MIT */
/* Runs clauses on the host. compile.c must give each operator the same meaning. */
#include <inttypes.h>
#include <string.h>

#include "decoder/names.h"
#include "user/output/escape.h"
#include "user/script/run.h"

static struct xp_value evaluate(struct xp_script_run *run, const struct xp_node *node);

static int64_t apply(int op, int64_t a, int64_t b)
{
	switch (op) {
	case '+':
		return (int64_t)((uint64_t)a + b);
	case '-':
		return (int64_t)((uint64_t)a - b);
	case '*':
		return (int64_t)((uint64_t)a * b);
	case '/':
		return !b ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
	case '%':
		return !b || b == -1 ? 0 : a % b;
	case '&':
		return a & b;
	case '|':
		return a | b;
	case '^':
		return a ^ b;
	case XP_PAIR('<', '<'):
		return (int64_t)((uint64_t)a << (b & 63));
	case XP_PAIR('>', '>'):
		return a >> (b & 63);
	case '<':
		return a < b;
	case '>':
		return a > b;
	case XP_PAIR('<', '='):
		return a <= b;
	case XP_PAIR('>', '='):
		return a >= b;
	case XP_PAIR('=', '='):
		return a == b;
	case XP_PAIR('!', '='):
		return a != b;
	case XP_PAIR('&', '&'):
		return a && b;
	default:
		return a || b;
	}
}

static struct xp_script_entry keys_of(struct xp_script_run *run, const struct xp_node *node)
{
	struct xp_script_entry entry = { .count = 1 };
	size_t count = 0;

	for (const struct xp_node *key = node->list; key; key = key->next)
		entry.keys[count++] = evaluate(run, key);
	return entry;
}

/* A variable that was not reached, like a column that is NULL, is 0 or "". */
static struct xp_value typed(const struct xp_node *node, struct xp_value value)
{
	return node->is_text ? XP_TEXT(value.text ?: "") : XP_INT(value.integer);
}

static struct xp_value evaluate(struct xp_script_run *run, const struct xp_node *node)
{
	struct xp_script_entry keys;
	struct xp_value a, b;

	switch (node->kind) {
	case XP_NODE_BUILTIN:
		a = node->builtin->column ? xp_query_get(run->event, node->builtin->column)
					  : XP_INT(run->elapsed_ns);
		run->untimed += !a.kind && !node->is_text;
		return typed(node, a);
	case XP_NODE_VARIABLE:
		return typed(node, run->variables[node->variable]);
	case XP_NODE_READ:
		keys = keys_of(run, node);
		return XP_INT(xp_script_map_read(node->map, &keys));
	case XP_NODE_BINARY:
		a = evaluate(run, node->a);
		b = evaluate(run, node->b);
		return XP_INT(a.text && b.text ? apply(node->op, strcmp(a.text, b.text), 0)
					       : apply(node->op, a.integer, b.integer));
	case XP_NODE_CHOICE:
		return evaluate(run, evaluate(run, node->a).integer ? node->b : node->c);
	default:
		return node->value;
	}
}

static void put_converted(FILE *out, const struct xp_conversion *how, struct xp_value value)
{
	int width = how->is_left ? -how->width : how->width, zeros = how->has_zeros ? width : 0;
	struct xp_buffer text = { 0 };

	if (how->letter == 's')
		xp_escape_terminal(&text, value.text);
	else if (how->letter == 'd')
		xp_buffer_printf(&text, "%0*" PRId64, zeros, value.integer);
	else
		xp_buffer_printf(&text, how->letter == 'u' ? "%0*" PRIu64 : "%0*" PRIx64, zeros,
				 (uint64_t)value.integer);
	fprintf(out, "%*s", width, text.items ?: "");
	xp_buffer_free(&text);
}

void xp_script_printf(FILE *out, const struct xp_node *node,
		      struct xp_value (*value_of)(void *context, const struct xp_node *argument),
		      void *context)
{
	const struct xp_node *argument = node->list;

	for (const char *next = node->value.text; *next;) {
		struct xp_conversion conversion = { .letter = '%' };
		char plain = *next++;

		if (plain == '%')
			next = xp_conversion_read(next, &conversion);
		if (conversion.letter == '%') {
			fputc(plain, out);
		} else {
			put_converted(out, &conversion, value_of(context, argument));
			argument = argument->next;
		}
	}
}

static struct xp_value evaluate_argument(void *run, const struct xp_node *argument)
{
	return evaluate(run, argument);
}

static void write_entry(struct xp_script_run *run, const struct xp_node *node)
{
	struct xp_script_entry entry = keys_of(run, node);
	struct xp_script_map *map = node->map;

	if (node->a)
		entry.value = evaluate(run, node->a).integer;
	if (map->kind == XP_HIST)
		entry.keys[map->key_count] =
			XP_INT(entry.value ? 64 - __builtin_clzll(entry.value) : 0);
	if (node->kind != XP_NODE_UPDATE)
		xp_script_map_delete(map, &entry);
	if (node->a)
		run->is_out_of_memory |= !xp_script_map_merge(map, &entry);
}

static void execute(struct xp_script_run *run, const struct xp_node *node)
{
	for (; node && !run->has_exited; node = node->next)
		if (node->kind == XP_NODE_EXIT)
			run->has_exited = true;
		else if (node->kind == XP_NODE_LET)
			run->variables[node->variable] = evaluate(run, node->a);
		else if (node->kind == XP_NODE_IF)
			execute(run, evaluate(run, node->a).integer ? node->b : node->c);
		else if (node->kind == XP_NODE_PRINTF)
			xp_script_printf(run->out, node, evaluate_argument, run);
		else if (node->kind == XP_NODE_PRINT)
			xp_script_map_print(node->map, run->out);
		else if (node->kind == XP_NODE_CLEAR)
			xp_script_map_clear(node->map);
		else
			write_entry(run, node);
}

void xp_script_run_clause(struct xp_script_run *run, const struct xp_clause *clause)
{
	memset(run->variables, 0, sizeof(run->variables));
	execute(run, clause->body);
}

void xp_script_fire(struct xp_script_run *run, enum xp_event event, const char *name)
{
	xp_array_for_each(clause, &run->script->clauses)
		if (clause->event == event && xp_name_matches(clause->site, name))
			xp_script_run_clause(run, clause);
}
