/* SPDX-License-Identifier: MIT */
#include "user/command/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool xp_parse_integer(const char *text, int least, int most, int *out)
{
	char *end;
	long number = strtol(text, &end, 10);

	*out = (int)number;
	return end != text && !*end && number >= least && number <= most;
}

bool xp_parse_real(const char *text, double least, double most, double *out)
{
	char *end;

	*out = strtod(text, &end);
	return end != text && !*end && *out >= least && *out <= most;
}

uint64_t xp_take_unit(const char **text)
{
	static const char units[] = "KMG";
	const char *next = *text + strspn(*text, " ");
	const char *unit = *next ? strchr(units, toupper((unsigned char)*next)) : NULL;

	if (unit)
		next += 1 + (tolower((unsigned char)next[1]) == 'i');
	next += toupper((unsigned char)*next) == 'B';
	*text = next + strspn(next, " ");
	return unit ? UINT64_C(1) << 10 * (unit - units + 1) : 1;
}
