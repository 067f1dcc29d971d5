// SPDX-License-Identifier: GPL-3.0-or-later
/* Names as cells of a CSV file. */
#pragma once

#include "libutil/buffer.h"

/*
 * Appends @name as one cell: escaped as in the text reports, quoted as RFC 4180 says, and led by an
 * apostrophe if a spreadsheet would otherwise take it for a formula.
 */
void op_csv_put_name(struct op_buffer *out, const char *name);
