/* SPDX-License-Identifier: MIT */
#include "common/ranges.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static const char *skip_blanks(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool xp_take_number(const char **text, uint64_t most, uint64_t *out)
{
	const char *start = skip_blanks(*text);
	char *end;

	if (!isdigit((unsigned char)*start))
		return false;
	errno = 0;
	*out = strtoull(start, &end, 10);
	*text = skip_blanks(end);
	return !errno && *out <= most;
}

bool xp_take_range(const char **text, uint64_t most, uint64_t *first, uint64_t *last)
{
	if (!xp_take_number(text, most, first))
		return false;
	*last = **text == '-' ? most : *first;
	if (**text != '-')
		return true;
	*text = skip_blanks(*text + 1);
	return !isdigit((unsigned char)**text) ||
	       (xp_take_number(text, most, last) && *first <= *last);
}
