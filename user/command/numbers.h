/* SPDX-License-Identifier: MIT */
/* Numbers in the arguments of options. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each is false unless all of `text` is one within the bounds. */
bool xp_parse_integer(const char *text, int least, int most, int *out);
bool xp_parse_real(const char *text, double least, double most, double *out);

/* Takes the unit behind a size, such as "K", "kB" or " KiB", and gives its bytes: 1 without one. */
uint64_t xp_take_unit(const char **text);
