/* SPDX-License-Identifier: MIT */
/* cmocka, with the headers that it wants before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/error.h"

/* Ends the test with the error's text if the call fails. */
#define assert_ok(call, error)                         \
	do {                                           \
		if (call) {                            \
			fail_msg("%s", (error)->text); \
			abort();                       \
		}                                      \
	} while (0)
