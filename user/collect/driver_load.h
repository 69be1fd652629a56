/* SPDX-License-Identifier: MIT */
/* Puts the eBPF programs into the kernel. */
#pragma once

#include "user/collect/devices.h"

struct xp_bpf;

/* Loads and attaches what the kernel has hooks for. Fails if that leaves a device uncovered. */
int xp_driver_load(const struct xp_devices *devices, struct xp_bpf **out, struct xp_error *error);

/* Events that found no room, and runs that the kernel skipped because a hook was busy. */
uint64_t xp_driver_lost_events(const struct xp_bpf *bpf);
