/* SPDX-License-Identifier: MIT */
/* Rows with frames as text: a tree for each process, without the frames above main(). */
#include <string.h>
#include <sys/queue.h>

#include "user/output/escape.h"
#include "user/views/callpaths.h"

#define NAME_WIDTH 100

struct node {
	STAILQ_HEAD(, node) children;
	STAILQ_ENTRY(node) in_parent;
	bool has_row;
	struct xp_value values[XP_TABLE_MAX_COLUMNS]; /* numbers only */
	char name[];
};

struct tree {
	struct xp_column columns[XP_TABLE_MAX_COLUMNS + 1]; /* the numbers, then the name */
	bool is_set[XP_TABLE_MAX_COLUMNS];
	size_t numbers;
	struct node *root;
};

static struct node *new_node(const char *name)
{
	struct node *node = calloc(1, sizeof(*node) + strlen(name) + 1);

	if (node) {
		STAILQ_INIT(&node->children);
		memcpy(node->name, name, strlen(name) + 1);
	}
	return node;
}

/* A row cannot share its node with another that has the same frames. */
static struct node *get_child(struct node *parent, const char *name, bool is_for_row)
{
	struct node *child;

	if (!parent)
		return NULL;
	for (child = STAILQ_FIRST(&parent->children); child; child = STAILQ_NEXT(child, in_parent))
		if (!strcmp(child->name, name) && !(is_for_row && child->has_row))
			return child;
	child = new_node(name);
	if (child)
		STAILQ_INSERT_TAIL(&parent->children, child, in_parent);
	return child;
}

static bool add_row(struct tree *tree, const struct xp_query *query)
{
	const char *frames = xp_query_get_text(query, "frames"), *main = strstr(frames, "\nmain\n");
	struct xp_buffer lines = { 0 };
	struct node *node = tree->root;

	xp_buffer_printf(&lines, "%s (%s) %s\n%s", xp_query_get_text(query, "comm"),
			 xp_query_get_text(query, "pid"), xp_query_get_text(query, "container"),
			 main ? main + 1 : frames);
	for (char *rest = lines.items, *name; (name = strsep(&rest, "\n"));)
		node = get_child(node, name, !rest);
	if (lines.failed)
		node = NULL;
	for (size_t i = 0; node && i < tree->numbers; i++) {
		struct xp_value value = xp_query_get(query, tree->columns[i].name);

		node->values[i] = value.kind == XP_VALUE_TEXT ? XP_NULL : value;
		tree->is_set[i] |= node->values[i].kind != XP_VALUE_NULL;
		node->has_row = true;
	}
	xp_buffer_free(&lines);
	return node;
}

/* Frees the nodes as it goes. */
static void print_below(const struct tree *tree, struct xp_table *table, struct node *parent,
			int indent)
{
	for (struct node *node = STAILQ_FIRST(&parent->children), *next; node; node = next) {
		struct xp_buffer name = { 0 };

		next = STAILQ_NEXT(node, in_parent);
		for (size_t i = 0; !node->has_row && i < tree->numbers; i++)
			node->values[i] = XP_TEXT(tree->is_set[i] ? "" : NULL);
		xp_text_shorten(node->name, NAME_WIDTH);
		xp_buffer_printf(&name, "%*s%s", indent, "", node->name);
		node->values[tree->numbers] = XP_TEXT(name.items);
		xp_table_row(table, node->values);
		xp_buffer_free(&name);
		print_below(tree, table, node, indent + 1);
	}
	free(parent);
}

int xp_print_call_tree(const struct xp_view *view, struct xp_report *report, struct xp_error *error)
{
	struct xp_query query = xp_query_start(report, view->sql, NULL, 0);
	struct tree tree = { .root = new_node("") };
	bool has_memory = tree.root;
	struct xp_table *table;
	int err;

	for (const struct xp_column *column = view->columns; column->name; column++)
		if (column->use != XP_SHOW_IN_DATA && column->type != XP_COLUMN_ID &&
		    column->type != XP_COLUMN_TEXT && column->type != XP_COLUMN_NAME)
			tree.columns[tree.numbers++] = *column;
	tree.columns[tree.numbers] = (struct xp_column){ .name = "path" };
	while (has_memory && xp_query_next(&query)) {
		has_memory = add_row(&tree, &query);
		report->has_printed = true;
	}
	err = xp_query_end(&query, error) ?: has_memory ? 0 : xp_fail_memory(error);
	table = xp_table_begin(report->out, XP_FORMAT_TEXT, view->name, tree.columns);
	if (tree.root)
		print_below(&tree, table, tree.root, 0);
	return xp_table_end(table, err, error);
}
