/* SPDX-License-Identifier: MIT */
/* Reads a zebin, the ELF file in which Intel's compiler delivers a module's kernels. */
#pragma once

#include <libelf.h>

#include "common/array.h"
#include "common/error.h"
#include "decoder/platform.h"

#define XP_SHT_ZEBIN_SPIRV 0xff000009

enum xp_relocation_type {
	XP_RELOCATION_ADDRESS = 1,
	XP_RELOCATION_LOW32 = 2,
	XP_RELOCATION_HIGH32 = 3,
};

struct xp_section {
	const char *name;
	Elf64_Shdr header;
	const char *bytes; /* not aligned; NULL for SHT_NOBITS */
};

struct xp_symbol {
	const char *name;
	Elf64_Sym entry;
};

struct xp_relocation {
	uint32_t section; /* the one that is patched */
	uint32_t symbol;
	uint32_t type;
	uint64_t offset;
	int64_t addend;
};

/* A stretch of the text of .ze_info. */
struct xp_text_range {
	size_t start, end;
};

/* A kernel's item in one of the lists of .ze_info: whole lines, and its name within them. */
struct xp_zeinfo_item {
	struct xp_text_range lines;
	struct xp_text_range name;
};

struct xp_zebin_kernel {
	char *name;
	uint32_t section;
	const char *code;
	uint32_t code_bytes; /* without the padding */
	uint32_t entry_pc;   /* `_entry`: where the prologue that loads the payload ends */
	uint32_t simd;
	uint32_t grf_count;
	uint32_t slm_bytes;
	uint32_t scratch_bytes;
	bool has_stack_calls;
	bool prints;			 /* it has a buffer for printf or for assertions */
	struct xp_zeinfo_item info;	 /* in `kernels` */
	struct xp_zeinfo_item misc_info; /* in `kernels_misc_info`; empty if it has none */
};

struct xp_zebin {
	const struct xp_platform *platform;
	Elf *elf;
	struct xp_dwarf *dwarf; /* NULL without a line table */
	char *bytes;
	size_t size;
	Elf64_Ehdr header;
	bool has_functions; /* that kernels call through a pointer, or from other modules */
	XP_ARRAY(struct xp_section) sections;
	XP_ARRAY(struct xp_symbol) symbols;
	XP_ARRAY(struct xp_relocation) relocations;
	XP_ARRAY(struct xp_zebin_kernel) kernels; /* without the compiler's dummy for symbols */
};

/* Copies the bytes. The older patch-token format and unknown devices fail with -ENOTSUP. */
int xp_zebin_open(const void *bytes, size_t size, struct xp_zebin **out, struct xp_error *error);
int xp_zebin_open_file(const char *path, struct xp_zebin **out, struct xp_error *error);
void xp_zebin_close(struct xp_zebin *zebin);

/* NULL if there is none. */
const struct xp_section *xp_zebin_section(const struct xp_zebin *zebin, const char *name);
