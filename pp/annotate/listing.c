// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/annotate/listing.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/profile/percent.h"

void op_listing_free(struct op_listing *listing)
{
	op_columns_free(&listing->columns);
	op_vec_free(&listing->spots);
	op_arena_free(&listing->arena);
}

uint64_t *op_counts_new(struct op_listing *listing)
{
	return op_arena_alloc(&listing->arena, listing->columns.list.count * sizeof(uint64_t));
}

void op_counts_add(const struct op_listing *listing, uint64_t *sum, const uint64_t *counts)
{
	for (size_t i = 0; i < listing->columns.list.count; i++)
		sum[i] += counts[i];
}

void op_counts_clear(const struct op_listing *listing, uint64_t *counts)
{
	memset(counts, 0, listing->columns.list.count * sizeof(*counts));
}

bool op_counts_reach_threshold(const struct op_listing *listing, const uint64_t *counts)
{
	return op_share(counts[0], listing->totals[0]) >= listing->options->request->threshold;
}

static int compare_spots(const void *left, const void *right)
{
	const struct op_spot *a = left, *b = right;

	return OP_COMPARE(a->function, b->function)
		       ?: OP_COMPARE(a->place->address, b->place->address);
}

static struct op_error *count_sample(struct op_listing *listing, const struct op_sample *sample,
				     uint64_t **by_frame)
{
	const struct op_profile *profile = listing->profile;
	uint32_t frame = op_sample_frame(profile->data, sample);
	const struct op_place *place = &profile->names->places.items[frame];
	uint32_t function = profile->representative[place->function];
	uint32_t column = op_columns_find(&listing->columns, profile, sample);

	if (!op_request_keeps(listing->options->request,
			      &profile->names->functions.items[function]))
		return NULL;
	if (!by_frame[frame]) {
		OP_TRY_ALLOC(by_frame[frame] = op_counts_new(listing));
		OP_TRY_ALLOC(op_vec_push(&listing->spots,
					 (struct op_spot){ place, function, by_frame[frame] }));
	}
	if (!listing->by_function[function])
		OP_TRY_ALLOC(listing->by_function[function] = op_counts_new(listing));
	by_frame[frame][column] += sample->count;
	listing->by_function[function][column] += sample->count;
	listing->totals[column] += sample->count;
	return NULL;
}

struct op_error *op_listing_build(struct op_listing *listing,
				  const struct op_annotate_options *options)
{
	const struct op_profile *profile = options->request->profile;
	op_autofree uint64_t **by_frame = calloc(profile->data->frames.count, sizeof(*by_frame));

	listing->options = options;
	listing->profile = profile;
	listing->notifier = &options->request->progress.notifier;
	OP_TRY(op_columns_build(&listing->columns, profile));
	listing->totals = op_counts_new(listing);
	listing->by_function = op_arena_alloc(
		&listing->arena, profile->names->functions.count * sizeof(*listing->by_function));
	OP_TRY_ALLOC(by_frame && listing->totals && listing->by_function);
	op_vec_each(sample, &profile->data->samples)
		OP_TRY(count_sample(listing, sample, by_frame));
	if (!listing->spots.count)
		return op_error_new(OP_ERR_NOT_FOUND, "no sampled symbol is left by -i and -e; "
						      "opreport -l lists the names");
	op_vec_sort(&listing->spots, compare_spots);
	return NULL;
}

void op_put_counts(const struct op_listing *listing, const uint64_t *counts, struct op_buffer *out)
{
	for (size_t i = 0; i < listing->columns.list.count; i++)
		op_buffer_printf(out, "%6" PRIu64 " %s", counts[i],
				 op_percent_of(counts[i], listing->totals[i]).text);
}

void op_put_margin(const struct op_listing *listing, const uint64_t *counts, struct op_buffer *out)
{
	int columns = (int)listing->columns.list.count;
	bool any = false;

	for (int i = 0; counts && i < columns; i++)
		any |= counts[i] != 0;
	if (any)
		op_put_counts(listing, counts, out);
	else
		op_buffer_printf(out, "%*s", columns * (int)strlen("123456 100.000"), "");
	op_buffer_printf(out, "%*s :", 2 * (columns - 1), "");
}

void op_put_total(const struct op_listing *listing, uint32_t function, struct op_buffer *out)
{
	op_buffer_puts(out, " /* ");
	op_escape(out, op_function_label(&listing->profile->names->functions.items[function]));
	op_buffer_puts(out, " total: ");
	op_put_counts(listing, listing->by_function[function], out);
	op_buffer_puts(out, " */");
}

void op_put_banner(const struct op_listing *listing, struct op_buffer *out)
{
	const struct op_annotate_options *options = listing->options;
	double threshold = options->request->threshold;

	op_buffer_puts(out, "/* \n * Command line: ");
	op_escape(out, options->request->command_line);
	op_buffer_puts(out, "\n * \n * Interpretation of command line:\n");
	op_buffer_printf(out, " * Output annotated %s with samples\n",
			 options->assembly ? "assembly listing" : "source file");
	if (threshold > 0)
		op_buffer_printf(out, " * Output %s with at least %g%% of the samples\n",
				 options->assembly ? "symbols" : "files", threshold);
	else if (!options->assembly)
		op_buffer_puts(out, " * Output all files\n");
	op_buffer_puts(out, " * \n");
	op_columns_header(&listing->columns, " * ", out);
	op_buffer_puts(out, " */\n");
}

struct op_error *op_listing_flush(struct op_buffer *text, FILE *out)
{
	OP_TRY(op_buffer_check(text));
	if (text->size) {
		fwrite(text->data, 1, text->size, out);
		op_buffer_resize(text, 0);
	}
	return NULL;
}
