/* SPDX-License-Identifier: MIT */
/*
 * The form in which code is run. An instruction becomes a few steps, each a function that is made
 * for one operation and one type, with its operands resolved to places in a thread's bytes.
 */
#pragma once

#include "decoder/footprint.h"

#define XP_EU_MAX_LANES 32
#define XP_EU_ACC_COUNT 16

/* A thread's bytes go on after those of footprint.h. */
#define XP_EU_SPECIAL_BYTES 64
#define XP_EU_SPACE_STATE XP_SPACE_BYTES
#define XP_EU_SPACE_CONTROL (XP_EU_SPACE_STATE + XP_EU_SPECIAL_BYTES)
#define XP_EU_SPACE_ENABLE (XP_EU_SPACE_CONTROL + XP_EU_SPECIAL_BYTES)
#define XP_EU_SPACE_TIME (XP_EU_SPACE_ENABLE + XP_EU_SPECIAL_BYTES)
#define XP_EU_SPACE_IP (XP_EU_SPACE_TIME + XP_EU_SPECIAL_BYTES)
#define XP_EU_SPACE_MESSAGE (XP_EU_SPACE_IP + XP_EU_SPECIAL_BYTES)
/* The upper halves of the 64-bit integers in acc0 and acc1. */
#define XP_EU_SPACE_HIGH (XP_EU_SPACE_MESSAGE + XP_EU_SPECIAL_BYTES)
/* Values that pass from one step of an instruction to the next. */
#define XP_EU_SPACE_TEMPORARY (XP_EU_SPACE_HIGH + XP_EU_TEMPORARY_BYTES)
#define XP_EU_TEMPORARY_BYTES (XP_EU_MAX_LANES * 8)
#define XP_EU_TEMPORARIES 40
#define XP_EU_SPACE_BYTES (XP_EU_SPACE_TEMPORARY + XP_EU_TEMPORARIES * XP_EU_TEMPORARY_BYTES)

enum xp_eu_mask {
	XP_EU_MASK_ALL,
	XP_EU_MASK_ACTIVE,
	XP_EU_MASK_PREDICATE, /* of the current instruction */
	XP_EU_MASK_COUNT,
};

enum xp_eu_source_kind {
	XP_EU_CONSTANT,
	XP_EU_SCALAR, /* one element for all lanes */
	XP_EU_VECTOR, /* elements end to end */
};

struct xp_eu_source {
	uint64_t constant;
	uint32_t at;
	enum xp_eu_source_kind kind;
};

struct xp_eu_thread;
struct xp_eu_step;
typedef void xp_eu_step_function(struct xp_eu_thread *thread, const struct xp_eu_step *step);

struct xp_eu_step {
	xp_eu_step_function *run;
	uint32_t lane_bits; /* lane i is enabled if bit i is set here and in the shifted mask */
	uint8_t mask;	    /* an enum xp_eu_mask */
	uint8_t mask_shift;
	uint8_t lanes;
	uint32_t dst;
	uint32_t parameter;
	struct xp_eu_source src[3];
	const struct xp_inst *inst;
	const void *data;
};

static inline uint32_t xp_eu_low_bits(unsigned int count)
{
	return (uint32_t)((UINT64_C(1) << count) - 1);
}
