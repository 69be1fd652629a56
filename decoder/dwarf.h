/* SPDX-License-Identifier: MIT */
/* Opens a zebin's debug information with libdw, which cannot relocate it by itself. */
#pragma once

#include <elfutils/libdw.h>

#include "decoder/zebin.h"

/* Every kernel starts at 0, so here an address has its section above the pc. */
#define XP_DWARF_SECTION_SHIFT 32

/* In place of the section, where the compiler has lost the name of the symbol for a kernel's code.
 */
#define XP_DWARF_UNNAMED SHN_HIRESERVE

struct xp_dwarf {
	Dwarf *dwarf; /* NULL if libdw rejects it */
	Elf *elf;
	char bytes[];
};

/* NULL if memory runs out. */
struct xp_dwarf *xp_dwarf_open(const struct xp_zebin *zebin);
void xp_dwarf_close(struct xp_dwarf *dwarf);
