/* SPDX-License-Identifier: MIT */
/*
 * Makes up for what goes wrong in runtimes from before 2023 once they are asked for zebins: they
 * list the compiler's dummy kernel, and crash when asked about a kernel's arguments.
 */
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "injector/agent/opencl/layer.h"

#define DUMMY "Intel_Symbol_Table_Void_Program"
#define PATCH_TOKEN_ELF_TYPE 0xff04
#define FIRST_SOUND_YEAR 23
#define VALUE_BYTES 1024

void xp_cl_keep_argument_info(struct xp_cl_program *program, const struct xp_buffer *binary)
{
	static const char heading[] = "\nkernels_misc_info:\n";
	char version[64] = "";
	const char *start;
	Elf64_Ehdr header;

	xp_cl.clGetDeviceInfo(program->device, CL_DRIVER_VERSION, sizeof(version), version, NULL);
	if (strtol(version, NULL, 10) >= FIRST_SOUND_YEAR || binary->count < sizeof(header))
		return;
	memcpy(&header, binary->items, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type == PATCH_TOKEN_ELF_TYPE)
		return;
	start = memmem(binary->items, binary->count, heading, strlen(heading));
	program->argument_info = strdup(start ?: "");
}

/* Reads one value from the compiler's YAML, which has a key on each line. */
static bool find_value(const char *text, const char *kernel, cl_uint index, const char *key,
		       char *value)
{
	bool is_kernel = false, is_argument = false;

	for (const char *line = text; (line = strchr(line, '\n'));) {
		size_t indent = strspn(++line, " -"), length = strcspn(line + indent, ":\n");
		const char *name = line + indent,
			   *rest = name + length + strspn(name + length, ": '");
		size_t rest_length = strcspn(rest, "'\n");

		if (!strncmp(line, "  - name:", 9)) {
			is_kernel = rest_length == strlen(kernel) &&
				    !strncmp(rest, kernel, rest_length);
			is_argument = false;
		} else if (!strncmp(name, "index:", 6)) {
			is_argument = is_kernel && strtoul(rest, NULL, 10) == index;
		} else if (is_argument && length == strlen(key) && !strncmp(name, key, length)) {
			/* A type is followed by its size: 'uint*;8'. */
			snprintf(value, VALUE_BYTES, "%.*s", (int)strcspn(rest, ";'\n"), rest);
			return true;
		}
	}
	return false;
}

static const struct property {
	const char *key;
	size_t bytes; /* 0: text */
	cl_kernel_arg_info name;
	cl_uint otherwise;
	struct {
		const char *word;
		cl_uint value;
	} words[4];
} properties[] = {
	{ .key = "name", .name = CL_KERNEL_ARG_NAME },
	{ .key = "type_name", .name = CL_KERNEL_ARG_TYPE_NAME },
	{ "address_qualifier",
	  sizeof(cl_uint),
	  CL_KERNEL_ARG_ADDRESS_QUALIFIER,
	  CL_KERNEL_ARG_ADDRESS_PRIVATE,
	  { { "global", CL_KERNEL_ARG_ADDRESS_GLOBAL },
	    { "local", CL_KERNEL_ARG_ADDRESS_LOCAL },
	    { "constant", CL_KERNEL_ARG_ADDRESS_CONSTANT } } },
	{ "access_qualifier",
	  sizeof(cl_uint),
	  CL_KERNEL_ARG_ACCESS_QUALIFIER,
	  CL_KERNEL_ARG_ACCESS_NONE,
	  { { "read_only", CL_KERNEL_ARG_ACCESS_READ_ONLY },
	    { "write_only", CL_KERNEL_ARG_ACCESS_WRITE_ONLY },
	    { "read_write", CL_KERNEL_ARG_ACCESS_READ_WRITE } } },
	{ "type_qualifiers",
	  sizeof(cl_bitfield),
	  CL_KERNEL_ARG_TYPE_QUALIFIER,
	  CL_KERNEL_ARG_TYPE_NONE,
	  { { "const", CL_KERNEL_ARG_TYPE_CONST },
	    { "restrict", CL_KERNEL_ARG_TYPE_RESTRICT },
	    { "volatile", CL_KERNEL_ARG_TYPE_VOLATILE },
	    { "pipe", CL_KERNEL_ARG_TYPE_PIPE } } },
};

cl_int xp_cl_answer_argument_info(const struct xp_kernel *kernel, cl_uint index,
				  cl_kernel_arg_info name, size_t room, void *out, size_t *size)
{
	const char *text = ((const struct xp_cl_program *)kernel->module)->argument_info;

	for (size_t i = 0; i < XP_COUNT_OF(properties); i++) {
		const struct property *property = &properties[i];
		char value[VALUE_BYTES];
		cl_bitfield bits = 0;

		if (property->name != name)
			continue;
		if (!find_value(text, kernel->name, index, property->key, value))
			return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
		if (!property->bytes)
			return xp_cl_answer(value, strlen(value) + 1, room, out, size);
		for (size_t j = 0; j < XP_COUNT_OF(property->words) && property->words[j].word; j++)
			if (strstr(value, property->words[j].word))
				bits |= property->words[j].value;
		bits = bits ?: property->otherwise;
		return xp_cl_answer(&bits, property->bytes, room, out, size);
	}
	return CL_INVALID_VALUE;
}

size_t xp_cl_names_without_dummy(cl_program handle, struct xp_buffer *names)
{
	struct xp_buffer all = { 0 };
	bool has_dummy = false;
	size_t count = 0;
	char *rest;

	if (getenv(XP_AGENT_ZEBIN_VARIABLE) &&
	    xp_cl_program_text(handle, CL_PROGRAM_KERNEL_NAMES, &all))
		for (char *name = strtok_r(all.items, ";", &rest); name;
		     name = strtok_r(NULL, ";", &rest)) {
			if (!strcmp(name, DUMMY))
				has_dummy = true;
			else
				xp_buffer_printf(names, "%s%s", count++ ? ";" : "", name);
		}
	xp_buffer_free(&all);
	if (has_dummy && !names->failed && count)
		return count;
	xp_buffer_free(names);
	return 0;
}
