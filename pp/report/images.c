// SPDX-License-Identifier: GPL-3.0-or-later
/* The image summary: a row for each application, with what is filed under it below. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/report/cells.h"
#include "pp/report/table.h"

#define TITLE_WIDTH 17
#define CHANGE_WIDTH 10

struct application {
	struct op_label label;
	struct op_amounts amounts;
	struct op_rows images; /* a run of the table's rows */
};

struct applications {
	struct application *items;
	size_t count, capacity;
};

struct summary {
	const struct op_report *report;
	const struct op_ledger *ledger;
	struct op_cells line;
};

static int compare_counts(const struct op_report *report, const struct op_amounts *a,
			  const struct op_amounts *b)
{
	int order = OP_COMPARE(op_amount_shown(b, 0), op_amount_shown(a, 0));

	return report->reverse ? -order : order;
}

static int compare_images(const void *a, const void *b, void *report)
{
	const struct op_row *x = *(struct op_row *const *)a, *y = *(struct op_row *const *)b;
	int order = strcmp(x->key.owner.full, y->key.owner.full);

	if (!order)
		order = compare_counts(report, &x->amounts, &y->amounts);
	if (!order)
		order = OP_COMPARE(op_row_is_dependent(x), op_row_is_dependent(y));
	return order ? order : strcmp(x->key.image.full, y->key.image.full);
}

static int compare_applications(const void *a, const void *b, void *report)
{
	const struct application *x = a, *y = b;
	int order = compare_counts(report, &x->amounts, &y->amounts);

	return order ? order : strcmp(x->label.full, y->label.full);
}

/* Reorders the rows of @table, which has no use for its index afterwards. */
static struct op_error *list_applications(struct op_table *table, struct applications *list)
{
	struct application *last = NULL;

	op_vec_sort_with(&table->rows, compare_images, table->report);
	op_vec_each(row, &table->rows) {
		if (!last || strcmp(last->label.full, (*row)->key.owner.full) != 0) {
			OP_TRY_ALLOC(op_vec_push(list, (struct application){
							       .label = (*row)->key.owner,
							       .images.items = row,
						       }));
			last = &list->items[list->count - 1];
		}
		last->images.count++;
		OP_TRY_ALLOC(op_ledger_add_all(&table->ledger, &last->amounts, &(*row)->amounts));
	}
	op_vec_sort_with(list, compare_applications, table->report);
	return NULL;
}

static void write_titles(struct summary *summary, const char *indent)
{
	const struct op_columns *columns = &summary->ledger->columns;
	int width = TITLE_WIDTH + (summary->ledger->diff ? CHANGE_WIDTH : 0);
	struct op_buffer *text = &summary->line.text;

	if (summary->report->no_header)
		return;
	op_buffer_puts(text, indent);
	for (size_t i = 0; i < columns->list.count; i++) {
		op_autobuffer struct op_buffer title = { 0 };

		op_columns_title(columns, i, &title);
		if (title.size > (size_t)width)
			op_buffer_printf(text, "%.*s...|", width - 3, op_buffer_text(&title));
		else
			op_buffer_printf(text, "%*s|", width, op_buffer_text(&title));
	}
	op_buffer_printf(text, "\n%s", indent);
	for (size_t i = 0; i < columns->list.count; i++)
		op_buffer_printf(text, "  samples|      %%|%s",
				 summary->ledger->diff ? "   diff %|" : "");
	op_buffer_printf(text, "\n%s", indent);
	for (size_t i = 0; i < columns->list.count * (width + 1); i++)
		op_buffer_puts(text, "-");
	op_cells_end_line(&summary->line);
}

static void write_row(struct summary *summary, const char *indent, struct op_label label,
		      const struct op_amounts *amounts, const struct op_amounts *whole)
{
	struct op_buffer *text = &summary->line.text;

	op_buffer_puts(text, indent);
	for (size_t i = 0; i < summary->ledger->columns.list.count; i++) {
		op_buffer_printf(text, "%9" PRIu64 " %7s ", op_amount_shown(amounts, i),
				 op_amounts_share(amounts, whole, i).text);
		if (summary->ledger->diff)
			op_buffer_printf(text, "%9s ", op_amounts_change(amounts, whole, i).text);
	}
	op_escape(text, op_report_label(summary->report, label));
	op_cells_end_line(&summary->line);
}

static void write_application(struct summary *summary, const struct application *application)
{
	const struct op_amounts *total = &summary->ledger->total;
	const struct op_rows *images = &application->images;

	write_row(summary, "", application->label, &application->amounts, total);
	if (images->count == 1 && !op_row_is_dependent(images->items[0]))
		return;
	write_titles(summary, "\t");
	op_vec_each(row, images)
		write_row(summary, "\t", (*row)->key.image, &(*row)->amounts,
			  summary->report->global_percent ? total : &application->amounts);
}

struct op_error *op_report_images(const struct op_report *report, FILE *out)
{
	op_cleanup(op_table_free) struct op_table table = { 0 };
	op_autovec struct applications applications = { 0 };
	struct summary summary = { report, &table.ledger, { .out = out } };

	OP_TRY(op_table_build(&table, report, OP_TABLE_IMAGES));
	OP_TRY(list_applications(&table, &applications));
	if (!report->no_header)
		op_cells_header(&summary.line, &table.ledger.columns);
	write_titles(&summary, "");
	op_vec_each(application, &applications)
		if (op_ledger_shows(&table.ledger, &application->amounts,
				    report->request->threshold))
			write_application(&summary, application);
	return op_cells_finish(&summary.line);
}
