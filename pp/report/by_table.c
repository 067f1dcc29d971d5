// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/by_table.h"

#include <inttypes.h>

#include "libutil/clock.h"
#include "libutil/escape.h"
#include "pp/profile/percent.h"
#include "pp/report/csv.h"

#define MAX_COLUMNS (13 + OP_NR_KEYS)
#define COLUMN_GAP 2
/* A longer name pushes the rest of its own row to the right, and not that of every row. */
#define MAX_WIDTH 48

struct writer {
	const struct op_report *report;
	const struct op_breakdown *breakdown;
	FILE *out; /* NULL while the columns are being measured */
	size_t widths[MAX_COLUMNS];

	struct op_buffer line;
	size_t nr_cells, cell_start;
};

static void free_writer(struct writer *writer)
{
	op_buffer_free(&writer->line);
}

/* The characters of the cell that was written last. */
static size_t last_cell_width(const struct writer *writer)
{
	size_t width = 0;

	for (size_t i = writer->cell_start; i < writer->line.size; i++)
		width += (writer->line.data[i] & 0xc0) != 0x80;
	return width;
}

/* Ends the cell before, and returns where to write the next. */
static struct op_buffer *begin_cell(struct writer *writer)
{
	if (writer->nr_cells && writer->report->csv) {
		op_buffer_puts(&writer->line, ",");
	} else if (writer->nr_cells) {
		size_t *width = &writer->widths[writer->nr_cells - 1];
		size_t used = OP_MIN(last_cell_width(writer), MAX_WIDTH);

		*width = OP_MAX(*width, used);
		op_buffer_printf(&writer->line, "%*s", (int)(*width - used + COLUMN_GAP), "");
	}
	writer->nr_cells++;
	writer->cell_start = writer->line.size;
	return &writer->line;
}

static void end_line(struct writer *writer)
{
	op_buffer_puts(&writer->line, "\n");
	if (writer->out)
		fputs(op_buffer_text(&writer->line), writer->out);
	op_buffer_resize(&writer->line, 0);
	writer->nr_cells = 0;
}

static bool has_seconds(const struct writer *writer)
{
	return writer->breakdown->event->unit == OP_UNIT_NANOSECONDS;
}

/* Enough to show one tick of a timer. One wait or exit may take microseconds. */
static int decimals_of_seconds(const struct writer *writer)
{
	const struct op_event *event = writer->breakdown->event;

	if (event->measure != OP_MEASURE_CPU_TIME || writer->report->csv)
		return 6;
	return event->count >= OP_NS_PER_MS ? 3 : event->count >= OP_NS_PER_MS / 10 ? 4 : 6;
}

static void put_sum_titles(struct writer *writer, const char *prefix)
{
	op_buffer_printf(begin_cell(writer), "%ssamples", prefix);
	op_buffer_printf(begin_cell(writer), "%spercent", prefix);
	if (has_seconds(writer))
		op_buffer_printf(begin_cell(writer), "%sseconds", prefix);
}

static void write_titles(struct writer *writer)
{
	const struct op_keys *keys = &writer->report->by;

	put_sum_titles(writer, "");
	if (writer->report->with_callees)
		put_sum_titles(writer, "total-");
	if (writer->breakdown->diff) {
		put_sum_titles(writer, "old-");
		if (writer->report->with_callees)
			put_sum_titles(writer, "old-total-");
		op_buffer_puts(begin_cell(writer), "change");
	}
	for (size_t i = 0; i < keys->count; i++)
		op_buffer_puts(begin_cell(writer), op_key_word(keys->list[i]));
	end_line(writer);
}

static void put_sum(struct writer *writer, struct op_sum sum, struct op_sum total)
{
	uint64_t part = op_breakdown_amount(writer->breakdown, sum);
	uint64_t whole = op_breakdown_amount(writer->breakdown, total);

	op_buffer_printf(begin_cell(writer), "%" PRIu64, sum.count);
	if (writer->report->csv)
		op_buffer_printf(begin_cell(writer), "%.4f", op_share(part, whole));
	else
		op_buffer_puts(begin_cell(writer),
			       part ? op_percent_of(part, whole).text : " 0.0000");
	if (has_seconds(writer) && sum.count && !sum.weight)
		op_buffer_puts(begin_cell(writer), writer->report->csv ? "" : "-");
	else if (has_seconds(writer))
		op_buffer_printf(begin_cell(writer), "%.*f", decimals_of_seconds(writer),
				 (double)sum.weight / OP_NS_PER_S);
}

static void put_change(struct writer *writer, double change)
{
	bool is_time = op_event_measures_time(writer->breakdown->event);

	op_buffer_printf(
		begin_cell(writer), "%s%.*f", change > 0 && !writer->report->csv ? "+" : "",
		is_time ? decimals_of_seconds(writer) : 0, is_time ? change / OP_NS_PER_S : change);
}

static void write_row(struct writer *writer, const struct op_breakdown_row *row)
{
	put_sum(writer, row->sum, writer->breakdown->total);
	if (writer->report->with_callees)
		put_sum(writer, row->inclusive, writer->breakdown->total);
	if (writer->breakdown->diff) {
		put_sum(writer, row->old_sum, writer->breakdown->old_total);
		if (writer->report->with_callees)
			put_sum(writer, row->old_inclusive, writer->breakdown->old_total);
		put_change(writer, row->change);
	}
	for (size_t i = 0; i < writer->report->by.count; i++) {
		const char *value = row->values[i] ?: OP_UNKNOWN_VALUE;

		if (writer->report->csv)
			op_csv_put_name(begin_cell(writer), value);
		else
			op_escape(begin_cell(writer), value);
	}
	end_line(writer);
}

static void write_table(struct writer *writer)
{
	const struct op_report *report = writer->report;
	const struct op_breakdown *breakdown = writer->breakdown;
	size_t count = breakdown->rows.count;

	if (!report->no_header)
		write_titles(writer);
	for (size_t i = 0; i < count && !(writer->out && ferror(writer->out)); i++) {
		const struct op_breakdown_row *row =
			&breakdown->rows.items[report->reverse ? count - 1 - i : i];

		if (op_breakdown_reaches(breakdown, row, report->request->threshold))
			write_row(writer, row);
	}
}

struct op_error *op_by_table_write(const struct op_report *report,
				   const struct op_breakdown *breakdown, FILE *out)
{
	op_cleanup(free_writer) struct writer writer = { .report = report, .breakdown = breakdown };

	if (!report->csv)
		write_table(&writer);
	writer.out = out;
	write_table(&writer);
	return op_buffer_check(&writer.line);
}
