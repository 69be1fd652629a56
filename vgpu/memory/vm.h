/* SPDX-License-Identifier: MIT */
/* A GPU address space. It may be changed while engines use it. */
#pragma once

#include "vgpu/memory/object.h"

/* The runtime sign-extends some addresses and not others, so the higher bits are ignored. */
#define XP_VM_BYTES (UINT64_C(1) << 48)
#define XP_VM_MASK (XP_VM_BYTES - 1)

struct xp_binding {
	uint64_t address;
	uint64_t size;
	struct xp_object *object;
	uint64_t offset; /* in the object */
	bool read_only;
};

struct xp_vm;

/* NULL when memory runs out. */
struct xp_vm *xp_vm_create(void);
struct xp_vm *xp_vm_get(struct xp_vm *vm);
void xp_vm_put(struct xp_vm *vm);

/* Replaces whatever the range held. With no object, it leaves the range unmapped. */
int xp_vm_bind(struct xp_vm *vm, struct xp_binding binding);
void xp_vm_unbind_object(struct xp_vm *vm, const struct xp_object *object);
bool xp_vm_holds(struct xp_vm *vm, const struct xp_object *object);

/* The caller puts the binding's object. */
bool xp_vm_find(struct xp_vm *vm, uint64_t address, struct xp_binding *out);

/* These fail with -EFAULT where nothing is mapped, and with -ESRCH if the client has gone. */
int xp_vm_read(struct xp_vm *vm, uint64_t address, void *bytes, size_t size);
int xp_vm_write(struct xp_vm *vm, uint64_t address, const void *bytes, size_t size);
