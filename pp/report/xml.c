// SPDX-License-Identifier: GPL-3.0-or-later
/* The body of the XML report: binaries, or processes and threads, down to their symbols. */
#include "pp/report/xml.h"

#include <inttypes.h>

#include "pp/report/graph.h"
#include "pp/report/order.h"

enum level {
	PROCESS,
	THREAD,
	BINARY,
	MODULE,
};

static int compare_labels(struct op_label a, struct op_label b)
{
	int order = strcmp(a.brief, b.brief);

	return order ? order : strcmp(a.full, b.full);
}

static int compare_threads(const struct op_row_key *a, const struct op_row_key *b)
{
	return a->tgid != b->tgid ? OP_COMPARE(a->tgid, b->tgid) : OP_COMPARE(a->tid, b->tid);
}

struct ordering {
	const struct op_table *table;
	const struct op_row_key *first_thread;
};

/* Symbols have one order in all threads: by their count in the first class of the first one. */
static uint64_t rank_of(const struct ordering *ordering, const struct op_row *row)
{
	struct op_row_key key = row->key;

	key.tgid = ordering->first_thread->tgid;
	key.tid = ordering->first_thread->tid;
	row = op_table_find(ordering->table, &key);
	return row ? op_amount(&row->amounts, OP_NEW, 0) : 0;
}

static int compare_symbols(const void *a, const void *b, void *arg)
{
	const struct op_row *x = *(struct op_row *const *)a, *y = *(struct op_row *const *)b;
	const struct ordering *ordering = arg;
	int order = compare_labels(x->key.owner, y->key.owner);

	if (!order)
		order = compare_labels(x->key.image, y->key.image);
	if (!order)
		order = OP_COMPARE(rank_of(ordering, y), rank_of(ordering, x));
	return order ? order : op_rows_compare_names(ordering->table->report, x, y);
}

/* Whether the symbol lies right in its <binary>, and in no <module>. */
static bool is_in_binary(const struct op_row_key *key)
{
	return key->tgid == OP_NONE && key->image.full == key->owner.full;
}

static int compare_for_body(const void *a, const void *b, void *ordering)
{
	const struct op_row_key *x = &(*(struct op_row *const *)a)->key;
	const struct op_row_key *y = &(*(struct op_row *const *)b)->key;
	int order = OP_COMPARE(x->tgid, y->tgid);

	if (!order)
		order = compare_labels(x->owner, y->owner);
	if (!order)
		order = compare_threads(x, y);
	if (!order)
		order = OP_COMPARE(is_in_binary(y), is_in_binary(x));
	return order ? order : compare_symbols(a, b, ordering);
}

static void sort_rows(const struct op_table *table, struct op_rows *rows,
		      int (*compare)(const void *, const void *, void *))
{
	struct ordering ordering = { table, NULL };

	op_vec_each(row, &table->rows)
		if (!ordering.first_thread ||
		    compare_threads(&(*row)->key, ordering.first_thread) < 0)
			ordering.first_thread = &(*row)->key;
	op_vec_sort_with(rows, compare, &ordering);
}

static void write_count(struct op_xml *xml, size_t column, uint64_t count)
{
	if (!count)
		return;
	fputs("<count", xml->out);
	if (xml->has_classes)
		fprintf(xml->out, "  class=\"c%zu\"", column);
	fprintf(xml->out, ">\n%" PRIu64 "</count>\n", count);
}

static void write_amounts(struct op_xml *xml, const struct op_amounts *amounts)
{
	for (size_t column = 0; column < xml->table.ledger.columns.list.count; column++)
		write_count(xml, column, op_amount(amounts, OP_NEW, column));
}

static void write_sums(struct op_xml *xml, struct op_rows rows)
{
	for (size_t column = 0; column < xml->table.ledger.columns.list.count; column++) {
		uint64_t sum = 0;

		op_vec_each(row, &rows)
			sum += op_amount(&(*row)->amounts, OP_NEW, column);
		write_count(xml, column, sum);
	}
}

static void open_named(struct op_xml *xml, const char *element, struct op_label label)
{
	fprintf(xml->out, "<%s ", element);
	op_xml_attribute(xml, "name", label.full);
	fputs(">\n", xml->out);
}

static void write_arcs(struct op_xml *xml, const struct op_row *row, const struct op_arcs *arcs)
{
	bool callers = arcs == &row->callers, in_module = !is_in_binary(&row->key);

	fputs(callers ? "<callers>\n" : "<callees>\n", xml->out);
	op_vec_each(arc, arcs) {
		const struct op_row *other = callers ? (*arc)->caller : (*arc)->callee;

		if (in_module)
			open_named(xml, "module", other->key.image);
		fprintf(xml->out, "<symbol  idref=\"%" PRIu32 "\"%s>\n",
			op_xml_symbol(xml, other)->id,
			op_arc_is_self(*arc) ? " self=\"true\"" : "");
		write_amounts(xml, &(*arc)->amounts);
		fputs(in_module ? "</symbol>\n</module>\n" : "</symbol>\n", xml->out);
	}
	fputs(callers ? "</callers>\n" : "</callees>\n", xml->out);
}

static void write_symbol(struct op_xml *xml, const struct op_row *row)
{
	struct op_xml_symbol *symbol = op_xml_symbol(xml, row);
	uint32_t first_detail = symbol->nr_details;

	op_vec_each(detail, &row->details)
		for (size_t column = 0; column < xml->table.ledger.columns.list.count; column++)
			symbol->nr_details += op_amount(&(*detail)->amounts, OP_NEW, column) > 0;

	fprintf(xml->out, "<symbol  idref=\"%" PRIu32 "\"", symbol->id);
	if (symbol->nr_details > first_detail)
		fprintf(xml->out, " detaillo=\"%" PRIu32 "\" detailhi=\"%" PRIu32 "\"",
			first_detail, symbol->nr_details - 1);
	fputs(">\n", xml->out);
	if (xml->report->callgraph) {
		write_arcs(xml, row, &row->callers);
		write_arcs(xml, row, &row->callees);
	}
	write_amounts(xml, &row->amounts);
	fputs("</symbol>\n", xml->out);
}

static bool same_element(enum level level, const struct op_row_key *a, const struct op_row_key *b)
{
	if (level == THREAD)
		return a->tid == b->tid;
	if (level == MODULE)
		return a->image.full == b->image.full;
	return a->tgid == b->tgid && a->owner.full == b->owner.full;
}

/* Takes the rows of the next element at @level off @rest, which is not empty. */
static struct op_rows take_element(struct op_rows *rest, enum level level)
{
	struct op_rows run = { rest->items, 1, 0 };

	while (run.count < rest->count &&
	       same_element(level, &run.items[0]->key, &run.items[run.count]->key))
		run.count++;
	rest->items += run.count;
	rest->count -= run.count;
	return run;
}

static void write_modules(struct op_xml *xml, struct op_rows rest)
{
	while (rest.count) {
		struct op_rows rows = take_element(&rest, MODULE);
		bool wrapped = !is_in_binary(&rows.items[0]->key);

		if (wrapped)
			open_named(xml, "module", rows.items[0]->key.image);
		write_sums(xml, rows);
		op_vec_each(row, &rows)
			write_symbol(xml, *row);
		if (wrapped)
			fputs("</module>\n", xml->out);
	}
}

static void write_process(struct op_xml *xml, struct op_rows rest)
{
	const struct op_row_key *key = &rest.items[0]->key;

	fprintf(xml->out, "<process  pid=\"%" PRIu32 "\"", key->tgid);
	op_xml_attribute(xml, "name", key->owner.full);
	fputs(">\n", xml->out);
	write_sums(xml, rest);
	while (rest.count) {
		struct op_rows rows = take_element(&rest, THREAD);
		uint32_t tid = rows.items[0]->key.tid;

		fprintf(xml->out, "<thread  tid=\"%" PRIu32 "\">\n",
			tid == OP_NONE ? key->tgid : tid);
		write_sums(xml, rows);
		write_modules(xml, rows);
		fputs("</thread>\n", xml->out);
	}
	fputs("</process>\n", xml->out);
}

static void write_body(struct op_xml *xml, struct op_rows rest)
{
	while (rest.count) {
		if (rest.items[0]->key.tgid != OP_NONE) {
			write_process(xml, take_element(&rest, PROCESS));
			continue;
		}
		open_named(xml, "binary", rest.items[0]->key.owner);
		write_modules(xml, take_element(&rest, BINARY));
		fputs("</binary>\n", xml->out);
	}
}

static void free_xml(struct op_xml *xml)
{
	op_table_free(&xml->table);
	op_vec_free(&xml->written);
	op_buffer_free(&xml->text);
	free(xml->symbols);
}

struct op_error *op_report_xml(const struct op_report *report, FILE *out)
{
	op_cleanup(free_xml) struct op_xml xml = { .out = out, .report = report };
	op_autovec struct op_rows rows = { 0 };

	xml.symbols =
		calloc(report->request->profile->names->functions.count + 1, sizeof(*xml.symbols));
	OP_TRY_ALLOC(xml.symbols);
	OP_TRY(op_table_build(&xml.table, report, OP_TABLE_XML));
	if (report->callgraph)
		OP_TRY(op_graph_build(&xml.table));
	OP_TRY(op_table_choose(&xml.table, &xml.written));
	OP_TRY(op_table_choose(&xml.table, &rows));
	sort_rows(&xml.table, &xml.written, compare_for_body);
	sort_rows(&xml.table, &rows, compare_symbols);

	op_xml_head(&xml);
	write_body(&xml, xml.written);
	OP_TRY(op_xml_tables(&xml, &rows));
	fputs("</profile>\n", out);
	return op_buffer_check(&xml.text);
}
