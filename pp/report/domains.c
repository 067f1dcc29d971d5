// SPDX-License-Identifier: GPL-3.0-or-later
/* A row for each domain: its samples by mode, Xen's accounting, and what dom0 did for it. */
#include "libutil/clock.h"
#include "pp/profile/looks.h"
#include "pp/profile/modes.h"
#include "pp/report/amounts.h"
#include "pp/report/cells.h"
#include "pp/report/report.h"

enum width {
	ID_WIDTH = 6,
	NAME_WIDTH = 21,
	NUMBER_WIDTH = 9,
	CHANGE_WIDTH = 10,
	SECONDS_WIDTH = 13,
	DEVICE_MODEL_WIDTH = 14,
	BACK_ENDS_WIDTH = 11,
	PAUSED_WIDTH = 16,
	UNSAMPLED_WIDTH = 12,
	WAITED_WIDTH = 16,
};

struct row {
	const struct op_domain *domain; /* one of its boots */
	struct op_amounts amounts, modes[OP_NR_MODES];
	struct op_amounts device_model, back_ends;
	uint64_t cpu_ns, paused_ns, looks;
	bool lacks_looks; /* it has samples whose looks were not counted */
	struct op_coverage coverage;
	struct op_traced_sums traced;
};

struct table {
	const struct op_report *report;
	struct op_ledger ledger;
	OP_VEC(struct row) rows;
	struct op_index index;
	struct op_amounts seeing_xen;  /* the samples of a source that can */
	struct op_amounts of_cpu_time; /* the samples that measure that */
	bool has_coverage;	       /* some domain's looks or unsampled time are known */
	bool has_waits;
};

static void free_table(struct table *table)
{
	op_ledger_free(&table->ledger);
	op_vec_free(&table->rows);
	op_index_free(&table->index);
}

/* The position of the row of @domain, or OP_NONE when out of memory. */
static uint32_t row_of(struct table *table, const struct op_domain *domain)
{
	/* Between the two sides of a diff a guest may have been restarted, with a new id. */
	bool by_name = table->ledger.diff && *domain->name;
	uint64_t hash = op_hash_string(by_name ? 0 : domain->id, domain->name);

	op_index_each(id, &table->index, hash) {
		const struct op_domain *known = table->rows.items[id].domain;

		if (!strcmp(known->name, domain->name) && (by_name || known->id == domain->id))
			return id;
	}
	if (!op_vec_push(&table->rows, (struct row){ .domain = domain }) ||
	    !op_index_add(&table->index, hash, table->rows.count - 1))
		return OP_NONE;
	return table->rows.count - 1;
}

static void add_accounts(struct table *table, struct row *row, const struct op_domain *domain)
{
	const struct op_profile *profile = table->report->request->profile;
	const size_t position = domain - profile->data->domains.items;
	const struct op_traced_sums traced = op_profile_traced(profile, position);

	op_traced_merge(&row->traced, &traced);
	table->has_waits |= traced.has_waits;
	row->cpu_ns += domain->cpu_ns;
	row->paused_ns += domain->paused_ns;
	row->looks += op_domain_looks(domain);
	row->lacks_looks |= op_domain_lacks_looks(domain);
	table->has_coverage |= domain->looks.count || profile->coverage;
	if (!profile->coverage)
		return;

	const struct op_coverage *own = &profile->coverage[position];

	row->coverage.cpu_ns += own->cpu_ns;
	row->coverage.unsampled_ns += own->unsampled_ns;
}

/* Sets @rows, by domain, to the position of its row, or to OP_NONE if it was not asked for. */
static struct op_error *add_domains(struct table *table, enum op_side side, uint32_t *rows)
{
	const struct op_request *request = table->report->request;
	const struct op_spec *spec =
		side == OP_NEW ? &request->specs.current : &request->specs.baseline;

	op_vec_each(domain, &op_side_profile(request, side)->data->domains) {
		*rows = OP_NONE;
		if (op_spec_allows_domain(spec, domain)) {
			*rows = row_of(table, domain);
			OP_TRY_ALLOC(*rows != OP_NONE);

			struct row *row = &table->rows.items[*rows];

			/* An idle domain is there all the same. */
			OP_TRY_ALLOC(op_ledger_add(&table->ledger, &row->amounts, side, 0, 0));
			if (side == OP_NEW)
				add_accounts(table, row, domain);
		}
		rows++;
	}
	return NULL;
}

/* Back ends are dom0's kernel threads, and tapdisk. */
static bool is_back_end(const struct op_slice *data, const struct op_sample_key *key)
{
	return data->domains.items[key->domain].local &&
	       (key->application == OP_NONE || !strcmp(op_slice_text(data, key->comm), OP_TAPDISK));
}

static struct op_error *add_sample(struct table *table, enum op_side side, const uint32_t *rows,
				   const struct op_sample *sample, size_t column)
{
	const struct op_slice *data = op_side_profile(table->report->request, side)->data;
	const struct op_sample_key *key = &sample->key;
	struct op_amounts *sums[6];
	size_t nr_sums = 0;

	if (op_sample_sees_xen(sample))
		sums[nr_sums++] = &table->seeing_xen;
	if (data->events.items[key->event].measure == OP_MEASURE_CPU_TIME)
		sums[nr_sums++] = &table->of_cpu_time;
	if (rows[key->domain] != OP_NONE) {
		struct row *row = &table->rows.items[rows[key->domain]];

		sums[nr_sums++] = &table->ledger.total;
		sums[nr_sums++] = &row->amounts;
		sums[nr_sums++] = &row->modes[key->mode];
	}
	if (key->serves != OP_NONE && rows[key->serves] != OP_NONE) {
		struct row *row = &table->rows.items[rows[key->serves]];

		sums[nr_sums++] = is_back_end(data, key) ? &row->back_ends : &row->device_model;
	}
	for (size_t i = 0; i < nr_sums; i++)
		OP_TRY_ALLOC(op_ledger_add(&table->ledger, sums[i], side, column, sample->count));
	return NULL;
}

static struct op_error *add_side(struct table *table, enum op_side side)
{
	const struct op_profile *profile = op_side_profile(table->report->request, side);
	op_autofree uint32_t *rows = calloc(profile->data->domains.count + 1, sizeof(*rows));

	OP_TRY_ALLOC(rows);
	OP_TRY(add_domains(table, side, rows));
	op_vec_each(sample, &profile->data->samples) {
		uint32_t column = op_columns_find(&table->ledger.columns, profile, sample);

		if (column != OP_NONE)
			OP_TRY(add_sample(table, side, rows, sample, column));
	}
	return NULL;
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *x = a, *y = b;
	int order = OP_COMPARE(op_amount_shown(&y->amounts, 0), op_amount_shown(&x->amounts, 0));

	if (!order)
		order = OP_COMPARE(x->domain->id, y->domain->id);
	return order ? order : strcmp(x->domain->name, y->domain->name);
}

static void write_titles(struct op_cells *line, const struct table *table)
{
	const struct op_ledger *ledger = &table->ledger;

	op_cells_header(line, &ledger->columns);
	op_cells_text(line, ID_WIDTH, "id");
	op_cells_text(line, NAME_WIDTH, "name");
	for (size_t i = 0; i < ledger->columns.list.count; i++) {
		op_cells_text(line, NUMBER_WIDTH, "samples");
		op_cells_text(line, NUMBER_WIDTH, "%");
		if (ledger->diff)
			op_cells_text(line, CHANGE_WIDTH, "diff %");
	}
	op_cells_text(line, SECONDS_WIDTH, "cpu-seconds");
	for (size_t i = 0; i < ledger->columns.list.count; i++) {
		op_cells_text(line, NUMBER_WIDTH, "xen%");
		op_cells_text(line, NUMBER_WIDTH, "kernel%");
		op_cells_text(line, NUMBER_WIDTH, "user%");
		op_cells_text(line, DEVICE_MODEL_WIDTH, "device-model");
		op_cells_text(line, BACK_ENDS_WIDTH, "back-ends");
	}
	op_cells_text(line, PAUSED_WIDTH, "paused-seconds");
	if (table->has_coverage) {
		op_cells_text(line, UNSAMPLED_WIDTH, "unsampled%");
		op_cells_text(line, NUMBER_WIDTH, "looks");
	}
	if (table->has_waits)
		op_cells_text(line, WAITED_WIDTH, "waited-seconds");
	op_cells_end_line(line);
}

/* Without Xen nobody has kept these accounts. */
static void put_seconds(struct op_cells *line, int width, const struct row *row, uint64_t ns)
{
	bool known = row->domain->type != OP_DOMAIN_NATIVE && row->amounts.of[OP_NEW];

	op_cells_text(line, width, known ? "" : "-");
	if (known)
		op_buffer_printf(&line->text, "%.3f", (double)ns / OP_NS_PER_S);
}

static void put_split(struct op_cells *line, const struct table *table, const struct row *row,
		      size_t column)
{
	enum op_side side = row->amounts.of[OP_NEW] ? OP_NEW : OP_OLD;
	bool is_idle = !op_amount(&row->amounts, side, column) && row->cpu_ns < OP_NS_PER_S;
	uint64_t counts[OP_NR_MODES];

	for (int mode = 0; mode < OP_NR_MODES; mode++)
		counts[mode] = op_amount(&row->modes[mode], side, column);

	const struct op_mode_split split = op_mode_split(
		counts, op_amount(&table->seeing_xen, side, column),
		op_amount(&table->of_cpu_time, OP_NEW, column) ? &row->traced : NULL, row->cpu_ns);

	for (int mode = OP_MODE_XEN; mode >= OP_MODE_USER; mode--)
		op_cells_text(line, NUMBER_WIDTH,
			      split.is_seen[mode] && (split.whole || is_idle)
				      ? op_percent_of(split.parts[mode], split.whole).text
				      : "-");
	op_cells_number(line, DEVICE_MODEL_WIDTH, op_amount(&row->device_model, side, column));
	op_cells_number(line, BACK_ENDS_WIDTH, op_amount(&row->back_ends, side, column));
}

static void put_coverage(struct op_cells *line, const struct row *row)
{
	bool covers_all = row->cpu_ns && row->coverage.cpu_ns == row->cpu_ns;

	op_cells_text(line, UNSAMPLED_WIDTH,
		      covers_all ? op_percent_of(row->coverage.unsampled_ns, row->cpu_ns).text
				 : "-");
	if (row->amounts.of[OP_NEW] && !row->lacks_looks)
		op_cells_number(line, NUMBER_WIDTH, row->looks);
	else
		op_cells_text(line, NUMBER_WIDTH, "-");
}

static void write_row(struct op_cells *line, const struct table *table, const struct row *row)
{
	const struct op_ledger *ledger = &table->ledger;
	op_autobuffer struct op_buffer name = { 0 };

	op_domain_word(&name, row->domain);
	op_cells_number(line, ID_WIDTH, row->domain->id);
	op_cells_text(line, NAME_WIDTH, op_buffer_text(&name));
	for (size_t i = 0; i < ledger->columns.list.count; i++) {
		op_cells_number(line, NUMBER_WIDTH, op_amount_shown(&row->amounts, i));
		op_cells_text(line, NUMBER_WIDTH,
			      op_amounts_share(&row->amounts, &ledger->total, i).text);
		if (ledger->diff)
			op_cells_text(line, CHANGE_WIDTH,
				      op_amounts_change(&row->amounts, &ledger->total, i).text);
	}
	put_seconds(line, SECONDS_WIDTH, row, row->cpu_ns);
	for (size_t i = 0; i < ledger->columns.list.count; i++)
		put_split(line, table, row, i);
	put_seconds(line, PAUSED_WIDTH, row, row->paused_ns);
	if (table->has_coverage)
		put_coverage(line, row);
	if (op_traced_knows_waits(&row->traced))
		put_seconds(line, WAITED_WIDTH, row, row->traced.wait_ns);
	else if (table->has_waits)
		op_cells_text(line, WAITED_WIDTH, "-");
	op_cells_end_line(line);
}

/* xenoprof's samples name no task, so those in dom0's kernel are seldom credited to a guest. */
static void warn_of_low_service(const struct op_request *request)
{
	const struct op_slice *data = op_side_profile(request, OP_NEW)->data;
	bool has_guests = false, by_xenoprof = false;

	op_vec_each(domain, &data->domains) {
		has_guests |= !domain->local;
		by_xenoprof |= domain->local && domain->tally[OP_SOURCE_XENOPROF].of[OP_STORED];
	}
	if (has_guests && by_xenoprof)
		op_notify(&request->progress.notifier, OP_NOTICE,
			  "xenoprof misses most kernel time of device models and back ends; to "
			  "measure them, record with --source=xen-timer");
}

struct op_error *op_report_domains(const struct op_report *report, FILE *out)
{
	op_cleanup(free_table) struct table table = { .report = report };
	struct op_cells line = { .out = out };

	OP_TRY(op_ledger_init(&table.ledger, report->request));
	OP_TRY(add_side(&table, OP_NEW));
	if (table.ledger.diff)
		OP_TRY(add_side(&table, OP_OLD));
	op_vec_sort(&table.rows, compare_rows);
	warn_of_low_service(report->request);

	if (!report->no_header)
		write_titles(&line, &table);
	for (size_t i = 0; i < table.rows.count; i++) {
		const struct row *row =
			&table.rows.items[report->reverse ? table.rows.count - 1 - i : i];

		if (op_ledger_shows(&table.ledger, &row->amounts, report->request->threshold))
			write_row(&line, &table, row);
	}
	return op_cells_finish(&line);
}
