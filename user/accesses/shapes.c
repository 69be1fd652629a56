/* SPDX-License-Identifier: MIT */
#include "user/accesses/shapes.h"

#include <inttypes.h>
#include <string.h>

#include "common/ranges.h"
#include "user/command/numbers.h"

#define MAX_SHAPES 256
#define MAX_LINES (1u << 25)

static const struct {
	const char *option;
	uint64_t usual, most;
} dimensions[] = {
	[XP_CACHE_BYTES] = { "--cache-size", 64 << 10, 1 << 30 },
	[XP_CACHE_LINE_BYTES] = { "--cache-line", 64, 4096 },
	[XP_CACHE_WAYS] = { "--cache-ways", 8, 1024 },
};

/* "64", "4K", "4kB" or "4 KiB", and the blanks around it. 0 if there is no such number. */
static uint64_t take_number(const char **text)
{
	uint64_t number;

	return xp_take_number(text, UINT32_MAX, &number) ? number * xp_take_unit(text) : 0;
}

static int add_value(struct xp_cache_shapes *shapes, enum xp_cache_dimension dimension,
		     uint64_t value, struct xp_error *error)
{
	if (dimension == XP_CACHE_LINE_BYTES && !powerof2(value))
		return xp_fail(error, EINVAL, "--cache-line: %" PRIu64 " is not a power of two",
			       value);
	xp_array_for_each(known, &shapes->asked[dimension])
		if (*known == value)
			return 0;
	if (shapes->asked[dimension].count == MAX_SHAPES)
		return xp_fail(error, EINVAL, "at most %d caches can be modelled", MAX_SHAPES);
	return xp_array_push(&shapes->asked[dimension], value) ? xp_fail_memory(error) : 0;
}

int xp_cache_shapes_parse(struct xp_cache_shapes *shapes, enum xp_cache_dimension dimension,
			  const char *list, struct xp_error *error)
{
	const char *next = list;
	int err = 0;

	do {
		uint64_t first = take_number(&next), last = first;

		if (!strncmp(next, "..", 2)) {
			next += 2;
			last = take_number(&next);
		}
		if (!first || last < first || last > dimensions[dimension].most ||
		    (*next && *next != ','))
			return xp_fail(error, EINVAL,
				       "%s takes numbers from 1 to %" PRIu64
				       ", as in 4, 1,2,8 or 1..64, not '%s'",
				       dimensions[dimension].option, dimensions[dimension].most,
				       list);
		for (; !err && first <= last; first *= 2)
			err = add_value(shapes, dimension, first, error);
	} while (!err && *next++);
	return err;
}

static int add_shape(struct xp_cache_shapes *shapes, struct xp_cache_shape shape,
		     struct xp_error *error)
{
	if (shape.bytes % (shape.line_bytes * shape.ways))
		return xp_fail(error, EINVAL,
			       "a cache of %" PRIu64 " bytes cannot be made of sets of %" PRIu64
			       " lines (--cache-ways) of %" PRIu64 " bytes (--cache-line)",
			       shape.bytes, shape.ways, shape.line_bytes);
	shapes->lines += shape.bytes / shape.line_bytes;
	if (shapes->all.count == MAX_SHAPES || shapes->lines > MAX_LINES)
		return xp_fail(error, EINVAL,
			       "at most %d caches, with %u lines in all, can be modelled",
			       MAX_SHAPES, MAX_LINES);
	return xp_array_push(&shapes->all, shape) ? xp_fail_memory(error) : 0;
}

int xp_cache_shapes_combine(struct xp_cache_shapes *shapes, struct xp_error *error)
{
	int err = 0;

	for (size_t i = 0; i < XP_CACHE_DIMENSIONS && !err; i++)
		if (!shapes->asked[i].count)
			err = add_value(shapes, i, dimensions[i].usual, error);
	xp_array_for_each(bytes, &shapes->asked[XP_CACHE_BYTES])
		xp_array_for_each(line, &shapes->asked[XP_CACHE_LINE_BYTES])
			xp_array_for_each(ways, &shapes->asked[XP_CACHE_WAYS])
				err = err
					      ?: add_shape(shapes,
							   (struct xp_cache_shape){ *bytes, *line,
										    *ways },
							   error);
	return err;
}

void xp_cache_shapes_free(struct xp_cache_shapes *shapes)
{
	for (size_t i = 0; i < XP_CACHE_DIMENSIONS; i++)
		xp_array_free(&shapes->asked[i]);
	xp_array_free(&shapes->all);
	shapes->lines = 0;
}
