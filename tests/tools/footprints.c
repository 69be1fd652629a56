/* SPDX-License-Identifier: MIT */
/* Prints a JSON line for each instruction of a zebin, with the register bytes that it touches. */
#include <stdio.h>

#include "decoder/cfg.h"
#include "decoder/footprint.h"
#include "decoder/zebin.h"

static void print_accesses(const char *name, const struct xp_accesses *accesses)
{
	printf(", \"%s_any\": %d, \"%s\": [", name, accesses->any_grf, name);
	for (const struct xp_span *span = accesses->spans; span < accesses->spans + accesses->count;
	     span++)
		printf("%s[%u, %u, %u, %u]", span == accesses->spans ? "" : ", ", span->start,
		       span->size, span->stride, span->count);
	printf("]");
}

static int print_kernel(const struct xp_zebin *zebin, const struct xp_zebin_kernel *kernel,
			struct xp_error *error)
{
	struct xp_code *code = NULL;
	struct xp_cfg *cfg = NULL;
	int err = xp_code_decode(zebin->platform, kernel->code, kernel->code_bytes, &code, error)
			  ?: xp_cfg_build(code, kernel->entry_pc, &cfg, error);

	for (size_t i = 0; !err && i < code->count; i++) {
		struct xp_footprint footprint;

		xp_inst_footprint(zebin->platform, &code->insts[i], &footprint);
		printf("{\"kernel\": \"%s\", \"offset\": %zu, \"pc\": %u, \"size\": %u, \"text\": "
		       "\"%s\"",
		       kernel->name, (size_t)(kernel->code - zebin->bytes), code->insts[i].pc,
		       code->insts[i].size_bytes, code->insts[i].text);
		print_accesses("reads", &footprint.reads);
		print_accesses("writes", &footprint.writes);
		printf("}\n");
	}
	xp_cfg_free(cfg);
	xp_code_free(code);
	return err;
}

int main(int argc, char **argv)
{
	struct xp_error error = { "usage: footprints ZEBIN" };
	struct xp_zebin *zebin = NULL;
	int err = argc == 2 ? xp_zebin_open_file(argv[1], &zebin, &error) : -EINVAL;

	for (size_t i = 0; !err && i < zebin->kernels.count; i++)
		err = print_kernel(zebin, &zebin->kernels.items[i], &error);
	xp_zebin_close(zebin);
	if (err)
		fprintf(stderr, "%s\n", error.text);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
