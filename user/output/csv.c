/* SPDX-License-Identifier: MIT */
/* A line of column names, then the rows, quoted as in RFC 4180. Null is an empty cell. */
#include "user/output/escape.h"
#include "user/output/printer.h"

static void row(struct xp_table *table, const struct xp_value *values)
{
	size_t cells = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		if (!xp_column_is_data(&table->columns[i]))
			continue;
		if (cells++)
			xp_put(&table->ready, ",");
		if (xp_value_is_null(&values[i]))
			continue;
		if (values[i].kind == XP_VALUE_TEXT)
			xp_escape_csv(&table->ready, values[i].text);
		else
			xp_put_plain_number(&table->ready, table->columns[i].type, &values[i]);
	}
	xp_put(&table->ready, "\n");
}

static void begin(struct xp_table *table)
{
	struct xp_value names[XP_TABLE_MAX_COLUMNS];

	for (size_t i = 0; i < table->column_count; i++)
		names[i] = XP_TEXT(table->columns[i].name);
	row(table, names);
}

const struct xp_printer xp_csv_printer = { .begin = begin, .row = row };
