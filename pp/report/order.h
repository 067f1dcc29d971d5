// SPDX-License-Identifier: GPL-3.0-or-later
/* The order of the rows of symbols. */
#pragma once

#include "pp/report/table.h"

/* By one key: samples fall, the others rise. */
int op_rows_compare_by(const struct op_report *report, enum op_sort_key key, const struct op_row *a,
		       const struct op_row *b);

/* By every key but the samples, and then by path: only a row is equal to itself. */
int op_rows_compare_names(const struct op_report *report, const struct op_row *a,
			  const struct op_row *b);

/* As --sort and --reverse-sort say. */
void op_rows_sort(struct op_rows *rows, const struct op_report *report);
