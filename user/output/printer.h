/* SPDX-License-Identifier: MIT */
/* What stands between table.c and the file of each format. */
#pragma once

#include "user/output/table.h"

struct xp_table {
	FILE *out;
	enum xp_format format;
	const char *view;
	const struct xp_column *columns;
	size_t column_count;
	size_t rows;		/* before the current one */
	struct xp_buffer ready; /* what a printer has made; table.c writes it */

	/* Text holds rows back until it knows how wide their columns are. */
	struct xp_buffer cells; /* each ends in a zero byte */
	size_t held_rows;
	struct xp_buffer title;
	size_t widths[XP_TABLE_MAX_COLUMNS]; /* 0: left out */
	bool needs_headings;
};

/* `begin` and `end` may be NULL. */
struct xp_printer {
	void (*begin)(struct xp_table *table);
	void (*row)(struct xp_table *table, const struct xp_value *values);
	void (*end)(struct xp_table *table);
};

extern const struct xp_printer xp_text_printer, xp_fields_printer, xp_json_printer, xp_csv_printer;

static inline bool xp_column_is_data(const struct xp_column *column)
{
	return column->use != XP_SHOW_IN_TEXT && column->use != XP_SHOW_AS_TITLE;
}

bool xp_value_is_null(const struct xp_value *value);

/* Appends an integer, a real or a truth value as JSON and CSV spell it. */
void xp_put_plain_number(struct xp_buffer *out, enum xp_column_type type,
			 const struct xp_value *value);

void xp_put(struct xp_buffer *out, const char *text);

/* Calls `put` with each line of an XP_COLUMN_LIST and its index. */
void xp_list_for_each(struct xp_table *table, const char *list,
		      void (*put)(struct xp_table *table, const char *item, size_t index));
