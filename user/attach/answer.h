/* SPDX-License-Identifier: MIT */
/* The client's side of the keepers' replies. All that a program has sent is parsed here, with the
 * user's rights. */
#pragma once

#include "user/attach/protocol.h"
#include "user/objects/verb.h"
#include "user/query/query.h"
#include "user/script/run.h"

/* The recording of one attachment. */
struct xp_figures {
	struct xp_script_run
		run; /* its report has the recording; without a script unless it had one */
	const struct xp_question *question;
	void *context;
};

/*
 * Says what the keepers said, gives each recording to `take` unless that is NULL, prints a table
 * that follows, and fails as the first keeper did.
 */
int xp_answer_walk(const struct xp_question *question, const struct xp_buffer *answer,
		   int (*take)(struct xp_figures *figures, struct xp_error *error), void *context,
		   FILE *out, struct xp_error *error);
/* The first record of that type, or an empty one. */
struct xp_reader xp_answer_find(const struct xp_buffer *answer, enum xp_keeper_record type);

/* For a verb with nothing to show: text stays empty, and JSON has a table without rows. */
int xp_print_no_rows(const struct xp_question *question, FILE *out, struct xp_error *error);

/* The maps, or the one that the keyword `name` names, as `report maps` or `trace` prints them. */
int xp_figures_print_maps(struct xp_figures *figures, struct xp_error *error);

/* Free it with xp_script_free() and free(), even after a mistake. */
int xp_script_load(const char *text, struct xp_script **out, struct xp_error *error);
