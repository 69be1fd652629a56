/* SPDX-License-Identifier: MIT */
/* Reads one line of IGA's disassembly. */
#pragma once

#include "decoder/inst.h"

/* Fills in `inst`, zeroed but for pc, size and text. False if any of the text is not understood. */
bool xp_syntax_parse(struct xp_inst *inst);
