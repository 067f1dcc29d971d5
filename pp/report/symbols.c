// SPDX-License-Identifier: GPL-3.0-or-later
/* The symbol table, with the addresses or the callers and callees of each symbol on request. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/report/cells.h"
#include "pp/report/graph.h"
#include "pp/report/order.h"

#define RULE "-------------------------------------------------------------------------------"
#define INDENT "  "

enum width {
	ADDRESS_WIDTH = 9,
	COUNT_WIDTH = 9,
	RUNNING_COUNT_WIDTH = 14,
	SHARE_WIDTH = 9,
	RUNNING_SHARE_WIDTH = 11,
	CHANGE_WIDTH = 10,
	LOCATION_WIDTH = 28,
	NAME_WIDTH = 25,
};

#define NR_KEPT_SHARES 256

/* A long report has the same few shares again and again, and some take printf() to spell. */
struct kept_share {
	uint64_t count, whole;
	struct op_percent text;
};

struct writer {
	const struct op_report *report;
	const struct op_ledger *ledger;
	struct op_cells line;
	bool with_images, with_owners, wide_addresses;
	uint64_t *running, *running_nested; /* by column */
	struct kept_share shares[NR_KEPT_SHARES];
};

/* A run of rows whose percentages have one base. */
struct list {
	const char *indent;
	const struct op_amounts *whole;
	uint64_t *running;
};

static void make_room_for(struct writer *writer, const struct op_row *row,
			  const struct op_row *first)
{
	const struct op_row_key *key = &row->key;

	writer->with_images |= op_row_is_dependent(row);
	writer->wide_addresses |= key->function->address > UINT32_MAX;
	op_vec_each(detail, &row->details)
		writer->wide_addresses |= (*detail)->place->address > UINT32_MAX;
	/* A library that is its own application may be on stacks and have no samples. */
	if (writer->report->callgraph)
		writer->with_owners |= key->owner.full != first->key.owner.full;
}

static void choose_cells(struct writer *writer, const struct op_rows *rows, bool are_all)
{
	op_vec_each(row, rows) {
		make_room_for(writer, *row, rows->items[0]);
		if (are_all)
			continue;
		op_vec_each(arc, &(*row)->callers)
			make_room_for(writer, (*arc)->caller, rows->items[0]);
		op_vec_each(arc, &(*row)->callees)
			make_room_for(writer, (*arc)->callee, rows->items[0]);
	}
}

static void write_titles(struct writer *writer)
{
	const struct op_report *report = writer->report;
	struct op_cells *line = &writer->line;

	op_cells_header(line, &writer->ledger->columns);
	if (report->show_address)
		op_cells_text(line, ADDRESS_WIDTH, "vma");
	for (size_t i = 0; i < writer->ledger->columns.list.count; i++) {
		op_cells_text(line, COUNT_WIDTH, "samples");
		if (report->accumulated)
			op_cells_text(line, RUNNING_COUNT_WIDTH, "cum. samples");
		op_cells_text(line, SHARE_WIDTH, "%");
		if (report->accumulated)
			op_cells_text(line, RUNNING_SHARE_WIDTH, "cum. %");
		if (writer->ledger->diff)
			op_cells_text(line, CHANGE_WIDTH, "diff %");
	}
	if (report->debug_info)
		op_cells_text(line, LOCATION_WIDTH, "linenr info");
	if (writer->with_images)
		op_cells_text(line, NAME_WIDTH, "image name");
	if (writer->with_owners)
		op_cells_text(line, NAME_WIDTH, "app name");
	op_cells_text(line, NAME_WIDTH, "symbol name");
	op_cells_end_line(line);
}

static struct op_percent share_of(struct writer *writer, const struct op_amounts *amounts,
				  const struct op_amounts *whole, size_t column)
{
	const uint64_t count = op_amount(amounts, OP_NEW, column);
	const uint64_t total = op_amount(whole, OP_NEW, column);
	struct kept_share *kept = &writer->shares[op_hash(count, total) % NR_KEPT_SHARES];

	if (!count || kept->count != count || kept->whole != total)
		*kept = (struct kept_share){ count, total,
					     op_amounts_share(amounts, whole, column) };
	return kept->text;
}

static void put_amounts(struct writer *writer, struct list list, const struct op_amounts *amounts)
{
	bool accumulated = writer->report->accumulated;
	struct op_cells *line = &writer->line;

	for (size_t i = 0; i < writer->ledger->columns.list.count; i++) {
		uint64_t whole = op_amount(list.whole, OP_NEW, i);

		list.running[i] += op_amount(amounts, OP_NEW, i);
		op_cells_number(line, COUNT_WIDTH, op_amount_shown(amounts, i));
		if (accumulated)
			op_cells_number(line, RUNNING_COUNT_WIDTH, list.running[i]);
		op_cells_text(line, SHARE_WIDTH, share_of(writer, amounts, list.whole, i).text);
		if (accumulated)
			op_cells_text(line, RUNNING_SHARE_WIDTH,
				      op_percent_of(list.running[i], whole).text);
		if (writer->ledger->diff)
			op_cells_text(line, CHANGE_WIDTH,
				      op_amounts_change(amounts, list.whole, i).text);
	}
}

/* The cells that symbols and addresses have in common. */
static void put_place(struct writer *writer, struct list list, const struct op_place *place,
		      bool has_address, const struct op_amounts *amounts)
{
	const struct op_report *report = writer->report;
	struct op_cells *line = &writer->line;

	op_buffer_puts(&line->text, list.indent);
	if (report->show_address) {
		int digits = writer->wide_addresses ? 16 : 8;

		op_cells_text(line, ADDRESS_WIDTH, "");
		if (has_address)
			op_buffer_printf(&line->text, "%0*" PRIx64, digits, place->address);
		else
			op_buffer_printf(&line->text, "%-*s", digits, "-");
	}
	put_amounts(writer, list, amounts);
	if (report->debug_info && place->file) {
		op_cells_text(line, LOCATION_WIDTH, op_report_source(report, place->file));
		op_buffer_printf(&line->text, ":%" PRIu32, place->line);
	} else if (report->debug_info) {
		op_cells_text(line, LOCATION_WIDTH, "(no location information)");
	}
}

static void put_file(struct op_buffer *out, const char *label)
{
	bool has_brackets = *label == '[';

	op_buffer_puts(out, has_brackets ? " " : " [");
	op_escape(out, label);
	op_buffer_puts(out, has_brackets ? "" : "]");
}

static void write_symbol(struct writer *writer, struct list list, const struct op_row *row,
			 const struct op_amounts *amounts, const char *remark)
{
	const struct op_row_key *key = &row->key;
	const struct op_function *function = key->function;
	const struct op_place start = { .address = function->address,
					.file = function->file,
					.line = function->line };
	struct op_cells *line = &writer->line;

	put_place(writer, list, &start, !function->inlined, amounts);
	if (writer->with_images)
		op_cells_text(line, NAME_WIDTH, op_report_label(writer->report, key->image));
	if (writer->with_owners)
		op_cells_text(line, NAME_WIDTH, op_report_label(writer->report, key->owner));
	op_cells_text(line, NAME_WIDTH, op_function_label(function));
	if (row->has_namesake)
		put_file(&line->text, op_report_label(writer->report, key->file));
	if (function->inlined)
		op_buffer_puts(&line->text, " [inlined]");
	op_buffer_puts(&line->text, remark);
	op_cells_end_line(line);
}

static struct list begin_nested(struct writer *writer, const struct op_amounts *whole)
{
	memset(writer->running_nested, 0, writer->ledger->columns.list.count * sizeof(uint64_t));
	return (struct list){ INDENT,
			      writer->report->global_percent ? &writer->ledger->total : whole,
			      writer->running_nested };
}

static void write_rule(struct writer *writer)
{
	if (writer->report->callgraph) {
		op_buffer_puts(&writer->line.text, RULE);
		op_cells_end_line(&writer->line);
	}
}

static void write_row(struct writer *writer, const struct op_row *row)
{
	struct list list = begin_nested(writer, &row->callers.total);

	op_vec_each(arc, &row->callers)
		write_symbol(writer, list, (*arc)->caller, &(*arc)->amounts, "");

	write_symbol(writer, (struct list){ "", &writer->ledger->total, writer->running }, row,
		     &row->amounts, "");

	list = begin_nested(writer, &row->callees.total);
	op_vec_each(arc, &row->callees)
		write_symbol(writer, list, (*arc)->callee, &(*arc)->amounts,
			     op_arc_is_self(*arc) ? " [self]" : "");

	list = begin_nested(writer, &row->amounts);
	op_vec_each(detail, &row->details) {
		put_place(writer, list, (*detail)->place, true, &(*detail)->amounts);
		op_cells_end_line(&writer->line);
	}
	write_rule(writer);
}

struct op_error *op_report_symbols(const struct op_report *report, FILE *out)
{
	op_cleanup(op_table_free) struct op_table table = { 0 };
	op_autovec struct op_rows rows = { 0 };

	OP_TRY(op_table_build(&table, report, OP_TABLE_SYMBOLS));
	if (report->callgraph)
		OP_TRY(op_graph_build(&table));
	if (report->callgraph || report->details)
		OP_TRY(op_table_mark_namesakes(&table));
	OP_TRY(op_table_choose(&table, &rows));
	op_rows_sort(&rows, report);

	size_t nr_columns = table.ledger.columns.list.count;
	op_autofree uint64_t *sums = calloc(2 * nr_columns, sizeof(*sums));

	OP_TRY_ALLOC(sums);

	struct writer writer = {
		.report = report,
		.ledger = &table.ledger,
		.line.out = out,
		.with_owners = table.several_owners,
		.running = sums,
		.running_nested = sums + nr_columns,
	};

	choose_cells(&writer, &rows, rows.count == table.rows.count);
	if (!report->no_header)
		write_titles(&writer);
	write_rule(&writer);
	for (size_t i = 0; i < rows.count && !ferror(out); i++)
		write_row(&writer, rows.items[i]);
	return op_cells_finish(&writer.line);
}
