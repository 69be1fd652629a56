/* SPDX-License-Identifier: MIT */
#include "decoder/dwarf.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static uint64_t symbol_address(const struct xp_zebin *zebin, const struct xp_symbol *symbol)
{
	/* Debian 12's compiler gives these symbols the right name and the wrong section. */
	const struct xp_section *named =
		starts_with(symbol->name, ".text.") ? xp_zebin_section(zebin, symbol->name) : NULL;
	uint64_t section =
		named ? (uint64_t)(named - zebin->sections.items) : symbol->entry.st_shndx;

	if (!symbol->name[0] && ELF64_ST_TYPE(symbol->entry.st_info) == STT_OBJECT)
		return (uint64_t)XP_DWARF_UNNAMED << XP_DWARF_SECTION_SHIFT;
	if (section >= zebin->sections.count ||
	    !starts_with(zebin->sections.items[section].name, ".text"))
		return symbol->entry.st_value;
	return section << XP_DWARF_SECTION_SHIFT | symbol->entry.st_value;
}

static void relocate(const struct xp_zebin *zebin, const struct xp_relocation *relocation,
		     char *bytes)
{
	const struct xp_section *section = &zebin->sections.items[relocation->section];
	size_t size =
		relocation->type == XP_RELOCATION_ADDRESS ? sizeof(uint64_t) : sizeof(uint32_t);
	uint64_t value;

	if (!section->bytes || !starts_with(section->name, ".debug_") ||
	    relocation->offset + size > section->header.sh_size)
		return;
	value = symbol_address(zebin, &zebin->symbols.items[relocation->symbol]) +
		relocation->addend;
	memcpy(bytes + section->header.sh_offset + relocation->offset, &value, size);
}

struct xp_dwarf *xp_dwarf_open(const struct xp_zebin *zebin)
{
	struct xp_dwarf *dwarf = malloc(sizeof(*dwarf) + zebin->size);

	if (!dwarf)
		return NULL;
	memcpy(dwarf->bytes, zebin->bytes, zebin->size);
	xp_array_for_each(relocation, &zebin->relocations)
		relocate(zebin, relocation, dwarf->bytes);
	dwarf->elf = elf_memory(dwarf->bytes, zebin->size);
	dwarf->dwarf = dwarf->elf ? dwarf_begin_elf(dwarf->elf, DWARF_C_READ, NULL) : NULL;
	return dwarf;
}

void xp_dwarf_close(struct xp_dwarf *dwarf)
{
	if (!dwarf)
		return;
	dwarf_end(dwarf->dwarf);
	elf_end(dwarf->elf);
	free(dwarf);
}
