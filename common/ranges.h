/* SPDX-License-Identifier: MIT */
/* The parts of lists such as 0,4-7,100-. Each takes what it reads, and the blanks around it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False unless a decimal number of at most `most` starts there. */
bool xp_take_number(const char **text, uint64_t most, uint64_t *out);

/* N, N-M, or N-, which ends at `most`. False for anything else, and if M is below N. */
bool xp_take_range(const char **text, uint64_t most, uint64_t *first, uint64_t *last);
