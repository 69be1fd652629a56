/* SPDX-License-Identifier: MIT */
/* The `lines` view as text. */
#pragma once

#include "user/views/view.h"

int xp_print_annotated_source(const struct xp_view *view, struct xp_report *report,
			      struct xp_error *error);
