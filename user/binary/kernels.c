/* SPDX-License-Identifier: MIT */
/* One row for each kernel. Code, instructions and blocks are counted from its entry on. */
#include "user/binary/listing.h"

static const struct xp_column columns[] = {
	{ "kernel", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL },
	{ "symbol", XP_COLUMN_TEXT, XP_SHOW_IN_DATA, NULL },
	{ "platform", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "simd", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "grf_count", XP_COLUMN_ID, XP_SHOW_ALWAYS, "registers" },
	{ "slm_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, "local" },
	{ "scratch_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, "scratch" },
	{ "entry_pc", XP_COLUMN_OFFSET, XP_SHOW_IN_DATA, NULL },
	{ "code_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, "size" },
	{ "instructions", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "blocks", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
	{ "has_lines", XP_COLUMN_BOOL, XP_SHOW_ALWAYS, "lines" },
	{ "no_lines_reason", XP_COLUMN_TEXT, XP_SHOW_IN_DATA, NULL },
	{ "code", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ 0 },
};

static void put_rows(struct xp_table *table, const struct xp_decoded_kernel *kernel)
{
	const struct xp_zebin_kernel *info = kernel->info;
	const char *no_lines = *kernel->no_lines_reason.text ? kernel->no_lines_reason.text : NULL;
	const struct xp_value row[] = {
		XP_TEXT(kernel->name),
		XP_TEXT(info->name),
		XP_TEXT(kernel->code->platform->name),
		XP_INT(info->simd),
		XP_INT(info->grf_count),
		XP_INT(info->slm_bytes),
		XP_INT(info->scratch_bytes),
		XP_INT(info->entry_pc),
		XP_INT(info->code_bytes - info->entry_pc),
		XP_INT(kernel->code->count - kernel->cfg->blocks.items[0].first),
		XP_INT(kernel->cfg->blocks.count),
		XP_INT(!no_lines),
		XP_TEXT(no_lines),
		XP_TEXT(kernel->hash),
	};

	xp_table_row(table, row);
}

const struct xp_listing xp_listing_kernels = {
	.view = "binary-list",
	.columns = columns,
	.put_rows = put_rows,
};
