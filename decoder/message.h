/* SPDX-License-Identifier: MIT */
/* What a send asks of memory or of the gateway, and where its payload holds addresses and data. */
#pragma once

#include "common/error.h"
#include "decoder/inst.h"
#include "decoder/platform.h"

enum xp_message_kind {
	XP_MESSAGE_LOAD, /* a prefetch, if it has no destination */
	XP_MESSAGE_STORE,
	XP_MESSAGE_ATOMIC,
	XP_MESSAGE_FENCE,
	XP_MESSAGE_BARRIER,
	XP_MESSAGE_END,
};

/* Local memory ignores the other bits of an address. The compiler tags pointers with them. */
#define XP_LOCAL_ADDRESS_MASK 0xfffff

/* What an address is relative to. */
enum xp_address_model {
	XP_ADDRESS_FLAT,
	XP_ADDRESS_GENERAL, /* the general state base, plus dword 5 of a header */
	XP_ADDRESS_LOCAL,
	XP_ADDRESS_BINDING_TABLE, /* `surface` is an index */
	XP_ADDRESS_BINDLESS,	  /* `surface` is the offset of a state in the bindless heap */
	XP_ADDRESS_SURFACE,	  /* the same in the surface heap: the compiler's scratch space */
	XP_ADDRESS_SCRATCH,	  /* the scratch space that dword 5 of the header names */
};

/* Name, spelling, operands. A compare-and-swap takes the expected value first. */
/* clang-format off */
#define XP_ATOMICS(X) \
	X(IINC, iinc, 0) X(IDEC, idec, 0) X(LOAD, load, 0) X(STORE, store, 1) \
	X(IADD, iadd, 1) X(ISUB, isub, 1) X(SMIN, smin, 1) X(SMAX, smax, 1) \
	X(UMIN, umin, 1) X(UMAX, umax, 1) X(ICAS, icas, 2) \
	X(FADD, fadd, 1) X(FSUB, fsub, 1) X(FMIN, fmin, 1) X(FMAX, fmax, 1) X(FCAS, fcas, 2) \
	X(AND, and, 1) X(OR, or, 1) X(XOR, xor, 1) X(IRSUB, irsub, 1) X(IPDEC, ipdec, 0)

#define XP_ATOMIC_ENUM(name, ...) XP_ATOMIC_##name,
enum xp_atomic { XP_ATOMICS(XP_ATOMIC_ENUM) XP_ATOMIC_COUNT };
/* clang-format on */

/*
 * Offsets in the payload count through src0 and on through src1.
 *
 * Each lane has an address, at address_at + lane * address_bytes. Element k of its vector is in the
 * data, or in the destination, at k * component_bytes + lane * register_bytes; the operands of an
 * atomic lie the same way. A transposed message has one address, and its elements lie end to end.
 */
struct xp_message {
	enum xp_message_kind kind;
	enum xp_address_model model;
	enum xp_atomic atomic;
	uint32_t surface;
	bool surface_in_a0; /* see xp_message_surface() */
	bool has_header;
	bool transposed;
	bool masked_dwords;    /* transposed, yet dword i moves only if lane i % exec_size is on */
	uint8_t address_bytes; /* 0: `offset` is the whole address */
	uint8_t address_shift; /* the address counts units of 1 << address_shift bytes */
	uint8_t memory_bytes;  /* of an element */
	uint8_t register_bytes;
	uint8_t channel_mask; /* if not 0, element k is the kth set bit's element in memory */
	uint16_t vector;
	uint16_t component_bytes;
	uint16_t address_at;
	uint16_t data_at;
	int32_t offset; /* bytes to add to each address */
};

/*
 * Fails with -ENOTSUP, and says what the message is, if it is for images, samplers or anything else
 * unknown, or if its descriptor is in a0.
 */
int xp_message_decode(const struct xp_platform *platform, const struct xp_inst *inst,
		      struct xp_message *out, struct xp_error *error);

/* The `surface` that an extended descriptor names. */
uint32_t xp_message_surface(const struct xp_platform *platform, const struct xp_inst *inst,
			    enum xp_address_model model, uint32_t ex_desc);

const char *xp_atomic_name(enum xp_atomic atomic);
unsigned int xp_atomic_operands(enum xp_atomic atomic);
