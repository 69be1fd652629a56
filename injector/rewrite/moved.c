/* SPDX-License-Identifier: MIT */
#include "injector/rewrite/moved.h"

#include <string.h>

static int retarget(const struct xp_code *code, const struct xp_moved *moved,
		    const struct xp_inst *branch, bool is_uip, char *new_code,
		    struct xp_error *error)
{
	const struct xp_inst *target =
		xp_code_at(code, (int64_t)branch->pc + (is_uip ? branch->uip : branch->jip));
	uint32_t new_pc = moved[branch - code->insts].new_pc;
	int32_t offset;

	if (branch->size_bytes != XP_INSERTED_BYTES)
		return xp_fail(error, ENOTSUP, "the branch at 0x%x is compacted", branch->pc);
	if (!target)
		return xp_fail(error, ENOTSUP, "the branch at 0x%x leads to no instruction",
			       branch->pc);
	moved += target - code->insts;
	/* A break's UIP does not say where to go on but which while ends the loop. */
	offset = (branch->op == XP_OP_BREAK && is_uip ? moved->new_pc : moved->label_pc) - new_pc;
	memcpy(new_code + new_pc + (is_uip ? XP_UIP_OFFSET : XP_IMMEDIATE_OFFSET), &offset,
	       sizeof(offset));
	return 0;
}

int xp_move_branches(const struct xp_code *code, const struct xp_moved *moved, char *new_code,
		     struct xp_error *error)
{
	int err = 0;

	for (const struct xp_inst *inst = code->insts; inst < code->insts + code->count; inst++)
		for (unsigned int which = 0; !err && which < inst->target_count; which++)
			err = retarget(code, moved, inst, which, new_code, error);
	return err;
}

int xp_move_relocation(const struct xp_code *code, const struct xp_moved *moved,
		       struct xp_relocation *relocation, struct xp_error *error)
{
	const struct xp_inst *inst = NULL;

	for (unsigned int back = 0; !inst && back < XP_INSERTED_BYTES; back++)
		inst = xp_code_at(code, (int64_t)relocation->offset - back);
	if (!inst)
		return xp_fail(error, ENOTSUP, "a relocation lies outside its code");
	relocation->offset += moved[inst - code->insts].new_pc - inst->pc;
	return 0;
}
