/* SPDX-License-Identifier: MIT */
#include "decoder/names.h"

#include <fnmatch.h>
#include <string.h>

#include "common/util.h"

/* The Itanium C++ ABI's demangler, from libstdc++, which declares it only for C++. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

/* A SYCL kernel is named by its type's typeinfo symbol, in an inline namespace nobody writes. */
static const char *const noise[] = { "typeinfo name for ", "_V1::" };

char *xp_readable_name(const char *symbol)
{
	/* Without the prefix a kernel called "f" would be read as the type float. */
	char *name = strncmp(symbol, "_Z", 2) ? NULL : __cxa_demangle(symbol, NULL, NULL, NULL);

	if (!name)
		return strdup(symbol);
	for (size_t i = 0; i < XP_COUNT_OF(noise); i++) {
		size_t length = strlen(noise[i]);

		for (char *found = name; (found = strstr(found, noise[i]));)
			memmove(found, found + length, strlen(found + length) + 1);
	}
	return name;
}

bool xp_name_matches(const char *glob, const char *symbol)
{
	char *name;
	bool matches;

	if (!glob || !fnmatch(glob, symbol, 0))
		return true;
	name = xp_readable_name(symbol);
	/* A name that was pasted may hold brackets, or the star of a pointer. */
	matches = name && (!strcmp(glob, name) || !fnmatch(glob, name, 0));
	free(name);
	return matches;
}
