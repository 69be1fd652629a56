/* SPDX-License-Identifier: MIT */
/* Decodes one kernel at a time and hands it to a listing. */
#include "user/binary/listing.h"

#include <inttypes.h>

#include "decoder/names.h"

static int decode(const struct xp_zebin *zebin, struct xp_decoded_kernel *kernel,
		  struct xp_error *error)
{
	const struct xp_zebin_kernel *info = kernel->info;
	int err =
		xp_code_decode(zebin->platform, info->code, info->code_bytes, &kernel->code, error);

	if (!err)
		err = xp_cfg_build(kernel->code, info->entry_pc, &kernel->cfg, error);
	if (err)
		return err;
	snprintf(kernel->hash, sizeof(kernel->hash), "%016" PRIx64,
		 xp_code_hash(info->code + info->entry_pc, info->code_bytes - info->entry_pc));
	kernel->name = xp_readable_name(info->name);
	err = xp_lines_read(zebin, info, &kernel->lines, &kernel->no_lines_reason);
	return !kernel->name || err == -ENOMEM ? xp_fail_memory(error) : 0;
}

static void release(struct xp_decoded_kernel *kernel)
{
	xp_lines_free(&kernel->lines);
	xp_cfg_free(kernel->cfg);
	xp_code_free(kernel->code);
	free(kernel->name);
}

static int put_text(const struct xp_listing *listing, const struct xp_decoded_kernel *kernel,
		    FILE *out, struct xp_error *error)
{
	if (!kernel->position && listing->text_start)
		fputs(listing->text_start, out);
	return listing->put_text(out, kernel) ? xp_fail_memory(error) : 0;
}

int xp_listing_print(const struct xp_listing *listing, const struct xp_zebin *zebin,
		     const char *glob, enum xp_format format, FILE *out, struct xp_error *error)
{
	bool as_table = format != XP_FORMAT_TEXT || !listing->put_text;
	struct xp_table *table =
		as_table ? xp_table_begin(out, format, listing->view, listing->columns) : NULL;
	size_t shown = 0;
	int err = 0;

	for (size_t i = 0; i < zebin->kernels.count && !err; i++) {
		struct xp_decoded_kernel kernel = { .info = &zebin->kernels.items[i],
						    .position = shown };

		if (!xp_name_matches(glob, kernel.info->name))
			continue;
		err = decode(zebin, &kernel, error);
		if (err)
			xp_error_prefix(error, "%s", kernel.info->name);
		else if (as_table)
			listing->put_rows(table, &kernel);
		else
			err = put_text(listing, &kernel, out, error);
		release(&kernel);
		shown++;
	}
	if (!shown && glob)
		err = xp_fail(error, ENOENT, "no kernel matches '%s'", glob);
	else if (!shown)
		err = xp_fail(error, ENOENT, "the module has no kernels");
	if (as_table)
		return xp_table_end(table, err, error);
	if (!err && listing->text_end)
		fputs(listing->text_end, out);
	return err;
}

const char *xp_edge_kind(const struct xp_edge *edge)
{
	static const struct {
		enum xp_edge_flag flag;
		const char *name;
	} kinds[] = {
		{ XP_EDGE_CALL, "call" },
		{ XP_EDGE_RETURN, "return" },
		{ XP_EDGE_OVER_CALL, "over-call" },
		{ XP_EDGE_SKIP, "skip" },
	};

	for (size_t i = 0; i < XP_COUNT_OF(kinds); i++)
		if (edge->flags & kinds[i].flag)
			return kinds[i].name;
	return NULL;
}

const char *xp_edge_only_for(const struct xp_edge *edge)
{
	uint32_t takers = edge->flags & (XP_EDGE_THREAD | XP_EDGE_LANE);

	if (takers == XP_EDGE_THREAD)
		return "thread";
	return takers == XP_EDGE_LANE ? "lane" : NULL;
}
