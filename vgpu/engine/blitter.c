/* SPDX-License-Identifier: MIT */
/* Copies and fills of linear memory. Tiled surfaces, which only images use, are refused. */
#include <string.h>

#include "vgpu/engine/commands.h"

/* A multiple of every pixel size. */
#define PIECE_BYTES (48 * 1024)
#define MAX_HURRIED_BYTES (256 * 1024)

struct surface {
	uint64_t address;
	uint64_t pitch;
};

struct blit {
	struct surface to;
	struct surface from;
	const void *color; /* NULL for a copy */
	uint32_t pixel_bytes;
	uint64_t row_bytes;
	uint64_t rows;
};

static int run_row(struct xp_streamer *streamer, const struct blit *blit, uint64_t row,
		   uint8_t *piece)
{
	uint64_t from = blit->from.address + row * blit->from.pitch;
	uint64_t to = blit->to.address + row * blit->to.pitch;
	int err = 0;

	for (uint64_t done = 0; !err && done < blit->row_bytes; done += PIECE_BYTES) {
		size_t size = MIN(blit->row_bytes - done, PIECE_BYTES);

		if (!blit->color)
			err = xp_streamer_read(streamer, from + done, piece, size);
		if (!err)
			err = xp_streamer_write(streamer, to + done, piece, size);
	}
	return err;
}

static int run_blit(struct xp_streamer *streamer, const struct blit *blit)
{
	uint8_t piece[PIECE_BYTES];
	int err = 0;

	if (streamer->hurry && blit->rows * blit->row_bytes > MAX_HURRIED_BYTES)
		return -EAGAIN;
	if (blit->color)
		for (size_t i = 0; i < MIN(blit->row_bytes, PIECE_BYTES); i += blit->pixel_bytes)
			memcpy(piece + i, blit->color, blit->pixel_bytes);
	for (uint64_t row = 0; !err && row < blit->rows; row++)
		err = run_row(streamer, blit, row, piece);
	return err;
}

/* The XY commands describe their source and their destination with the same four fields. */
static int decode_surface(struct xp_streamer *streamer, const struct blit *blit, uint32_t layout,
			  uint32_t corner, const uint32_t *base, struct surface *out)
{
	uint64_t x = xp_bits(corner, 15, 0) + xp_bits(base[2], 13, 0);
	uint64_t y = xp_bits(corner, 31, 16) + xp_bits(base[2], 29, 16);

	if (xp_bits(layout, 31, 30))
		return xp_fail(&streamer->error, ENOTSUP,
			       "the virtual GPU does not support images (tiled surfaces)");
	out->pitch = xp_bits(layout, 17, 0) + 1;
	out->address = xp_address(base, 0) + y * out->pitch + x * blit->pixel_bytes;
	return 0;
}

static int decode_destination(struct xp_streamer *streamer, const uint32_t *dw, struct blit *blit)
{
	static const uint32_t pixel_bytes[8] = { 1, 2, 4, 8, 12, 16 };
	int width = (int)xp_bits(dw[3], 15, 0) - (int)xp_bits(dw[2], 15, 0);
	int height = (int)xp_bits(dw[3], 31, 16) - (int)xp_bits(dw[2], 31, 16);

	blit->pixel_bytes = pixel_bytes[xp_bits(dw[0], 21, 19)];
	if (!blit->pixel_bytes || width < 0 || height < 0)
		return xp_fail(&streamer->error, EINVAL, "its color depth or rectangle is invalid");
	blit->row_bytes = width * blit->pixel_bytes;
	blit->rows = height;
	return decode_surface(streamer, blit, dw[1], dw[2], &dw[4], &blit->to);
}

static int block_copy(struct xp_streamer *streamer, const uint32_t *dw)
{
	struct blit blit = { 0 };

	return decode_destination(streamer, dw, &blit)				 ?:
	       decode_surface(streamer, &blit, dw[8], dw[7], &dw[9], &blit.from) ?:
	       run_blit(streamer, &blit);
}

static int color_fill(struct xp_streamer *streamer, const uint32_t *dw)
{
	struct blit blit = { .color = &dw[7] };

	return decode_destination(streamer, dw, &blit) ?: run_blit(streamer, &blit);
}

/* MEM_COPY and MEM_SET work on bytes, in one row or in a matrix. */
static struct blit decode_extent(const uint32_t *dw)
{
	return (struct blit){
		.pixel_bytes = 1,
		.row_bytes = xp_bits(dw[1], 23, 0) + 1,
		.rows = xp_bits(dw[0], 18, 17) ? xp_bits(dw[2], 17, 0) + 1 : 1,
	};
}

static int memory_copy(struct xp_streamer *streamer, const uint32_t *dw)
{
	struct blit blit = decode_extent(dw);

	blit.from = (struct surface){ xp_address(&dw[5], 0), xp_bits(dw[3], 17, 0) + 1 };
	blit.to = (struct surface){ xp_address(&dw[7], 0), xp_bits(dw[4], 17, 0) + 1 };
	return run_blit(streamer, &blit);
}

static int memory_set(struct xp_streamer *streamer, const uint32_t *dw)
{
	uint8_t color = xp_bits(dw[6], 31, 24);
	struct blit blit = decode_extent(dw);

	blit.color = &color;
	blit.to = (struct surface){ xp_address(&dw[4], 0), xp_bits(dw[3], 17, 0) + 1 };
	return run_blit(streamer, &blit);
}

const struct xp_gpu_command xp_blitter_commands[] = {
	{ "XY_BLOCK_COPY_BLT", XP_BLITTER(0x41), 12, block_copy },
	{ "XY_FAST_COLOR_BLT", XP_BLITTER(0x44), 11, color_fill },
	{ "MEM_COPY", XP_BLITTER(0x5a), 10, memory_copy },
	{ "MEM_SET", XP_BLITTER(0x5b), 7, memory_set },
	{ 0 },
};
