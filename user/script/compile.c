/* SPDX-License-Identifier: MIT */
/* Turns GPU clauses into OpenCL C. Every value is a long, and arithmetic wraps. */
#include <inttypes.h>

#include "user/script/run.h"

/* The slots of `parts` are 16 bytes apart and fewer than 2^16, so their addresses number them. */
static const char parts[] = "XP_INLINE ulong part(long value) {\n"
			    "__global ulong *slot = xp_hash_at(parts, value);\n"
			    "return *slot = (ulong)slot >> 4 & 0xffff;\n"
			    "}\n";

static const char prelude[] =
	"#include <xeprobe/probe.h>\n"
	"XP_INLINE long quotient(long a, long b) {\n"
	"return !b ? 0 : b == -1 ? -(ulong)a : a / b; }\n"
	"XP_INLINE long rest(long a, long b) { return !b || b == -1 ? 0 : a % b; }\n";

struct compiler {
	const struct xp_script *script;
	struct xp_buffer *out;
	size_t printed_values;
};

size_t xp_parts_in_probe(const struct xp_node *statement)
{
	size_t count = statement->map && statement->map->kind == XP_HIST;

	for (const struct xp_node *part = statement->list; part; part = part->next)
		count += xp_node_is_in_probe(part);
	return count;
}

static void put_value(struct xp_buffer *out, const char *before, const struct xp_node *node,
		      const char *after)
{
	char op[] = { (char)(node->op >> 8 ?: ' '), (char)node->op, 0 };
	bool wraps = node->op == '+' || node->op == '-' || node->op == '*';

	xp_buffer_printf(out, "%s(long)(", before);
	if (node->kind == XP_NODE_CONSTANT) {
		xp_buffer_printf(out, "%" PRIu64 "ul", (uint64_t)node->value.integer);
	} else if (node->kind == XP_NODE_BUILTIN) {
		xp_buffer_printf(out, "%s", node->builtin->code);
	} else if (node->kind == XP_NODE_VARIABLE) {
		xp_buffer_printf(out, "v%zu", node->variable);
	} else if (node->kind == XP_NODE_CHOICE) {
		put_value(out, "", node->a, " ? ");
		put_value(out, "", node->b, " : ");
		put_value(out, "", node->c, "");
	} else if (node->op == '/' || node->op == '%') {
		put_value(out, node->op == '/' ? "quotient(" : "rest(", node->a, ", ");
		put_value(out, "", node->b, ")");
	} else {
		put_value(out, wraps || node->op == XP_PAIR('<', '<') ? "(ulong)" : "", node->a,
			  op);
		put_value(out, " ", node->b, "");
	}
	xp_buffer_printf(out, ")%s", after);
}

static void put_update(struct xp_buffer *out, const struct xp_node *node, size_t number)
{
	enum xp_aggregate kind = node->map->kind;
	size_t count = xp_parts_in_probe(node);
	const char *add = count > 1 ? "key = key << 16 | part(" : "key = (";

	put_value(out, "{ long value = ", node->a, "; ulong key = 0;\n");
	for (const struct xp_node *key = node->list; key; key = key->next)
		if (xp_node_is_in_probe(key))
			put_value(out, add, key, ");\n");
	if (kind == XP_HIST)
		xp_buffer_printf(out, "%s64 - clz((ulong)value));\n", add);
	xp_buffer_printf(out, "__global ulong *cell = %sstatement%zu%s;\natom_inc(cell);\n",
			 count ? "xp_hash_at(" : "", number, count ? ", key)" : "");
	if (kind != XP_COUNT && kind != XP_HIST)
		xp_buffer_printf(out, "atom_%s(cell + 1, (ulong)value ^ %" PRIu64 "ul);\n",
				 xp_extreme_mask(kind) ? "max" : "add", xp_extreme_mask(kind));
	xp_buffer_printf(out, "}\n");
}

static void put_printf(const struct compiler *compiler, const struct xp_node *node, size_t number)
{
	xp_buffer_printf(compiler->out, "xp_ring_write(printed, %zu", number);
	for (const struct xp_node *argument = node->list; argument; argument = argument->next)
		if (xp_node_is_in_probe(argument))
			put_value(compiler->out, ", ", argument, "");
	for (size_t i = xp_parts_in_probe(node); i < compiler->printed_values; i++)
		xp_buffer_printf(compiler->out, ", 0");
	xp_buffer_printf(compiler->out, ");\n");
}

static void put_block(const struct compiler *compiler, const struct xp_node *node)
{
	struct xp_buffer *out = compiler->out;

	xp_buffer_printf(out, "{\n");
	for (; node; node = node->next)
		if (node->kind == XP_NODE_LET) {
			xp_buffer_printf(out, "v%zu", node->variable);
			put_value(out, " = ", node->a, ";\n");
		} else if (node->kind == XP_NODE_IF) {
			put_value(out, "if (", node->a, ") ");
			put_block(compiler, node->b);
			xp_buffer_printf(out, "else ");
			put_block(compiler, node->c);
		} else if (node->kind == XP_NODE_PRINTF) {
			put_printf(compiler, node, node - compiler->script->nodes);
		} else {
			put_update(out, node, node - compiler->script->nodes);
		}
	xp_buffer_printf(out, "}\n");
}

static void put_declarations(struct compiler *compiler)
{
	const struct xp_script *script = compiler->script;
	struct xp_buffer *out = compiler->out;
	bool has_parts = false, has_ring = false;

	for (size_t i = 0; i < script->node_count; i++) {
		const struct xp_node *node = &script->nodes[i];
		size_t count = xp_parts_in_probe(node);

		if (!(node->events & XP_GPU_EVENTS))
			continue;
		if (node->kind == XP_NODE_PRINTF) {
			has_ring = true;
			compiler->printed_values = MAX(compiler->printed_values, count);
		} else if (node->kind == XP_NODE_UPDATE && count) {
			has_parts |= count > 1;
			xp_buffer_printf(out, "XP_WIDE_HASH(statement%zu, %d, 2);\n", i,
					 XP_SCRIPT_MAX_GPU_KEYS);
		} else if (node->kind == XP_NODE_UPDATE) {
			xp_buffer_printf(out, "XP_ARRAY(ulong, statement%zu, 2);\n", i);
		}
	}
	if (has_parts)
		xp_buffer_printf(out, "XP_HASH(parts, %d);\n%s", XP_SCRIPT_MAX_GPU_PARTS, parts);
	if (has_ring)
		xp_buffer_printf(out, "XP_RING(printed, \"node%.*s\");\n",
				 2 * (int)compiler->printed_values, ",a,b,c,d,e");
}

/* OpenCL C has trigraphs, which a glob must not form. */
static void put_site(struct xp_buffer *out, const char *site)
{
	xp_buffer_printf(out, "XP_PROBE(\"");
	for (; *site; site++)
		xp_buffer_printf(out, "%s%c", *site == '?' ? "\\" : "", *site);
	xp_buffer_printf(out, "\")");
}

void xp_script_compile(const struct xp_script *script, struct xp_buffer *out)
{
	struct compiler compiler = { .script = script, .out = out };

	xp_buffer_printf(out, "%s", prelude);
	put_declarations(&compiler);
	xp_array_for_each(clause, &script->clauses) {
		if (clause->event < XP_ON_GPU)
			continue;
		put_site(out, clause->site);
		xp_buffer_printf(out, " void site%td(void) {\n",
				 clause - script->clauses.items + 1);
		for (int i = 0; i < XP_SCRIPT_MAX_VARIABLES; i++)
			xp_buffer_printf(out, "long v%d = 0; ", i);
		put_block(&compiler, clause->body);
		xp_buffer_printf(out, "}\n");
	}
}
