// SPDX-License-Identifier: GPL-3.0-or-later
/* The end of the XML report: the symbols, addresses and code that its body refers to. */
#include <inttypes.h>

#include "pp/report/xml.h"
#include "pp/symbols/code.h"
#include "pp/symbols/problem.h"

static uint32_t function_of(const struct op_xml *xml, const struct op_row *row)
{
	return row->key.function - xml->report->request->profile->names->functions.items;
}

struct op_xml_symbol *op_xml_symbol(struct op_xml *xml, const struct op_row *row)
{
	struct op_xml_symbol *symbol = &xml->symbols[function_of(xml, row)];

	if (!symbol->has_id)
		*symbol = (struct op_xml_symbol){ .id = xml->nr_ids++, .has_id = true };
	return symbol;
}

/* Adds @row to @described, unless its function is there. */
static struct op_error *describe(struct op_xml *xml, struct op_row *row, struct op_rows *described)
{
	struct op_xml_symbol *symbol = op_xml_symbol(xml, row);
	const struct op_function *function = row->key.function;

	if (symbol->described)
		return NULL;
	symbol->described = true;
	fprintf(xml->out, "<symboldata  id=\"%" PRIu32 "\" ", symbol->id);
	op_xml_attribute(xml, "name", op_function_label(function));
	if (xml->report->debug_info && function->file) {
		op_xml_attribute(xml, "file", function->file);
		fprintf(xml->out, " line=\"%" PRIu32 "\"", function->line);
	}
	fprintf(xml->out, "  startingaddr=\"%08" PRIx64 "\"/>\n", function->address);
	OP_TRY_ALLOC(op_vec_push(described, row));
	return NULL;
}

static struct op_error *write_symbols(struct op_xml *xml, const struct op_rows *rows,
				      struct op_rows *described)
{
	fputs("<symboltable>\n", xml->out);
	op_vec_each(row, rows) {
		OP_TRY(describe(xml, *row, described));
		op_vec_each(arc, &(*row)->callers)
			OP_TRY(describe(xml, (*arc)->caller, described));
		op_vec_each(arc, &(*row)->callees)
			OP_TRY(describe(xml, (*arc)->callee, described));
	}
	fputs("</symboltable>\n", xml->out);
	return NULL;
}

static void write_detail(struct op_xml *xml, const struct op_detail *detail, size_t column,
			 uint32_t id)
{
	const struct op_place *place = detail->place;
	const char *own_file = detail->row->key.function->file;

	fprintf(xml->out, "<detaildata  id=\"%" PRIu32 "\"  vmaoffset=\"%08" PRIx64 "\"", id,
		place->address);
	if (xml->report->debug_info && place->file) {
		if (!own_file || strcmp(own_file, place->file) != 0)
			op_xml_attribute(xml, "file", place->file);
		fprintf(xml->out, " line=\"%" PRIu32 "\"", place->line);
	}
	fputs(">\n<count  class=\"", xml->out);
	if (xml->has_classes)
		fprintf(xml->out, "c%zu", column);
	fprintf(xml->out, "\">\n%" PRIu64 "</count>\n</detaildata>\n",
		op_amount(&detail->amounts, OP_NEW, column));
}

/* A row of the body, by its symbol and then by its turn. */
struct turn {
	uint32_t id;
	size_t at;
};

static int compare_turns(const void *a, const void *b)
{
	const struct turn *x = a, *y = b;

	return x->id != y->id ? OP_COMPARE(x->id, y->id) : OP_COMPARE(x->at, y->at);
}

static struct op_error *write_details(struct op_xml *xml)
{
	op_autovec OP_VEC(struct turn) turns = { 0 };
	uint32_t next = 0;

	for (size_t i = 0; i < xml->written.count; i++)
		OP_TRY_ALLOC(op_vec_push(
			&turns, (struct turn){ op_xml_symbol(xml, xml->written.items[i])->id, i }));
	op_vec_sort(&turns, compare_turns);

	fputs("<detailtable>\n", xml->out);
	op_vec_each(turn, &turns) {
		const struct op_row *row = xml->written.items[turn->at];

		if (!next)
			fprintf(xml->out, "<symboldetails  id=\"%" PRIu32 "\">\n", turn->id);
		for (size_t column = 0; column < xml->table.ledger.columns.list.count; column++)
			op_vec_each(detail, &row->details)
				if (op_amount(&(*detail)->amounts, OP_NEW, column))
					write_detail(xml, *detail, column, next++);
		if (next == op_xml_symbol(xml, row)->nr_details) {
			fputs("</symboldetails>\n", xml->out);
			next = 0;
		}
	}
	fputs("</detailtable>\n", xml->out);
	return NULL;
}

static struct op_error *write_code(struct op_xml *xml, const struct op_row *row,
				   struct op_open_images *open)
{
	const struct op_request *request = xml->report->request;
	op_autobuffer struct op_buffer code = { 0 };

	OP_TRY(op_tolerate(&request->progress.notifier,
			   op_function_code(request->profile->data, request->profile->names,
					    function_of(xml, row), open, &code)));
	if (!code.size)
		return NULL;
	fprintf(xml->out, "<bytes  id=\"%" PRIu32 "\">\n", op_xml_symbol(xml, row)->id);
	for (size_t i = 0; i < code.size; i++)
		fprintf(xml->out, "%02X", (unsigned char)code.data[i]);
	fputs("</bytes>\n", xml->out);
	return NULL;
}

struct op_error *op_xml_tables(struct op_xml *xml, const struct op_rows *rows)
{
	op_autovec struct op_rows described = { 0 };
	op_cleanup(op_open_images_close) struct op_open_images open = { 0 };

	OP_TRY(write_symbols(xml, rows, &described));
	if (!xml->report->details)
		return NULL;
	OP_TRY(write_details(xml));
	fputs("<bytestable>\n", xml->out);
	op_vec_each(row, &described)
		OP_TRY(write_code(xml, *row, &open));
	fputs("</bytestable>\n", xml->out);
	return NULL;
}
