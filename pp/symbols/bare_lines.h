// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Lines from DWARF's line tables alone, for units that say nothing of their code. OProfile wrote
 * such units for Java. libdw refuses them: their abbreviations are not ended, and they go back to
 * an earlier line by a step that overflows.
 */
#pragma once

#include "libutil/cursor.h"
#include "libutil/error.h"
#include "pp/symbols/addresses.h"

/* @at is a position in the wanted addresses, and @file is valid during the visit. */
typedef struct op_error *op_line_visitor(void *arg, size_t at, const char *file, uint32_t line);

/*
 * Visits the settled @wanted addresses that have a line in the tables of DWARF 2 to 4 in the bytes
 * of a .debug_line. A JIT may use an address again, so one for which two tables differ has none.
 */
op_must_check struct op_error *op_bare_lines_find(struct op_cursor debug_line,
						  const struct op_addresses *wanted,
						  op_line_visitor *visit, void *arg);
