// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/report/order.h"

static int compare_locations(const struct op_report *report, const struct op_function *a,
			     const struct op_function *b)
{
	int order = strcmp(op_report_source(report, a->file ? a->file : ""),
			   op_report_source(report, b->file ? b->file : ""));

	return order ? order : OP_COMPARE(a->line, b->line);
}

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

int op_rows_compare_by(const struct op_report *report, enum op_sort_key key, const struct op_row *a,
		       const struct op_row *b)
{
	const struct op_row_key *x = &a->key, *y = &b->key;

	switch (key) {
	case OP_SORT_SAMPLE:
		return OP_COMPARE(op_amount_shown(&b->amounts, 0), op_amount_shown(&a->amounts, 0));
	case OP_SORT_IMAGE:
		return compare_text(op_report_label(report, x->image),
				    op_report_label(report, y->image));
	case OP_SORT_APPLICATION:
		return compare_text(op_report_label(report, x->owner),
				    op_report_label(report, y->owner));
	case OP_SORT_SYMBOL:
		return compare_text(op_function_label(x->function), op_function_label(y->function));
	case OP_SORT_DEBUG:
		return compare_locations(report, x->function, y->function);
	default:
		return OP_COMPARE(x->function->address, y->function->address);
	}
}

int op_rows_compare_names(const struct op_report *report, const struct op_row *a,
			  const struct op_row *b)
{
	int order = 0;

	for (int key = OP_SORT_SAMPLE + 1; !order && key < OP_NR_SORT_KEYS; key++)
		order = op_rows_compare_by(report, key, a, b);
	if (!order)
		order = compare_text(a->key.image.full, b->key.image.full);
	if (!order)
		order = compare_text(a->key.owner.full, b->key.owner.full);
	if (!order)
		order = compare_text(a->key.file.full, b->key.file.full);
	return order ? order : OP_COMPARE(a->key.function->inlined, b->key.function->inlined);
}

static int compare_rows(const void *a, const void *b, void *arg)
{
	const struct op_row *x = *(struct op_row *const *)a, *y = *(struct op_row *const *)b;
	const struct op_report *report = arg;
	int order = 0;

	for (size_t i = 0; !order && i < report->nr_sort_keys; i++)
		order = op_rows_compare_by(report, report->sort[i], x, y);
	if (!order)
		order = op_rows_compare_by(report, OP_SORT_SAMPLE, x, y);
	if (!order)
		order = op_rows_compare_names(report, x, y);
	return report->reverse ? -order : order;
}

void op_rows_sort(struct op_rows *rows, const struct op_report *report)
{
	op_vec_sort_with(rows, compare_rows, report);
}
