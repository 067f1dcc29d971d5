// SPDX-License-Identifier: GPL-3.0-or-later
/* opreport --by: chooses the events, and has a table written for each. */
#include <inttypes.h>
#include <math.h>

#include "libutil/clock.h"
#include "pp/report/by_table.h"
#include "pp/report/cells.h"

/* The sides of a diff may differ this much in length before that is worth a warning. */
#define NOTABLE_LENGTH_DIFFERENCE 0.1

struct queries {
	struct op_breakdown_query *items;
	size_t count, capacity;
};

/* Appends the tags that select just @event. Unescaped. */
static void put_event_tags(struct op_buffer *out, const struct op_slice *data,
			   const struct op_event *event)
{
	bool counts_differ = false, masks_differ = false;

	op_vec_each(other, &data->events) {
		if (strcmp(other->name, event->name) != 0)
			continue;
		counts_differ |= other->count != event->count;
		masks_differ |= other->mask != event->mask;
	}
	op_buffer_printf(out, "event:%s", event->name);
	if (counts_differ)
		op_buffer_printf(out, " count:%" PRIu64, event->count);
	if (masks_differ)
		op_buffer_printf(out, " unit-mask:0x%" PRIx64, event->mask);
}

static bool has_label(const struct op_slice *data, uint32_t event, uint32_t labels)
{
	op_vec_each(sample, &data->samples)
		for (uint32_t rest = labels; rest && sample->key.event == event; rest &= rest - 1)
			if (op_key_text(data, &sample->key, op_first_key(rest)))
				return true;
	return false;
}

/* Whoever groups by a label and names no event means the events that have that label. */
static void prefer_labelled(struct queries *queries, const struct op_report *report)
{
	uint32_t labels = report->by.set & OP_BY_LABELS;
	size_t kept = 0;

	if (!labels || report->request->specs.current.values[OP_TAG_EVENT].count)
		return;
	op_vec_each(query, queries)
		if (has_label(query->profile->data, query->event, labels))
			queries->items[kept++] = *query;
	queries->count = kept ?: queries->count;
}

static bool is_listed(const void *request, const struct op_function *function)
{
	return op_request_keeps(request, function);
}

static struct op_error *choose_events(const struct op_report *report, struct queries *queries)
{
	const struct op_request *request = report->request;
	const struct op_slice *data = request->profile->data;
	const struct op_slice *old = request->baseline ? request->baseline->data : NULL;
	bool has_lists = request->include_symbols.count || request->exclude_symbols.count;
	struct op_breakdown_query query = { .keys = report->by,
					    .long_names = report->long_names,
					    .with_callees = report->with_callees,
					    .profile = request->profile,
					    .baseline = request->baseline,
					    .keeps = has_lists ? is_listed : NULL,
					    .keeps_arg = request };

	for (query.event = 0; query.event < data->events.count; query.event++) {
		query.old_event = old ? op_event_counterpart(old, data, query.event) : 0;
		if (query.old_event != OP_NONE)
			OP_TRY_ALLOC(op_vec_push(queries, query));
	}
	if (!queries->count)
		return op_error_new(OP_ERR_USAGE, "the two profiles have no event in common; "
						  "compare recordings of the same event");
	if (old && queries->count < OP_MAX(data->events.count, old->events.count))
		op_notify(&request->progress.notifier, OP_WARNING,
			  "the diff leaves out the events that only one side has");
	prefer_labelled(queries, report);
	return NULL;
}

/* A sum over one column must not add cycles to cache misses, so a CSV file has one event. */
static struct op_error *keep_first_event(const struct op_report *report, struct queries *queries)
{
	const struct op_slice *data = report->request->profile->data;
	op_autobuffer struct op_buffer text = { 0 };

	if (queries->count == 1)
		return NULL;
	for (size_t i = 0; i < queries->count; i++) {
		op_buffer_puts(&text, i > 1 ? ", or " : i ? "; for the rest, add " : "");
		put_event_tags(&text, data, &data->events.items[queries->items[i].event]);
	}
	op_notify(&report->request->progress.notifier, OP_WARNING,
		  "CSV holds one event, and this is %s", op_buffer_text(&text));
	queries->count = 1;
	return op_buffer_check(&text);
}

static void warn_of_lengths(const struct op_request *request)
{
	double before = (double)request->baseline->data->sampled_ns / OP_NS_PER_S;
	double now = (double)request->profile->data->sampled_ns / OP_NS_PER_S;

	if (before > 0 && now > 0 &&
	    fabs(now - before) > NOTABLE_LENGTH_DIFFERENCE * fmax(before, now))
		op_notify(
			&request->progress.notifier, OP_WARNING,
			"the old side was sampled for %.1f s and the new for %.1f s; the change is "
			"of amounts, so for a steady load compare the percentages",
			before, now);
}

static struct op_error *write_header(const struct op_profile *profile, FILE *out)
{
	op_cleanup(op_columns_free) struct op_columns columns = { 0 };
	struct op_cells line = { .out = out };

	OP_TRY(op_columns_build_classes(&columns, profile));
	op_cells_header(&line, &columns);
	return op_cells_finish(&line);
}

/* What stands above each of several tables. */
static struct op_error *write_caption(const struct op_report *report,
				      const struct op_breakdown_query *query, bool is_first,
				      FILE *out)
{
	const struct op_slice *data = query->profile->data;
	op_autobuffer struct op_buffer tags = { 0 };
	struct op_cells line = { .out = out };

	if (!is_first || !report->no_header)
		op_cells_end_line(&line);
	if (!report->no_header) {
		put_event_tags(&tags, data, &data->events.items[query->event]);
		op_cells_text(&line, 0, op_buffer_text(&tags));
		op_cells_end_line(&line);
	}
	OP_TRY(op_cells_finish(&line));
	return op_buffer_check(&tags);
}

struct op_error *op_report_by(const struct op_report *report, FILE *out)
{
	op_autovec struct queries queries = { 0 };

	OP_TRY(choose_events(report, &queries));
	if (report->request->baseline)
		warn_of_lengths(report->request);
	if (report->csv)
		OP_TRY(keep_first_event(report, &queries));
	else if (!report->no_header)
		OP_TRY(write_header(report->request->profile, out));
	op_vec_each(query, &queries) {
		op_cleanup(op_breakdown_free) struct op_breakdown breakdown = { 0 };

		OP_TRY(op_breakdown_build(&breakdown, query));
		if (!report->csv && query->profile->data->events.count > 1)
			OP_TRY(write_caption(report, query, query == queries.items, out));
		OP_TRY(op_by_table_write(report, &breakdown, out));
	}
	return NULL;
}
