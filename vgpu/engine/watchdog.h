/* SPDX-License-Identifier: MIT */
/* Ends a process that will wait for ever after a hang. */
#pragma once

#include <sys/types.h>

void xp_watchdog_start(pid_t pid);
