/* SPDX-License-Identifier: MIT */
/*
 * No flag holds a value at the entry, so the test needs no register. Fused threads are of one
 * group, so they agree on the jump.
 */
#include "injector/rewrite/gate.h"

#include <string.h>

static const unsigned int group_dwords[XP_GROUP_DIMENSIONS] = { 1, 6, 7 }; /* of r0 */

static void add_comparison(struct xp_buffer *text, const char *predicate, const char *condition,
			   unsigned int dimension, uint32_t value, const char *wait)
{
	xp_buffer_printf(text, "(W%s) cmp (1|M0) (%s)f0.0 null<1>:ud r0.%u<0;1,0>:ud 0x%x:ud %s\n",
			 predicate, condition, group_dwords[dimension], value, wait);
}

static void write_gate(const struct xp_platform *platform, const struct xp_groups *groups,
		       struct xp_buffer *text)
{
	const char *wait = xp_platform_has(platform, XP_CAP_PIPES) ? "{A@1}" : "{@1}";

	for (const struct xp_group_box *box = groups->boxes; box < groups->boxes + groups->count;
	     box++) {
		add_comparison(text, "", "ge", 0, box->first[0], wait);
		for (unsigned int i = 0; i < XP_GROUP_DIMENSIONS; i++) {
			if (i && box->first[i])
				add_comparison(text, "&f0.0", "ge", i, box->first[i], "");
			if (box->last[i] != UINT32_MAX)
				add_comparison(text, "&f0.0", "le", i, box->last[i], "");
		}
		xp_buffer_printf(text, "(W&f0.0) jmpi chosen\n");
	}
	/* The assembler knows no target outside its text, so this one is set afterwards. */
	xp_buffer_printf(text, "(W) jmpi chosen\nchosen:\n");
}

static int move_relocations(const struct xp_zebin *zebin, struct xp_twin *twin, size_t gate_bytes)
{
	const struct xp_zebin_kernel *kernel = twin->original;
	size_t copy_shift = gate_bytes + twin->code.count - kernel->entry_pc;

	xp_array_for_each(relocation, &twin->relocations)
		if (relocation->offset >= kernel->entry_pc)
			relocation->offset += gate_bytes;
	xp_array_for_each(relocation, &zebin->relocations) {
		struct xp_relocation copy = *relocation;

		copy.offset += copy_shift;
		if (relocation->section == kernel->section &&
		    relocation->offset >= kernel->entry_pc &&
		    xp_array_push(&twin->relocations, copy))
			return -ENOMEM;
	}
	return 0;
}

int xp_twin_gate(const struct xp_zebin *zebin, const struct xp_groups *groups, struct xp_twin *twin,
		 struct xp_error *error)
{
	const struct xp_zebin_kernel *kernel = twin->original;
	size_t body_bytes = twin->code.count - kernel->entry_pc;
	int32_t jump = XP_INSERTED_BYTES + body_bytes;
	struct xp_buffer text = { 0 }, code = { 0 };
	int err;

	write_gate(zebin->platform, groups, &text);
	xp_buffer_append(&code, twin->code.items, kernel->entry_pc);
	err = text.failed ? xp_fail_memory(error)
			  : xp_assemble(zebin->platform, text.items, &code, error);
	xp_buffer_free(&text);
	if (!err)
		memcpy(code.items + code.count - sizeof(jump), &jump, sizeof(jump));
	if (!err && move_relocations(zebin, twin, code.count - kernel->entry_pc))
		err = xp_fail_memory(error);
	xp_buffer_append(&code, twin->code.items + kernel->entry_pc, body_bytes);
	xp_buffer_append(&code, kernel->code + kernel->entry_pc,
			 kernel->code_bytes - kernel->entry_pc);
	xp_buffer_free(&twin->code);
	twin->code = code;
	return err || !code.failed ? err : xp_fail_memory(error);
}
