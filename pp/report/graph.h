// SPDX-License-Identifier: GPL-3.0-or-later
/* Who calls whom. */
#pragma once

#include "pp/report/table.h"

/*
 * Gives the rows of @table their callers and callees, without those under the threshold, and adds
 * rows for the functions that are only callers. A sample counts once for each distinct arc on its
 * stack, however deep the recursion.
 */
op_must_check struct op_error *op_graph_build(struct op_table *table);
