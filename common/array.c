/* SPDX-License-Identifier: MIT */
#include "common/array.h"

#include <stdio.h>
#include <string.h>

void *xp_zeroed(size_t n, size_t item_bytes)
{
	return calloc(MAX(n, 1), item_bytes);
}

void *xp_array_grow(void *items, size_t *count, size_t *capacity, size_t item_bytes, size_t n)
{
	char **base = items;
	char *added;

	if (n > SIZE_MAX / 2 - *count)
		return NULL;
	if (*count + n > *capacity || !*base) {
		size_t wanted = MAX(MAX(*count + n, *capacity * 2), 8);
		char *moved = reallocarray(*base, wanted, item_bytes);

		if (!moved)
			return NULL;
		*base = moved;
		*capacity = wanted;
	}
	added = *base + *count * item_bytes;
	*count += n;
	return memset(added, 0, n * item_bytes);
}

/* Room for `size` more bytes and the zero after them. */
static char *reserve(struct xp_buffer *buffer, size_t size)
{
	char *room = size < SIZE_MAX ? xp_array_extend(buffer, size + 1) : NULL;

	if (room)
		buffer->count--;
	else
		buffer->failed = true;
	return room;
}

void xp_buffer_append(struct xp_buffer *buffer, const void *bytes, size_t size)
{
	char *room = reserve(buffer, size);

	if (room && bytes)
		memcpy(room, bytes, size);
}

void xp_buffer_vprintf(struct xp_buffer *buffer, const char *format, va_list args)
{
	va_list again;
	size_t length;
	char *room;

	va_copy(again, args);
	length = (size_t)vsnprintf(NULL, 0, format, args);
	room = reserve(buffer, length);
	if (room)
		vsnprintf(room, length + 1, format, again);
	va_end(again);
}

void xp_buffer_printf(struct xp_buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	xp_buffer_vprintf(buffer, format, args);
	va_end(args);
}

void xp_buffer_free(struct xp_buffer *buffer)
{
	xp_array_free(buffer);
}
