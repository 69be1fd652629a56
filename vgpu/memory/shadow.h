/* SPDX-License-Identifier: MIT */
/*
 * The copy of a userptr object on which kernels work, at the speed of the GPU's own memory and with
 * real atomics. Launches that run at the same time share it. It is loaded a chunk at a time.
 */
#pragma once

#include "vgpu/memory/object.h"

#define XP_SHADOW_CHUNK_BYTES UINT64_C(32768)

/* Brings a chunk up to date and keeps it until it is released. Yields the object's first byte. */
int xp_shadow_hold(struct xp_object *object, size_t chunk, uint8_t **bytes);

/* Gives the client what kernels have changed in a held chunk, and them what the client has. */
void xp_shadow_exchange(struct xp_object *object, size_t chunk);

/* Exchanges first, if the holder may have written and anything has changed. */
void xp_shadow_release(struct xp_object *object, size_t chunk, bool written);

void xp_shadow_free(struct xp_object *object);
