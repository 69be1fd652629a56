/* SPDX-License-Identifier: MIT */
/*
 * Aligned text. A long table is laid out a batch of rows at a time, and its headings are repeated
 * when a batch needs wider columns than the last.
 */
#include <string.h>

#include "user/output/escape.h"
#include "user/output/printer.h"

#define BATCH_ROWS 10000
#define NAME_WIDTH 44
#define LABEL_WIDTH 11
#define GAP 2

static bool is_left_aligned(const struct xp_column *column)
{
	return column->type <= XP_COLUMN_BOOL;
}

static bool has_cell(const struct xp_column *column, const struct xp_value *value)
{
	if (column->use == XP_SHOW_IN_DATA || column->use == XP_SHOW_AS_TITLE)
		return false;
	return column->use == XP_SHOW_ALWAYS || !xp_value_is_null(value);
}

static const char *heading_of(const struct xp_column *column, char buffer[NAME_WIDTH])
{
	snprintf(buffer, NAME_WIDTH, "%s", column->heading ? column->heading : column->name);
	for (char *c = buffer; (c = strchr(c, '_'));)
		*c = ' ';
	return buffer;
}

static void put_spaces(struct xp_buffer *out, size_t count)
{
	xp_buffer_append(out, NULL, count);
	if (!out->failed)
		memset(out->items + out->count - count, ' ', count);
}

static void put_cell(struct xp_table *table, size_t column, const char *text)
{
	size_t width = table->widths[column], padding;
	bool left = is_left_aligned(&table->columns[column]);

	if (!width)
		return;
	padding = width - MIN(width, xp_text_width(text));
	put_spaces(&table->ready, left ? 0 : padding);
	xp_put(&table->ready, text);
	put_spaces(&table->ready, (left ? padding : 0) + GAP);
}

static void end_line(struct xp_buffer *out)
{
	while (out->count && out->items[out->count - 1] == ' ')
		out->count--;
	xp_put(out, "\n");
}

static void put_held_rows(struct xp_table *table)
{
	const char *cell = table->cells.items;
	char heading[NAME_WIDTH];

	if (!table->held_rows || table->cells.failed)
		return;
	if (table->needs_headings) {
		for (size_t i = 0; i < table->column_count; i++)
			put_cell(table, i, heading_of(&table->columns[i], heading));
		end_line(&table->ready);
	}
	for (; table->held_rows; table->held_rows--) {
		for (size_t i = 0; i < table->column_count; i++, cell += strlen(cell) + 1)
			put_cell(table, i, cell);
		end_line(&table->ready);
	}
	table->cells.count = 0;
	table->needs_headings = false;
}

/* Starts a table of its own when the title differs from the last row's. */
static void follow_title(struct xp_table *table, const struct xp_value *value)
{
	const char *title = value->kind == XP_VALUE_TEXT && value->text ? value->text : "";

	if (table->title.items && !strcmp(table->title.items, title))
		return;
	put_held_rows(table);
	memset(table->widths, 0, sizeof(table->widths));
	table->title.count = 0;
	xp_put(&table->title, title);
	xp_put(&table->ready, table->rows ? "\n" : "");
	xp_escape_terminal(&table->ready, title);
	xp_put(&table->ready, "\n");
}

static void put_joined(struct xp_table *table, const char *item, size_t index)
{
	xp_put(&table->cells, index ? ", " : "");
	xp_escape_terminal(&table->cells, item);
}

static bool is_list(const struct xp_column *column, const struct xp_value *value)
{
	return column->type == XP_COLUMN_LIST && value->kind == XP_VALUE_TEXT && value->text;
}

static void hold_cell(struct xp_table *table, size_t index, const struct xp_value *value)
{
	const struct xp_column *column = &table->columns[index];
	struct xp_buffer *cells = &table->cells;
	size_t start = cells->count, width;
	char heading[NAME_WIDTH];

	if (!has_cell(column, value)) {
		xp_buffer_append(cells, "-", sizeof("-"));
		return;
	}
	xp_put(cells, "");
	if (is_list(column, value))
		xp_list_for_each(table, value->text, put_joined);
	else
		xp_format_value(cells, column->type, *value);
	if (cells->failed)
		return;
	if (column->type == XP_COLUMN_NAME || column->type == XP_COLUMN_LIST) {
		xp_text_shorten(cells->items + start, NAME_WIDTH);
		cells->count = start + strlen(cells->items + start);
	}
	width = xp_text_width(cells->items + start);
	xp_buffer_append(cells, NULL, 1);
	if (width > table->widths[index] || !table->widths[index]) {
		table->widths[index] = MAX(width, strlen(heading_of(column, heading)));
		table->needs_headings = true;
	}
}

static void hold_row(struct xp_table *table, const struct xp_value *values)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].use == XP_SHOW_AS_TITLE)
			follow_title(table, &values[i]);
	for (size_t i = 0; i < table->column_count; i++)
		hold_cell(table, i, &values[i]);
	if (++table->held_rows == BATCH_ROWS)
		put_held_rows(table);
}

const struct xp_printer xp_text_printer = { .row = hold_row, .end = put_held_rows };

static void put_item(struct xp_table *table, const char *item, size_t index)
{
	if (index)
		xp_buffer_printf(&table->ready, "\n%*s", LABEL_WIDTH + GAP, "");
	xp_escape_terminal(&table->ready, item);
}

static void put_fields(struct xp_table *table, const struct xp_value *values)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct xp_column *column = &table->columns[i];
		char heading[NAME_WIDTH];

		if (!has_cell(column, &values[i]) ||
		    (is_list(column, &values[i]) && !*values[i].text))
			continue;
		xp_buffer_printf(&table->ready, "%-*s", LABEL_WIDTH + GAP,
				 heading_of(column, heading));
		if (is_list(column, &values[i]))
			xp_list_for_each(table, values[i].text, put_item);
		else
			xp_format_value(&table->ready, column->type, values[i]);
		end_line(&table->ready);
	}
}

const struct xp_printer xp_fields_printer = { .row = put_fields };
