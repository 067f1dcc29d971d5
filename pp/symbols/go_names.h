// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Names and lines from the table of functions that every Go binary has, since Go 1.2. In another
 * binary these find nothing, and that is no error.
 */
#pragma once

#include "pp/symbols/binutils.h"
#include "pp/symbols/positions.h"

/* Visits the functions that hold one of the settled @wanted addresses. */
op_must_check struct op_error *op_go_visit_functions(const struct op_object *binary,
						     const struct op_addresses *wanted,
						     op_symbol_visitor *visit, void *arg);

/* Fills those of the prepared @lines that have no position yet. Inlined calls are not told. */
op_must_check struct op_error *op_go_find_lines(const struct op_object *binary,
						struct op_positions *lines);
