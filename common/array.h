/* SPDX-License-Identifier: MIT */
/* Growable arrays. A zeroed one is empty; growing one moves its items. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/util.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type. */
#define XP_ARRAY(type)           \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Appends `n` zeroed items and yields the first of them, or NULL when memory runs out. */
#define xp_array_extend(array, n)                                                               \
	((__typeof__((array)->items))xp_array_grow(&(array)->items, &(array)->count,            \
						   &(array)->capacity, sizeof(*(array)->items), \
						   (n)))

/* Appends one item and yields 0 or -ENOMEM. */
#define xp_array_push(array, ...)                                     \
	({                                                            \
		__typeof__(*(array)->items) xp_value = (__VA_ARGS__); \
		__auto_type xp_slot = xp_array_extend(array, 1);      \
		if (xp_slot)                                          \
			*xp_slot = xp_value;                          \
		xp_slot ? 0 : -ENOMEM;                                \
	})

#define xp_array_free(array)                            \
	do {                                            \
		free((array)->items);                   \
		*(array) = (__typeof__(*(array))){ 0 }; \
	} while (0)

#define xp_array_for_each(item, array)           \
	for (__auto_type(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/*
 * `n` zeroed items, even for n = 0, or NULL when memory runs out. Use it with XP_AUTO_FREE, which
 * clang's analyser does not understand: after calloc() it would report a leak.
 */
void *xp_zeroed(size_t n, size_t item_bytes);

void *xp_array_grow(void *items, size_t *count, size_t *capacity, size_t item_bytes, size_t n);

/*
 * Bytes or text. A zero byte that `count` leaves out follows the last one. An append that runs out
 * of memory sets `failed`, so a writer checks once, at the end.
 */
struct xp_buffer {
	char *items;
	size_t count;
	size_t capacity;
	bool failed;
};

/* Appends zeros when `bytes` is NULL. */
void xp_buffer_append(struct xp_buffer *buffer, const void *bytes, size_t size);
void xp_buffer_printf(struct xp_buffer *buffer, const char *format, ...) XP_PRINTF(2, 3);
void xp_buffer_vprintf(struct xp_buffer *buffer, const char *format, va_list args) XP_PRINTF(2, 0);
void xp_buffer_free(struct xp_buffer *buffer);
