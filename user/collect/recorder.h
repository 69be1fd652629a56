/* SPDX-License-Identifier: MIT */
/* Runs a command under the tools, from the checks before it to the line that closes its recording.
 */
#pragma once

#include "user/collect/collector.h"

/* Returns the exit status for xeprobe, having said all that there is to say. */
int xp_record(const struct xp_collect_options *options, const char *path, char *const *command);

/* Says in one line what the recording holds, and notes there why it is empty if it is. */
void xp_record_summarise(struct xp_store *store, unsigned int tools, struct xp_buffer *out);
