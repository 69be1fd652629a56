/* SPDX-License-Identifier: MIT */
/*
 * What the steps of xp_weave() share. A run is a stretch of inserted code that leaves the kernel's
 * registers as it found them. "The kernel" is the twin as the other tools have left it.
 *
 * A run's code is written more than once. A survey throws the text away and only notes which
 * registers it asks for; once they are found, the same functions write it for good.
 */
#pragma once

#include "decoder/header.h"
#include "injector/probes/access.h"
#include "injector/probes/weave.h"

/*
 * A thread's state: registers' worth of values that outlive a run. Each has its home in a register
 * that the kernel never uses, or in scratch space.
 */
enum xp_state {
	XP_STATE_VARIABLES,
	XP_STATE_STASH,				/* the addresses of a load that overwrites them */
	XP_STATE_PAYLOAD = XP_STATE_STASH + 15, /* plus the register's number at the entry */
	XP_STATES = XP_STATE_PAYLOAD + XP_GRF_MAX_COUNT,
};

/* Where a number stands for a register of the kernel, this one stands for one of the state. */
#define XP_OF_STATE(state) (XP_GRF_MAX_COUNT + (state))

struct xp_home {
	uint16_t reg; /* 0: in scratch space */
	uint32_t offset_bytes;
};

struct xp_site_array {
	XP_ARRAY(struct xp_worker_slot) slots; /* sorted */
	bool is_used;
	uint32_t offset_bytes; /* in the counters */
};

enum xp_run_kind {
	XP_RUN_PROBE,
	XP_RUN_KEEP_PAYLOAD,
	XP_RUN_STASH,
	XP_RUN_FENCE,
	XP_RUN_START_CLOCK,
	XP_RUN_STOP_CLOCK,
	XP_RUN_RESUME_CLOCK,
	XP_RUN_CLEAR_SKIP,
	XP_RUN_SKIP,
	XP_RUN_END_SKIP,
};

struct xp_run_plan {
	enum xp_run_kind kind;
	const struct xp_site *site; /* NULL for the runs that serve none */
	uint32_t inst;		    /* of the kernel */
	bool is_after;
	uint32_t order;
	struct xp_regs awaited; /* what must have arrived before the clock stops */
	unsigned int skip_flag;
	struct xp_regs changed; /* by a probe that may */
	uint32_t line_count;
};

struct xp_weaver {
	const struct xp_sites *sites;
	const struct xp_platform *platform;
	struct xp_twin *twin;
	bool is_naive;
	unsigned int grf_count;
	struct xp_error *error;

	struct xp_code *code;
	struct xp_cfg *cfg;
	struct xp_liveness liveness;
	struct xp_header_place *headers;
	struct xp_inflight *inflight; /* at the start of each block */
	uint32_t tokens_used;
	uint32_t code_hash;
	bool hides_accesses;

	XP_ARRAY(struct xp_run_plan) runs; /* by place */
	struct xp_regs states;		   /* those in use */
	struct xp_home homes[XP_STATES];
	bool has_clock;
	unsigned int clock_reg, clock_dword;
	struct xp_regs reserved;	   /* for those two */
	struct xp_site_array *site_arrays; /* for each declaration of the library */
	uint32_t scratch_bytes; /* the kernel's and the homes; runs save registers behind */
	unsigned int most_saved;
};

/* Dwords of a run's work register. */
enum xp_work {
	XP_WORK_ADDRESS, /* of scratch space */
	XP_WORK_TEMP,
	XP_WORK_MASK,
	XP_WORK_OWN_MASK,
	XP_WORK_BUFFER,
	XP_WORK_PROBE_MASK = XP_WORK_BUFFER + 2,
	XP_WORK_FLAG,
};

#define XP_NO_SCRATCH "its scratch space is too large to add to"

#define XP_NO_LABEL UINT32_MAX

/* An instruction without its waits, or, without text, a label. */
struct xp_line_of_run {
	char text[XP_LINE_BYTES];
	uint32_t options;
	struct xp_address address;
	uint32_t label;
	unsigned int target_count;
	uint32_t targets[2]; /* labels; XP_NO_LABEL for the instruction after the next of the kernel
			      */
};

#define XP_READ_AND_WRITTEN 3

struct xp_run_needs {
	struct xp_regs pinned,
		changed; /* of the kernel; `pinned` also has flags, as a live set does */
	struct xp_regs states_read, states_written;
	/* What the probe's inputs read, and what its outputs write: a bit each, up to the
	 * variables. */
	uint8_t uses[XP_OF_STATE(XP_STATE_VARIABLES) + 1];
	bool work, guard_flag, drag_flag, skip_lanes;
};

struct xp_probe_run {
	struct xp_weaver *weaver;
	const struct xp_run_plan *plan;
	const struct xp_body *body;   /* an empty one unless it is a probe's */
	const struct xp_inst *inst;   /* the site's, in the original */
	const struct xp_block *block; /* of the kernel, once the registers are looked for */
	struct xp_access_facts facts;
	unsigned int header; /* the register that has what r0 had */
	bool is_survey;
	struct xp_run_needs needs;

	/* Where things are while the run's core runs. */
	uint16_t renamed[XP_GRF_MAX_COUNT]; /* the probe's registers */
	uint16_t where[XP_OF_STATE(XP_STATES)];
	/* Of what the probe both reads and writes: its value at the start, or 0. */
	uint16_t copies[XP_OF_STATE(XP_STATE_VARIABLES) + 1];
	uint8_t flags[4]; /* the probe's */
	unsigned int work, skip_lanes, guard_flag, drag_flag;
	bool borrows_drag_flag;

	XP_ARRAY(struct xp_line_of_run) lines;
	bool failed; /* memory ran out */
};

/* lines.c */

/* Yields the line, for the caller to add to. In a survey that is a dummy. */
struct xp_line_of_run *xp_run_emit(struct xp_probe_run *run, const char *format, ...)
	XP_PRINTF(2, 3);
void xp_run_label(struct xp_probe_run *run, uint32_t label);
/* Adds the lines, and empties them. */
void xp_run_take(struct xp_probe_run *run, struct xp_snippet_lines *lines);
/* `text` with the probe's registers and flags replaced by the run's. */
void xp_run_rename(const struct xp_probe_run *run, const char *text, char out[XP_LINE_BYTES]);

/* These yield a register's number, and note in a survey that it is needed. */
unsigned int xp_run_read(struct xp_probe_run *run, unsigned int reg);
unsigned int xp_run_write(struct xp_probe_run *run, unsigned int reg);
unsigned int xp_run_work(struct xp_probe_run *run);
unsigned int xp_run_guard_flag(struct xp_probe_run *run);

/* A dword of the thread's payload, as a source operand. */
#define XP_OPERAND_BYTES 32
const char *xp_run_payload(struct xp_probe_run *run, uint32_t at, char buffer[XP_OPERAND_BYTES]);

/* plan.c: which runs there are, and where. */
int xp_plan_runs(struct xp_weaver *weaver);
/* Whether the instruction overwrites the registers that hold its addresses. */
bool xp_loses_addresses(const struct xp_inst *inst, const uint16_t *payload, unsigned int count);

/* homes.c: after a survey of all runs. */
int xp_find_homes(struct xp_weaver *weaver, struct xp_tool_call *call);

/* core.c: what the run is for, without the saving and restoring around it. */
void xp_run_open(struct xp_probe_run *run, struct xp_weaver *weaver,
		 const struct xp_run_plan *plan);
void xp_run_core(struct xp_probe_run *run);

/* guard.c: narrows the active lanes to those that the probe is for, and widens them again. */
bool xp_site_is_limited(const struct xp_probe_run *run);
void xp_guard_open(struct xp_probe_run *run);
void xp_guard_close(struct xp_probe_run *run);
/* Sets a flag register to the active lanes. */
void xp_emit_active_lanes(struct xp_probe_run *run, unsigned int flag);
void xp_emit_goto(struct xp_probe_run *run, const char *predicate, uint32_t label);

/* inputs.c and lanes.c: the code for a marker. `prefix` is its mask and predicate. */
void xp_emit_input(struct xp_probe_run *run, const struct xp_step *step, const char *prefix);
void xp_emit_lane_marker(struct xp_probe_run *run, const struct xp_step *step, const char *prefix);
/* Before the probe, while the kernel's a0 is still there. */
void xp_prepare_inputs(struct xp_probe_run *run);
/* The registers that hold the access's addresses. */
unsigned int xp_address_registers(const struct xp_probe_run *run,
				  uint16_t out[XP_MAX_PAYLOAD_REGISTERS]);
/* An instruction with the marker's channels and destination, and `sources`. */
struct xp_line_of_run *xp_emit_to_marker(struct xp_probe_run *run, const struct xp_step *step,
					 const char *prefix, const char *op, const char *sources,
					 ...) XP_PRINTF(5, 6);

/* frame.c: finds the registers, and writes the whole run. */
int xp_run_write_all(struct xp_probe_run *run, const struct xp_regs *live,
		     const struct xp_inflight *inflight);

struct xp_run_relocation {
	uint32_t line;
	struct xp_address address;
};

/* The assembly of all runs. */
struct xp_woven {
	struct xp_buffer text;
	uint32_t lines;
	XP_ARRAY(struct xp_run_relocation) relocations;
};

/* waits.c: appends the run with its dependencies. */
int xp_run_finish(struct xp_probe_run *run, const struct xp_inflight *inflight,
		  struct xp_woven *out);

/* layout.c: replaces the twin's code. */
int xp_lay_out(struct xp_weaver *weaver, const struct xp_woven *woven);
