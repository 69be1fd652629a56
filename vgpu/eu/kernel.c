/* SPDX-License-Identifier: MIT */
#include "vgpu/eu/kernel.h"

#include <inttypes.h>

#include "vgpu/eu/trace.h"
#include "vgpu/eu/translate.h"

#define FIRST_READ_BYTES 4096
#define MAX_CODE_BYTES (64 << 20)
#define INSTRUCTION_BYTES 16

/* The runtime does not say how long a kernel is, so read until the padding. */
static int read_code(const struct xp_eu_launch *launch, uint32_t ip, size_t first_bytes,
		     struct xp_buffer *out, struct xp_error *error)
{
	uint64_t address = launch->state.instruction_base + ip;

	for (size_t wanted = first_bytes; wanted <= MAX_CODE_BYTES; wanted *= 2) {
		out->count = 0;
		xp_buffer_append(out, NULL, wanted);
		if (out->failed)
			return xp_fail_memory(error);

		size_t got = xp_eu_memory_read(&launch->memory, address, out->items, wanted);

		out->count = xp_code_length(out->items, got);
		if (!out->count)
			return xp_fail(error, EFAULT,
				       "there is no code at the %saddress 0x%" PRIx64,
				       got ? "" : "unmapped ", address);
		if (got < wanted || out->count + 2 * INSTRUCTION_BYTES <= got)
			return 0;
	}
	return xp_fail(error, EFAULT, "the code at 0x%" PRIx64 " does not end", address);
}

static void free_segment(struct xp_eu_segment *segment)
{
	for (size_t i = 0; segment->blocks && i < segment->code->count; i++) {
		for (struct xp_eu_block *block = segment->blocks[i], *next; block; block = next) {
			next = block->sibling;
			xp_eu_block_free(block);
		}
	}
	free(segment->blocks);
	xp_code_free(segment->code);
	xp_buffer_free(&segment->bytes);
}

static int add_segment(struct xp_eu_kernel *kernel, const struct xp_eu_launch *launch, uint32_t ip,
		       struct xp_error *error)
{
	struct xp_eu_segment segment = { .ip = ip };
	int err = read_code(launch, ip, FIRST_READ_BYTES, &segment.bytes, error);

	if (!err && xp_code_decode(kernel->platform, segment.bytes.items, segment.bytes.count,
				   &segment.code, error))
		err = -EFAULT;
	if (!err) {
		segment.blocks = calloc(segment.code->count, sizeof(*segment.blocks));
		if (!segment.blocks || xp_array_push(&kernel->segments, segment))
			err = xp_fail_memory(error);
	}
	if (err)
		free_segment(&segment);
	return err;
}

int xp_eu_kernel_open(const struct xp_eu_launch *launch, const struct xp_eu_level *level,
		      struct xp_eu_kernel **out, struct xp_error *error)
{
	struct xp_eu_kernel *kernel = malloc(sizeof(*kernel));
	int err;

	if (!kernel)
		return xp_fail_memory(error);
	*kernel = (struct xp_eu_kernel){
		.platform = launch->platform,
		.level = level,
		.grf_count = launch->grf_count,
		.ip = launch->kernel_offset,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.start = calloc(1, sizeof(*kernel->start)),
	};
	err = kernel->start ? add_segment(kernel, launch, kernel->ip, error)
			    : xp_fail_memory(error);
	if (err) {
		xp_eu_kernel_close(kernel);
		return err;
	}

	const struct xp_eu_segment *segment = kernel->segments.items;
	uint32_t entry_pc = xp_eu_prologue_end(segment->code);

	kernel->entry_ip = kernel->ip + entry_pc;
	kernel->hash =
		xp_code_hash(segment->bytes.items + entry_pc, segment->bytes.count - entry_pc);
	*out = kernel;
	return 0;
}

void xp_eu_kernel_close(struct xp_eu_kernel *kernel)
{
	if (!kernel)
		return;
	xp_eu_traces_free(kernel);
	xp_array_for_each(segment, &kernel->segments)
		free_segment(segment);
	xp_array_free(&kernel->segments);
	free(kernel);
}

bool xp_eu_kernel_matches(struct xp_eu_kernel *kernel, const struct xp_eu_launch *launch,
			  const struct xp_eu_level *level)
{
	struct xp_buffer now = { 0 };
	struct xp_error ignored;
	bool same = true;

	if (kernel->ip != (uint32_t)launch->kernel_offset || kernel->platform != launch->platform ||
	    kernel->grf_count != launch->grf_count || kernel->level != level)
		return false;
	pthread_mutex_lock(&kernel->lock);
	xp_array_for_each(segment, &kernel->segments)
		same = same &&
		       !read_code(launch, segment->ip, segment->bytes.count + 2 * INSTRUCTION_BYTES,
				  &now, &ignored) &&
		       now.count == segment->bytes.count &&
		       !memcmp(now.items, segment->bytes.items, now.count);
	pthread_mutex_unlock(&kernel->lock);
	xp_buffer_free(&now);
	return same;
}

static struct xp_eu_segment *segment_at(const struct xp_eu_kernel *kernel, uint32_t ip)
{
	/* Running off the end must not be taken for a jump to another section. */
	xp_array_for_each(segment, &kernel->segments)
		if (ip - segment->ip <= segment->bytes.count)
			return segment;
	return NULL;
}

int xp_eu_kernel_block(struct xp_eu_kernel *kernel, const struct xp_eu_launch *launch, uint32_t ip,
		       uint32_t denormals, const struct xp_eu_block **out,
		       struct xp_eu_refusal *refusal)
{
	int err = segment_at(kernel, ip) ? 0 : add_segment(kernel, launch, ip, &refusal->reason);

	refusal->offset = (int64_t)ip - kernel->entry_ip;
	refusal->assembly = NULL;
	if (err)
		return err;

	struct xp_eu_segment *segment = segment_at(kernel, ip);
	const struct xp_inst *first = xp_code_at(segment->code, ip - segment->ip);

	if (!first)
		return xp_fail(&refusal->reason, EFAULT, "no instruction starts here");

	struct xp_eu_block **slot = &segment->blocks[first - segment->code->insts];

	while (*slot && (*slot)->denormals != denormals)
		slot = &(*slot)->sibling;
	if (!*slot)
		err = xp_eu_block_translate(kernel, segment, first, denormals, slot, refusal);
	*out = *slot;
	return err;
}
