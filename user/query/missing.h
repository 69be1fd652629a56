/* SPDX-License-Identifier: MIT */
/* For commands whose recording is not kept: says on standard error what it lacks. */
#pragma once

#include "user/query/query.h"

int xp_say_notes(struct xp_report *report, struct xp_error *error);

/*
 * The notes, lost events, and each chosen kernel that was left alone, as "NAME `refusal`: REASON".
 * With a `refusal` of NULL, no kernel was to be patched.
 */
int xp_say_missing(struct xp_report *report, const char *refusal, struct xp_error *error);
