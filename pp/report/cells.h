// SPDX-License-Identifier: GPL-3.0-or-later
/* Writes lines of left-aligned cells. Set @out and zero the rest. */
#pragma once

#include <stdio.h>

#include "libutil/buffer.h"
#include "pp/profile/columns.h"

struct op_cells {
	FILE *out;
	struct op_buffer text;
	size_t cell;  /* where the last cell begins */
	size_t width; /* of that cell; 0 before the first */
};

/*
 * Begins a cell with @text, escaped. A cell is never cut: one that fills its width is followed by
 * a single space. The last cell of a line is not padded.
 */
void op_cells_text(struct op_cells *line, size_t width, const char *text);
void op_cells_number(struct op_cells *line, size_t width, uint64_t number);
void op_cells_end_line(struct op_cells *line);

/* Writes the lines that head every text report. */
void op_cells_header(struct op_cells *line, const struct op_columns *columns);

/* Frees @line, and tells whether it ever ran out of memory. */
op_must_check struct op_error *op_cells_finish(struct op_cells *line);
