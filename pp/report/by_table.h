// SPDX-License-Identifier: GPL-3.0-or-later
/* One table of opreport --by, as aligned text or as CSV. */
#pragma once

#include "pp/profile/breakdown.h"
#include "pp/report/report.h"

/* The caller checks @out for write errors. */
op_must_check struct op_error *op_by_table_write(const struct op_report *report,
						 const struct op_breakdown *breakdown, FILE *out);
