/* SPDX-License-Identifier: MIT */
/* Original instructions keep their bytes. Only the offsets in branches and relocations change. */
#include <string.h>

#include "injector/rewrite/passes.h"

struct splicer {
	const struct xp_patch *patch;
	const struct xp_code *code;
	struct xp_twin *twin;
	const struct xp_snippet *next;
	const char *inserted;
	struct xp_moved *moved;
	bool failed;
};

static void add_relocation(struct splicer *s, enum xp_relocation_type type, unsigned int field,
			   uint32_t addend)
{
	struct xp_relocation relocation = {
		.symbol = XP_SYMBOL_COUNTERS,
		.type = type,
		.offset = s->twin->code.count + field,
		.addend = addend,
	};

	s->failed |= xp_array_push(&s->twin->relocations, relocation) != 0;
}

static void add_snippets(struct splicer *s, uint32_t inst)
{
	__auto_type snippets = &s->patch->snippets;

	for (; s->next && s->next < snippets->items + snippets->count && s->next->inst == inst;
	     s->next++)
		xp_array_for_each(line, &s->next->lines) {
			/* An immediate of 64 bits is encoded with its high half first. */
			if (line->relocation == XP_RELOCATION_ADDRESS) {
				add_relocation(s, XP_RELOCATION_HIGH32, XP_UIP_OFFSET,
					       line->addend);
				add_relocation(s, XP_RELOCATION_LOW32, XP_IMMEDIATE_OFFSET,
					       line->addend);
			} else if (line->relocation) {
				add_relocation(s, line->relocation, XP_IMMEDIATE_OFFSET,
					       line->addend);
			}
			xp_buffer_append(&s->twin->code, s->inserted, XP_INSERTED_BYTES);
			s->inserted += XP_INSERTED_BYTES;
		}
}

static void lay_out(struct splicer *s)
{
	struct xp_buffer *out = &s->twin->code;

	for (uint32_t i = 0; i < s->code->count; i++) {
		const struct xp_inst *inst = &s->code->insts[i];

		s->moved[i].label_pc = out->count;
		if (!xp_inst_rejoins(inst))
			add_snippets(s, i);
		s->moved[i].new_pc = out->count;
		xp_buffer_append(out, s->patch->kernel->code + inst->pc, inst->size_bytes);
		add_snippets(s, i);
	}
}

static void adjust_ip_offset(struct splicer *s, const struct xp_inst *inst)
{
	const struct xp_inst *insts = s->code->insts;
	struct xp_ip_call found;
	int32_t offset;

	if (!xp_code_ip_call(s->code, inst, &found))
		return;
	offset = s->moved[inst - insts].new_pc - s->moved[found.call - insts].new_pc;
	memcpy(s->twin->code.items + s->moved[found.add - insts].new_pc + XP_IMMEDIATE_OFFSET,
	       &offset, sizeof(offset));
}

static int move_relocation(struct splicer *s, struct xp_relocation relocation,
			   struct xp_error *error)
{
	int err = xp_move_relocation(s->code, s->moved, &relocation, error);

	if (err)
		return err;
	return xp_array_push(&s->twin->relocations, relocation) ? xp_fail_memory(error) : 0;
}

int xp_splice(const struct xp_patch *patch, const char *inserted, struct xp_twin *twin,
	      struct xp_error *error)
{
	const struct xp_code *code = patch->cfg->code;
	struct xp_moved *moved = twin->moved = xp_zeroed(code->count, sizeof(*moved));
	struct splicer s = { patch, code, twin, patch->snippets.items, inserted, moved, false };
	int err;

	if (moved)
		lay_out(&s);
	if (!moved || s.failed || twin->code.failed)
		return xp_fail_memory(error);
	for (size_t i = 0; i < code->count; i++)
		adjust_ip_offset(&s, &code->insts[i]);
	err = xp_move_branches(code, moved, twin->code.items, error);
	xp_array_for_each(relocation, &patch->zebin->relocations)
		if (!err && relocation->section == patch->kernel->section)
			err = move_relocation(&s, *relocation, error);
	return err;
}
