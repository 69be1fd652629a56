/* SPDX-License-Identifier: MIT */
/* The ways to show the kernels of a zebin. Each is one file. */
#pragma once

#include "decoder/cfg.h"
#include "decoder/lines.h"
#include "user/output/table.h"

/* A kernel with all that the decoder can say about it. */
struct xp_decoded_kernel {
	const struct xp_zebin_kernel *info;
	size_t position; /* among those that are shown */
	char *name;	 /* readable */
	char hash[17];
	struct xp_code *code;
	struct xp_cfg *cfg;
	struct xp_lines lines;
	struct xp_error no_lines_reason; /* "" if it has lines */
};

struct xp_listing {
	const char *view; /* its name in JSON */
	const struct xp_column *columns;
	void (*put_rows)(struct xp_table *table, const struct xp_decoded_kernel *kernel);

	/* Replaces the table in text, between the two strings. Each may be NULL. 0 or -ENOMEM. */
	int (*put_text)(FILE *out, const struct xp_decoded_kernel *kernel);
	const char *text_start, *text_end;
};

extern const struct xp_listing xp_listing_kernels, xp_listing_assembly, xp_listing_graph;

/* Shows the kernels that match `glob`. It is an error if none does. */
int xp_listing_print(const struct xp_listing *listing, const struct xp_zebin *zebin,
		     const char *glob, enum xp_format format, FILE *out, struct xp_error *error);

/* "call", "return", "over-call" or "skip"; NULL for an ordinary edge. */
const char *xp_edge_kind(const struct xp_edge *edge);

/* "thread" or "lane" if only that can take the edge, else NULL. */
const char *xp_edge_only_for(const struct xp_edge *edge);
