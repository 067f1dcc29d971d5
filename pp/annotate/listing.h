// SPDX-License-Identifier: GPL-3.0-or-later
/* What both kinds of listing are made of: the counts, the margin and the banner. */
#pragma once

#include "pp/annotate/annotate.h"
#include "pp/profile/columns.h"

/* A sampled address. Counts are arrays with an entry for each column. */
struct op_spot {
	const struct op_place *place;
	uint32_t function; /* a representative */
	uint64_t *counts;
};

/* A zeroed one may be freed. */
struct op_listing {
	const struct op_annotate_options *options;
	const struct op_profile *profile;
	const struct op_notifier *notifier;
	struct op_columns columns;

	/* Of the samples that -i and -e let through. */
	uint64_t *totals;
	uint64_t **by_function;	      /* NULL for a function without samples */
	OP_VEC(struct op_spot) spots; /* by function, then by address */
	struct op_arena arena;
};

op_must_check struct op_error *op_listing_build(struct op_listing *listing,
						const struct op_annotate_options *options);
void op_listing_free(struct op_listing *listing);

/* Zeroed counts that last as long as @listing. NULL when out of memory. */
uint64_t *op_counts_new(struct op_listing *listing);
void op_counts_add(const struct op_listing *listing, uint64_t *sum, const uint64_t *counts);
void op_counts_clear(const struct op_listing *listing, uint64_t *counts);
bool op_counts_reach_threshold(const struct op_listing *listing, const uint64_t *counts);

/* Each appends escaped text to @out. */
void op_put_counts(const struct op_listing *listing, const uint64_t *counts, struct op_buffer *out);
/* What stands before a line, up to the colon. It is blank if @counts is NULL or all zero. */
void op_put_margin(const struct op_listing *listing, const uint64_t *counts, struct op_buffer *out);
/* The comment with the total of @function. */
void op_put_total(const struct op_listing *listing, uint32_t function, struct op_buffer *out);
void op_put_banner(const struct op_listing *listing, struct op_buffer *out);

/* Writes @text to @out, and empties it. */
op_must_check struct op_error *op_listing_flush(struct op_buffer *text, FILE *out);
