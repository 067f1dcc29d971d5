// SPDX-License-Identifier: GPL-3.0-or-later
/* Code that is built without unwind tables, but with -g, is described in .debug_frame. */
#pragma once

#include "daemon/unwind/section.h"

/*
 * Rewrites the .debug_frame in @frames as an .eh_frame, and returns an index for it, whose bytes
 * are to be free()d. That lists the functions that begin in @code, and is empty if none do.
 */
struct op_unwind_section op_debug_frame_convert(struct op_unwind_section *frames,
						struct op_elf_kind kind,
						const struct op_code_ranges *code);
