/* SPDX-License-Identifier: MIT */
/* What `xeprobe selftest` expects of the tools time, count, callpath and driver. */
#include "user/selftest/trial.h"

/* The loop is the block that runs most. */
#define IN_LOOP(column)                             \
	"SELECT sum(most) FROM (SELECT max(" column \
	") AS most FROM block_counts GROUP BY kernel_id)"

/* clang-format off */
#define COUNT_FACTS(share) { \
	{ "threads", "kernels", "SELECT sum(threads) FROM seen", XP_TRIAL_THREADS / (share) }, \
	{ "threads in the loop", NULL, IN_LOOP("threads"), XP_TRIAL_LOOP_THREADS / (share) }, \
	{ "lanes in the loop", NULL, IN_LOOP("lanes"), XP_TRIAL_LOOP_LANES / (share) } }

static const struct xp_selftest timing = {
	"time", { "-t", "time" },
	.facts = { { "launches with device times", NULL,
		     "SELECT count(*) FROM launches, recording WHERE kind = 'kernel' "
		     "AND gpu_start_ns < gpu_end_ns AND gpu_end_ns <= end_ns", XP_TRIAL_LAUNCHES } },
};
static const struct xp_selftest counting = { "count", { "-t", "count" }, .facts = COUNT_FACTS(1) };
static const struct xp_selftest naive = {
	"count-naive", { "-t", "count", "--placement", "naive" }, .facts = COUNT_FACTS(1),
};
static const struct xp_selftest selected = {
	"count-selected", { "-t", "count", "--launches", "2" }, .facts = COUNT_FACTS(XP_TRIAL_LAUNCHES),
};
static const struct xp_selftest call_paths = {
	"callpath", { "-t", "callpath" },
	.facts = { { "launches with a path through main()", "callpaths",
		     "SELECT sum(calls) FROM seen WHERE kind = 'kernel' AND frames GLOB '*main*'",
		     XP_TRIAL_LAUNCHES } },
};
/*
 * Not the submissions: with direct submission a launch need not make one. Nor the devices: the
 * machine may have one that the runtime does not offer.
 */
static const struct xp_selftest driver = {
	"driver", { "-t", "time,driver" }, .loads_ebpf = true,
	.facts = { { "launches beside ioctls and contexts", NULL,
		     "SELECT count(*) FROM launches WHERE kind = 'kernel' "
		     "AND EXISTS (SELECT * FROM ioctls WHERE calls) "
		     "AND EXISTS (SELECT * FROM contexts)", XP_TRIAL_LAUNCHES } },
};
/* clang-format on */

XP_SELFTEST(timing);
XP_SELFTEST(counting);
XP_SELFTEST(naive);
XP_SELFTEST(selected);
XP_SELFTEST(call_paths);
XP_SELFTEST(driver);
