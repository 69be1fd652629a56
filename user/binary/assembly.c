/* SPDX-License-Identifier: MIT */
/* Every instruction, with its block and source line. Those of the prologue have no block. */
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "user/binary/listing.h"
#include "user/output/source.h"

#define SOURCE_MAX_BYTES (16u << 20)

static const struct xp_column columns[] = {
	{ "kernel", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL },
	{ "pc", XP_COLUMN_OFFSET, XP_SHOW_ALWAYS, NULL },
	{ "size_bytes", XP_COLUMN_BYTES, XP_SHOW_ALWAYS, NULL },
	{ "block", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "loop_depth", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "opcode", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "simd", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ "assembly", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "file", XP_COLUMN_TEXT, XP_SHOW_ALWAYS, NULL },
	{ "line", XP_COLUMN_ID, XP_SHOW_ALWAYS, NULL },
	{ 0 },
};

static void put_instruction(struct xp_table *table, const struct xp_decoded_kernel *kernel,
			    const struct xp_inst *inst, const struct xp_block *block)
{
	const struct xp_line *line = xp_lines_at(&kernel->lines, inst->pc);
	char mnemonic[XP_MNEMONIC_BYTES];
	const struct xp_value row[] = {
		XP_TEXT(kernel->name),
		XP_INT(inst->pc),
		XP_INT(inst->size_bytes),
		block ? XP_INT(block - kernel->cfg->blocks.items) : XP_NULL,
		block ? XP_INT(block->loop_depth) : XP_NULL,
		XP_TEXT(xp_inst_mnemonic(inst, mnemonic)),
		XP_INT(inst->exec_size),
		XP_TEXT(inst->text),
		line ? XP_TEXT(kernel->lines.files.items[line->file]) : XP_NULL,
		line ? XP_INT(line->line) : XP_NULL,
	};

	xp_table_row(table, row);
}

static void put_rows(struct xp_table *table, const struct xp_decoded_kernel *kernel)
{
	const struct xp_inst *insts = kernel->code->insts;

	for (uint32_t i = 0; i < kernel->cfg->blocks.items[0].first; i++)
		put_instruction(table, kernel, &insts[i], NULL);
	xp_array_for_each(block, &kernel->cfg->blocks)
		for (uint32_t i = 0; i < block->count; i++)
			put_instruction(table, kernel, &insts[block->first + i], block);
}

struct dump {
	FILE *out;
	const struct xp_decoded_kernel *kernel;
	struct xp_source *sources; /* one for each of the kernel's files, read when first shown */
};

/* A file that is missing or cannot be read has no lines, and only its name is shown. */
static const char *source_text(struct dump *dump, const struct xp_line *line)
{
	const char *path = dump->kernel->lines.files.items[line->file];
	struct xp_source *source = &dump->sources[line->file];
	struct xp_error error;
	struct stat status;

	if (!source->text.items && !stat(path, &status) && S_ISREG(status.st_mode) &&
	    !xp_read_file(path, SOURCE_MAX_BYTES, &source->text, &error))
		xp_source_split(source);
	return xp_source_line(source, line->line);
}

static void print_source_line(struct dump *dump, const struct xp_line *line)
{
	const char *text = line ? source_text(dump, line) : NULL;

	if (line)
		xp_print_line(dump->out, "  // %s:%u%s%s",
			      basename(dump->kernel->lines.files.items[line->file]), line->line,
			      text ? ": " : "", text ? text + strspn(text, " \t") : "");
	else
		xp_print_line(dump->out, "  // no source line");
}

static void print_instructions(struct dump *dump, uint32_t first, uint32_t count)
{
	const struct xp_line *shown = NULL;

	for (uint32_t i = first; i < first + count; i++) {
		const struct xp_inst *inst = &dump->kernel->code->insts[i];
		const struct xp_line *line = xp_lines_at(&dump->kernel->lines, inst->pc);

		if (line && shown ? line->file != shown->file || line->line != shown->line
				  : line != shown)
			print_source_line(dump, line);
		shown = line;
		xp_print_line(dump->out, "  0x%04x  %s", inst->pc, inst->text);
	}
}

static void print_block_heading(FILE *out, const struct xp_cfg *cfg, const struct xp_block *block)
{
	const char *separator = " -> ";

	fprintf(out, "block %td", block - cfg->blocks.items);
	if (block->function == XP_NO_FUNCTION && !cfg->has_unknown_targets)
		fputs(" (unreachable)", out);
	if (block->loop_depth)
		fprintf(out, " (loop depth %u)", block->loop_depth);
	xp_block_for_each_edge(edge, cfg, block) {
		const char *remark = xp_edge_kind(edge) ?: xp_edge_only_for(edge);

		fprintf(out, "%s%u", separator, edge->to);
		if (remark)
			fprintf(out, " (%s)", remark);
		separator = ", ";
	}
	fputc('\n', out);
}

static int put_text(FILE *out, const struct xp_decoded_kernel *kernel)
{
	size_t files = kernel->lines.files.count;
	struct dump dump = { out, kernel, calloc(files + 1, sizeof(*dump.sources)) };
	uint32_t prologue = kernel->cfg->blocks.items[0].first;

	if (!dump.sources)
		return -ENOMEM;
	if (kernel->position)
		fputc('\n', out);
	xp_print_line(out, "%s (%s, SIMD%u, code %s)", kernel->name, kernel->code->platform->name,
		      kernel->info->simd, kernel->hash);
	if (*kernel->no_lines_reason.text)
		xp_print_line(out, "no source lines: %s", kernel->no_lines_reason.text);
	if (prologue)
		fputs("prologue\n", out);
	print_instructions(&dump, 0, prologue);
	xp_array_for_each(block, &kernel->cfg->blocks) {
		print_block_heading(out, kernel->cfg, block);
		print_instructions(&dump, block->first, block->count);
	}
	for (size_t i = 0; i < files; i++)
		xp_source_free(&dump.sources[i]);
	free(dump.sources);
	return 0;
}

const struct xp_listing xp_listing_assembly = {
	.view = "binary-dump",
	.columns = columns,
	.put_rows = put_rows,
	.put_text = put_text,
};
