/* SPDX-License-Identifier: MIT */
/* Runs a script: its GPU clauses as probes, and the others on the events of a recording. */
#pragma once

#include "user/query/query.h"
#include "user/script/maps.h"

struct xp_script_run {
	struct xp_script *script;
	FILE *out; /* of printf and print */
	struct xp_report report;
	const struct xp_query *event; /* its row */
	int64_t start_ns, elapsed_ns;
	struct xp_value variables[XP_SCRIPT_MAX_VARIABLES];
	int64_t untimed; /* times that `duration` was read and not known */
	bool has_exited; /* no statement runs while this is set */
	bool is_out_of_memory;
};

void xp_script_run_clause(struct xp_script_run *run, const struct xp_clause *clause);
/* Runs the clauses of `event` whose glob, if they have one, matches `name` or its readable form. */
void xp_script_fire(struct xp_script_run *run, enum xp_event event, const char *name);
/* `value_of` gives each argument in turn. */
void xp_script_printf(FILE *out, const struct xp_node *node,
		      struct xp_value (*value_of)(void *context, const struct xp_node *argument),
		      void *context);

/* Once, before the next. A failure shows at the recording's commit. */
void xp_script_open_events(struct xp_script_run *run);
/* Runs the host's events and the intervals up to `elapsed_ns`, in the order of time. */
int xp_script_feed(struct xp_script_run *run, int64_t elapsed_ns, bool is_last,
		   struct xp_error *error);
/* The interval that runs next, or NULL if none is due by `elapsed_ns`. */
struct xp_clause *xp_script_due_interval(const struct xp_script_run *run, int64_t elapsed_ns);

/*
 * The GPU clauses as a probe file. The statement that is node N writes the map "statementN": the
 * count of its values, then their sum or extreme. An extreme is XORed with xp_extreme_mask(), so
 * that zero is neutral and the unsigned maximum does for both. Where a key has several parts that
 * the probe computes, each is replaced by a 16-bit number that the map "parts" gives it. Every
 * printf writes to the ring "printed": its node's number, then the arguments that the probe
 * computes.
 */
void xp_script_compile(const struct xp_script *script, struct xp_buffer *out);
/* These take what those probes have left in the recording since the last call. */
int xp_script_gather_maps(struct xp_script_run *run, struct xp_error *error);
int xp_script_gather_lines(struct xp_script_run *run, struct xp_error *error);
/* Tells what has found no room on the GPU. */
int xp_script_say_drops(struct xp_script_run *run, struct xp_error *error);
/* All three. */
int xp_script_gather(struct xp_script_run *run, struct xp_error *error);

#define XP_PART_BITS 16

static inline uint64_t xp_extreme_mask(enum xp_aggregate kind)
{
	return kind == XP_MAX ? UINT64_C(1) << 63 : kind == XP_MIN ? INT64_MAX : 0;
}

/* How many keys or arguments of a statement the probe computes. */
size_t xp_parts_in_probe(const struct xp_node *statement);
