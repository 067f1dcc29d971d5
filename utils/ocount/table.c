// SPDX-License-Identifier: GPL-3.0-or-later
#include "utils/ocount/table.h"

#include <inttypes.h>

#include "libutil/clock.h"
#include "libutil/escape.h"

struct row {
	struct op_reading sum;
	uint64_t unseen_ns; /* enabled in places where it never got a counter */
};

static uint64_t scaled(uint64_t count, uint64_t seen_ns, uint64_t whole_ns)
{
	if (!seen_ns || seen_ns == whole_ns)
		return count;
	return (uint64_t)((double)count * (double)whole_ns / (double)seen_ns);
}

static void add(struct row *row, const struct op_meter *meter)
{
	struct op_reading reading = meter->recent;

	if (op_meter_has_shared(meter)) {
		reading.count = scaled(reading.count, reading.running_ns, reading.enabled_ns);
		row->unseen_ns += reading.running_ns ? 0 : reading.enabled_ns;
	}
	row->sum.count += reading.count;
	row->sum.enabled_ns += reading.enabled_ns;
	row->sum.running_ns += reading.running_ns;
}

/* The places that were seen stand in for the others. */
static struct op_reading total_of(struct row row)
{
	row.sum.count =
		scaled(row.sum.count, row.sum.enabled_ns - row.unseen_ns, row.sum.enabled_ns);
	return row.sum;
}

static int put_grouped(FILE *out, uint64_t number)
{
	if (number < 1000)
		return fprintf(out, "%" PRIu64, number);

	int size = put_grouped(out, number / 1000);

	return size + fprintf(out, ",%03" PRIu64, number % 1000);
}

static void put_row(FILE *out, const char *event, struct op_place place, struct op_reading row,
		    struct op_table_style style)
{
	double percent =
		row.enabled_ns ? 100.0 * (double)row.running_ns / (double)row.enabled_ns : 100;
	int id = place.task < 0 ? place.cpu : place.task;
	bool is_counted = row.running_ns || !row.enabled_ns;

	if (style.brief) {
		if (style.by_place)
			fprintf(out, "%d,", id);
		fprintf(out, "%s,", event);
		if (is_counted)
			fprintf(out, "%" PRIu64, row.count);
		fprintf(out, ",%.2f\n", percent);
		return;
	}
	fprintf(out, "\t%-24s ", event);
	if (style.by_place)
		fprintf(out, "%-10d", id);

	int size = is_counted ? put_grouped(out, row.count) : fprintf(out, "not counted");

	fprintf(out, "%*s%.2f\n", OP_MAX(25 - size, 1), "", percent);
}

static void put_duration(FILE *out, uint64_t ns)
{
	uint64_t tenths = ns / (OP_NS_PER_S / 10);

	fputs("Events were actively counted for ", out);
	if (tenths >= 600)
		fprintf(out, "%" PRIu64 " minutes and ", tenths / 600);
	if (tenths >= 10)
		fprintf(out, "%.1f seconds.\n", (double)(tenths % 600) / 10);
	else
		fprintf(out, "%" PRIu64 " nanoseconds.\n", ns);
}

static void put_titles(FILE *out, const struct op_meters *meters, struct op_table_style style)
{
	op_autobuffer struct op_buffer target = { 0 };
	uint64_t longest_ns = 0;
	bool is_scaled = false;

	op_vec_each(meter, &meters->all) {
		longest_ns = OP_MAX(longest_ns, meter->recent.enabled_ns);
		is_scaled |= op_meter_has_shared(meter);
	}
	put_duration(out, longest_ns);
	op_escape(&target, style.target);
	fprintf(out, "Event counts (%s) for %s:\n\t%-25s", is_scaled ? "scaled" : "actual",
		op_buffer_text(&target), "Event");
	if (style.by_place)
		fprintf(out, "%-10s", meters->all.items[0].place.task < 0 ? "CPU" : "Task ID");
	fprintf(out, "%-25s%% time counted\n", "Count");
}

void op_table_write(FILE *out, const struct op_meters *meters, struct op_table_style style)
{
	const struct op_meter *last = &meters->all.items[meters->all.count - 1];
	struct row row = { 0 };

	fputc('\n', out);
	if (style.intervals)
		fprintf(out, "%s%" PRIu64 "\n",
			style.brief ? "t:" : "Current time (seconds since epoch): ",
			op_clock_ns(CLOCK_REALTIME) / OP_NS_PER_S);
	if (!style.brief)
		put_titles(out, meters, style);
	op_vec_each(meter, &meters->all) {
		add(&row, meter);
		if (style.by_place || meter == last || meter[1].event != meter->event) {
			put_row(out, meters->events[meter->event].name, meter->place, total_of(row),
				style);
			row = (struct row){ 0 };
		}
	}
}
