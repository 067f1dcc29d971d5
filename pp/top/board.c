// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/top/board.h"

#include <inttypes.h>

#include "libop/store/tally.h"
#include "libutil/clock.h"
#include "libutil/escape.h"
#include "pp/profile/modes.h"

#define ORIGIN_WIDTH 24

struct filler {
	struct op_board *board;
	const struct op_profile *profile;
	const struct op_snapshot *snapshot;
	const struct op_board_query *query;
	uint64_t total;
	bool sees_xen, has_waits;
	bool has_one_domain; /* a row of domains was chosen on the way */
	struct op_cell cell;
	struct op_buffer domain, line;
};

static void filler_free(struct filler *filler)
{
	op_buffer_free(&filler->domain);
	op_cell_free(&filler->cell);
	op_buffer_free(&filler->line);
}

static void add_sample(struct op_board_row *row, const struct op_sample *sample)
{
	row->count += sample->count;
	row->weight += sample->weight;
	row->by_mode[sample->key.mode] += sample->count;
}

/* Counts @sample in the row of the filler's cell, if the filter lets that through. */
static struct op_error *count_in_row(struct filler *filler, const struct op_sample *sample,
				     const char *origin)
{
	const struct op_buffer *key = &filler->cell.key;
	const char *name = op_buffer_text(&filler->cell.name);
	struct op_board *board = filler->board;
	const char *filter = filler->query->filter;

	if (filter && !strcasestr(name, filter) && !strcasestr(origin, filter))
		return NULL;

	uint32_t id = op_strings_add(&board->keys, op_buffer_text(key), key->size);

	OP_TRY_ALLOC(id != OP_NONE);
	if (id + 1 == board->rows.count) {
		struct op_board_row row = {
			.key = board->keys.list.items[id],
			.name = op_arena_strdup(&board->arena, name),
			.origin = op_arena_strdup(&board->arena, origin),
		};

		OP_TRY_ALLOC(row.name && row.origin && op_vec_push(&board->rows, row));
	}
	add_sample(&board->rows.items[0], sample);
	add_sample(&board->rows.items[id + 1], sample);
	return NULL;
}

static struct op_error *take_sample(struct filler *filler, const struct op_sample *sample)
{
	const struct op_board_query *query = filler->query;
	struct op_cell *cell = &filler->cell;

	if (sample->key.event != query->event)
		return NULL;
	filler->total += sample->count;
	filler->sees_xen |= op_sample_sees_xen(sample);
	for (const struct op_board_step *step = query->path;
	     step && step < query->path + query->nr_steps; step++) {
		if (!step->chosen)
			continue;
		OP_TRY(op_cell_find(cell, filler->snapshot, sample, step->list));
		if (strcmp(op_buffer_text(&cell->key), step->chosen) != 0)
			return NULL;
	}
	OP_TRY(op_cell_find(cell, filler->snapshot, sample, query->list));
	if (!cell->is_inside_guest || filler->has_one_domain)
		return count_in_row(filler, sample, cell->image);
	/* Among the functions of all domains, a guest's libc must not pass for another's. */
	op_buffer_resize(&filler->domain, 0);
	op_put_domain_title(&filler->domain, filler->profile->data, sample->key.domain);
	op_buffer_printf(&filler->domain, ":%s", cell->image);
	OP_TRY(op_buffer_check(&filler->domain));
	return count_in_row(filler, sample, op_buffer_text(&filler->domain));
}

static void add_accounts(struct op_board_row *row, const struct op_profile *profile, size_t domain)
{
	const struct op_traced_sums traced = op_profile_traced(profile, domain);

	op_traced_merge(&row->traced, &traced);
	row->cpu_ns += profile->data->domains.items[domain].cpu_ns;
}

/* Each row of the list of domains has the domain's title as its key. */
static struct op_error *take_accounts(struct filler *filler)
{
	const struct op_profile *profile = filler->profile;
	struct op_board *board = filler->board;

	for (size_t i = 0; i < profile->data->domains.count; i++) {
		op_buffer_resize(&filler->domain, 0);
		op_put_domain_title(&filler->domain, profile->data, i);
		op_vec_each(row, &board->rows) {
			if (!row->key || strcmp(row->key, op_buffer_text(&filler->domain)) != 0)
				continue;
			add_accounts(row, profile, i);
			add_accounts(&board->rows.items[0], profile, i);
		}
		filler->has_waits |= op_profile_traced(profile, i).has_waits;
	}
	return op_buffer_check(&filler->domain);
}

static int largest_first(const void *a, const void *b)
{
	const struct op_board_row *x = a, *y = b;

	if (!x->key || !y->key)
		return OP_COMPARE(!y->key, !x->key);
	return x->count != y->count ? OP_COMPARE(y->count, x->count) : strcmp(x->key, y->key);
}

static double ratio(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static bool is_time(const struct filler *filler)
{
	const struct op_slice *slice = filler->profile->data;

	return filler->query->event < slice->events.count &&
	       slice->events.items[filler->query->event].unit == OP_UNIT_NANOSECONDS;
}

/* Keeps the text in @filler->line, and empties that. NULL when out of memory. */
static const char *keep_line(struct filler *filler)
{
	const char *text = op_arena_strdup(&filler->board->arena, op_buffer_text(&filler->line));

	op_buffer_resize(&filler->line, 0);
	return filler->line.failed ? NULL : text;
}

static const char *format_heading(struct filler *filler)
{
	const struct op_board_list list = filler->query->list;
	struct op_buffer *line = &filler->line;

	op_buffer_printf(line, "%9s %7s%s", "samples", "%", is_time(filler) ? "   CPUs" : "");
	if (list.key == OP_BY_DOMAIN)
		op_buffer_printf(line, " %7s %7s %7s%s", "Xen%", "kernel%", "user%",
				 filler->has_waits ? " waiting" : "");
	op_buffer_puts(line, "  ");
	if (list.key == OP_BY_FUNCTION)
		op_buffer_printf(line, "%-*s ", ORIGIN_WIDTH, "image");
	op_buffer_puts(line, list.depth ? "caller" : op_key_word(list.key));
	return keep_line(filler);
}

/* Cut or padded to its column, which anonymous code would far exceed. */
static void put_origin(struct op_buffer *line, const char *origin)
{
	size_t end = line->size + ORIGIN_WIDTH;

	op_escape(line, origin);
	if (line->size > end) {
		size_t cut = end - 1;

		while ((line->data[cut] & 0xc0) == 0x80)
			cut--;
		op_buffer_resize(line, cut);
		op_buffer_puts(line, "~");
	}
	op_buffer_printf(line, "%*s ", (int)(end - line->size), "");
}

static void put_split(struct filler *filler, const struct op_board_row *row)
{
	const struct op_slice *slice = filler->profile->data;
	const uint32_t event = filler->query->event;
	const struct op_mode_split split =
		op_mode_split(row->by_mode, filler->sees_xen,
			      event < slice->events.count && slice->events.items[event].measure ==
								     OP_MEASURE_CPU_TIME
				      ? &row->traced
				      : NULL,
			      row->cpu_ns);

	for (int mode = OP_MODE_XEN; mode >= OP_MODE_USER; mode--)
		if (split.is_seen[mode] && (split.whole || !row->count))
			op_buffer_printf(&filler->line, " %7.1f",
					 100 * ratio(split.parts[mode], split.whole));
		else
			op_buffer_printf(&filler->line, " %7s", "-");
	if (op_traced_knows_waits(&row->traced))
		op_buffer_printf(&filler->line, " %7.2f",
				 ratio(row->traced.wait_ns, slice->sampled_ns));
	else if (filler->has_waits)
		op_buffer_printf(&filler->line, " %7s", "-");
}

static const char *format_row(struct filler *filler, const struct op_board_row *row)
{
	struct op_buffer *line = &filler->line;

	op_buffer_printf(line, "%9" PRIu64 " %7.2f", row->count,
			 100 * ratio(row->count, filler->total));
	if (is_time(filler))
		op_buffer_printf(line, " %6.2f",
				 ratio(row->weight, filler->profile->data->sampled_ns));
	if (filler->query->list.key == OP_BY_DOMAIN)
		put_split(filler, row);
	op_buffer_puts(line, "  ");
	if (filler->query->list.key == OP_BY_FUNCTION)
		put_origin(line, row->origin);
	op_escape(line, row->name);
	return keep_line(filler);
}

struct op_error *op_board_fill(struct op_board *board, const struct op_snapshot *snapshot,
			       const struct op_board_query *query)
{
	op_cleanup(filler_free) struct filler filler = {
		.board = board,
		.profile = snapshot->profile,
		.snapshot = snapshot,
		.query = query,
	};
	struct op_board_row sum = { .name = query->filter ? "(matching)" : "(all)", .origin = "" };
	bool is_narrowed = false;

	for (size_t i = 0; i < query->nr_steps; i++) {
		is_narrowed |= query->path[i].chosen != NULL;
		filler.has_one_domain |=
			query->path[i].chosen && query->path[i].list.key == OP_BY_DOMAIN;
	}
	OP_TRY_ALLOC(op_vec_push(&board->rows, sum));
	op_vec_each(sample, &snapshot->profile->data->samples)
		OP_TRY(take_sample(&filler, sample));
	/* Xen's accounts are of whole domains. */
	if (query->list.key == OP_BY_DOMAIN && !is_narrowed)
		OP_TRY(take_accounts(&filler));
	op_vec_sort(&board->rows, largest_first);
	board->heading = format_heading(&filler);
	OP_TRY_ALLOC(board->heading);
	op_vec_each(row, &board->rows) {
		row->text = format_row(&filler, row);
		OP_TRY_ALLOC(row->text);
	}
	return NULL;
}

void op_board_free(struct op_board *board)
{
	op_vec_free(&board->rows);
	op_strings_free(&board->keys);
	op_arena_free(&board->arena);
	*board = (struct op_board){ 0 };
}

void op_board_summary(struct op_buffer *out, const struct op_profile *profile, uint32_t event)
{
	const struct op_slice *slice = profile->data;
	struct op_tally tally = op_slice_tally(slice);
	uint64_t samples = 0;

	op_vec_each(sample, &slice->samples)
		samples += sample->key.event == event ? sample->count : 0;
	op_escape(out, slice->setup.host);
	op_buffer_printf(out, "  %s  %" PRIu64 " ", op_time_text(slice->end_ns).text, samples);
	if (event < slice->events.count) {
		op_escape(out, slice->events.items[event].name);
		op_buffer_puts(out, " ");
	}
	op_buffer_printf(out, "samples in %.1f s, %" PRIu64 " lost",
			 ratio(slice->sampled_ns, OP_NS_PER_S), op_tally_lost(&tally));
}
