/* SPDX-License-Identifier: MIT */
/* Lays the kernel out around its runs, and notes where they are. */
#include <string.h>

#include "common/probe_note.h"
#include "injector/probes/run.h"

struct layout {
	const struct xp_weaver *weaver;
	const struct xp_woven *woven;
	const char *machine_code;
	const struct xp_run_plan *next_run;
	size_t next_relocation;
	uint32_t next_line;
	struct xp_moved *moved; /* for each instruction of the kernel */
	struct xp_twin twin;
	struct xp_buffer noted;
	bool failed;
};

static void note(struct layout *l, enum xp_noted_kind kind, uint32_t first, uint32_t end)
{
	xp_buffer_append(&l->noted, &(struct xp_noted){ kind, first, end },
			 sizeof(struct xp_noted));
}

static void add_run(struct layout *l, const struct xp_run_plan *run)
{
	uint32_t start = l->twin.code.count, end_line = l->next_line + run->line_count;

	for (; l->next_relocation < l->woven->relocations.count; l->next_relocation++) {
		const struct xp_run_relocation *own =
			&l->woven->relocations.items[l->next_relocation];
		struct xp_relocation relocation = {
			.symbol = own->address.symbol,
			.type = own->address.half,
			.offset = start + (own->line - l->next_line) * XP_INSERTED_BYTES +
				  XP_IMMEDIATE_OFFSET,
			.addend = own->address.addend,
		};

		if (own->line >= end_line)
			break;
		l->failed |= xp_array_push(&l->twin.relocations, relocation) != 0;
	}
	xp_buffer_append(&l->twin.code, l->machine_code + l->next_line * XP_INSERTED_BYTES,
			 run->line_count * XP_INSERTED_BYTES);
	l->next_line = end_line;
	note(l, run->is_after ? XP_NOTED_AFTER : XP_NOTED_BEFORE, start, l->twin.code.count);
	for (unsigned int reg = 0; reg < XP_GRF_MAX_COUNT; reg++)
		if (xp_regs_has(&run->changed, reg))
			note(l, XP_NOTED_CHANGED, reg, reg + 1);
}

static void add_runs(struct layout *l, uint32_t inst, bool is_after)
{
	const struct xp_run_plan *end = l->weaver->runs.items + l->weaver->runs.count;

	for (; l->next_run < end && l->next_run->inst == inst && l->next_run->is_after == is_after;
	     l->next_run++)
		if (l->next_run->line_count)
			add_run(l, l->next_run);
}

static void lay_out(struct layout *l)
{
	const struct xp_code *code = l->weaver->code;

	for (uint32_t i = 0; i < code->count; i++) {
		l->moved[i].label_pc = l->twin.code.count;
		add_runs(l, i, false);
		l->moved[i].new_pc = l->twin.code.count;
		xp_buffer_append(&l->twin.code, l->weaver->twin->code.items + code->insts[i].pc,
				 code->insts[i].size_bytes);
		add_runs(l, i, true);
	}
}

/* The kernel's own come first, in their order. */
static int move_relocations(struct layout *l)
{
	struct xp_twin *twin = l->weaver->twin;
	int err = 0;

	xp_array_for_each(relocation, &twin->relocations)
		err = err
			      ?: xp_move_relocation(l->weaver->code, l->moved, relocation,
						    l->weaver->error);
	xp_array_for_each(relocation, &l->twin.relocations)
		l->failed |= xp_array_push(&twin->relocations, *relocation) != 0;
	return err;
}

static void write_note(const struct layout *l, struct xp_buffer *out)
{
	Elf64_Nhdr header = { sizeof(XP_NOTE_OWNER), l->noted.count, XP_NOTE_PROBES };

	xp_buffer_append(out, &header, sizeof(header));
	xp_buffer_append(out, XP_NOTE_OWNER, sizeof(XP_NOTE_OWNER));
	xp_buffer_append(out, l->noted.items, l->noted.count);
}

static int replace(struct layout *l)
{
	const struct xp_code *code = l->weaver->code;
	struct xp_twin *twin = l->weaver->twin;
	struct xp_buffer old = twin->code;
	int err = 0;

	lay_out(l);
	if (!l->twin.code.failed)
		err = xp_move_branches(code, l->moved, l->twin.code.items, l->weaver->error);
	err = err ?: move_relocations(l);
	write_note(l, &twin->note);
	twin->code = l->twin.code;
	l->twin.code = old;
	return l->failed || l->noted.failed || twin->code.failed || twin->note.failed
		       ? xp_fail_memory(l->weaver->error)
		       : err;
}

int xp_lay_out(struct xp_weaver *weaver, const struct xp_woven *woven)
{
	XP_AUTO_FREE struct xp_moved *moved = xp_zeroed(weaver->code->count, sizeof(*moved));
	struct layout l = {
		.weaver = weaver, .woven = woven, .next_run = weaver->runs.items, .moved = moved
	};
	struct xp_buffer machine_code = { 0 };
	int err = moved && !woven->text.failed ? 0 : xp_fail_memory(weaver->error);

	if (!err && woven->lines)
		err = xp_assemble(weaver->platform, woven->text.items, &machine_code,
				  weaver->error);
	if (!err && machine_code.count != (size_t)woven->lines * XP_INSERTED_BYTES)
		err = xp_fail(weaver->error, EINVAL,
			      "the assembler changed the number of inserted instructions");
	l.machine_code = machine_code.items;
	err = err ?: replace(&l);
	xp_twin_free(&l.twin);
	xp_buffer_free(&l.noted);
	xp_buffer_free(&machine_code);
	return err;
}
