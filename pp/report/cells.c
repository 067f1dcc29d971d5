// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/cells.h"

#include "libutil/escape.h"

static void begin_cell(struct op_cells *line, size_t width)
{
	if (line->width) {
		size_t used = line->text.size - line->cell;
		size_t padding = used < line->width ? line->width - used : 1;
		char *blanks = op_buffer_reserve(&line->text, padding);

		if (blanks) {
			memset(blanks, ' ', padding);
			op_buffer_resize(&line->text, line->text.size + padding);
		}
	}
	line->cell = line->text.size;
	line->width = width;
}

void op_cells_text(struct op_cells *line, size_t width, const char *text)
{
	begin_cell(line, width);
	op_escape(&line->text, text);
}

void op_cells_number(struct op_cells *line, size_t width, uint64_t number)
{
	char digits[20], *first = digits + sizeof(digits);

	do
		*--first = '0' + number % 10;
	while (number /= 10);
	begin_cell(line, width);
	op_buffer_put(&line->text, first, digits + sizeof(digits) - first);
}

static void flush(struct op_cells *line)
{
	fwrite(op_buffer_text(&line->text), 1, line->text.size, line->out);
	op_buffer_resize(&line->text, 0);
	line->width = 0;
}

void op_cells_end_line(struct op_cells *line)
{
	op_buffer_put(&line->text, "\n", 1);
	flush(line);
}

void op_cells_header(struct op_cells *line, const struct op_columns *columns)
{
	op_columns_header(columns, "", &line->text);
	flush(line);
}

struct op_error *op_cells_finish(struct op_cells *line)
{
	struct op_error *err = op_buffer_check(&line->text);

	op_buffer_free(&line->text);
	return err;
}
