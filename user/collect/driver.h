/* SPDX-License-Identifier: MIT */
/* The `driver` tool: follows a command's DRM ioctls, contexts and submissions with eBPF. */
#pragma once

#include "user/collect/devices.h"
#include "user/store/store.h"

struct xp_driver;

/* Loads and attaches the eBPF programs. They record nothing until xp_driver_follow(). */
int xp_driver_open(const struct xp_devices *devices, struct xp_driver **out,
		   struct xp_error *error);
void xp_driver_close(struct xp_driver *driver);

/* Follows a child that has not called exec yet, and all that it starts. */
int xp_driver_follow(struct xp_driver *driver, pid_t pid, struct xp_error *error);

/* Stores what has happened since the last call. Call it several times a second. */
int xp_driver_drain(struct xp_driver *driver, struct xp_store *store, struct xp_error *error);

/* After the last launch was stored: drains, adds lost events, and joins launches to submissions. */
int xp_driver_finish(struct xp_driver *driver, struct xp_store *store, struct xp_error *error);
