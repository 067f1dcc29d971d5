// SPDX-License-Identifier: GPL-3.0-or-later
/* Adds one slice to another. */
#pragma once

#include "libop/store/slice.h"

/*
 * Whether to keep a sample of @from. It may change @key, in @from's numbering: to merge threads, or
 * to put one event for another. It is asked more than once.
 */
typedef bool op_sample_filter(void *arg, const struct op_slice *from, struct op_sample_key *key);

/*
 * Adds the samples that @filter (if not NULL) keeps, with the stacks and images that they need, and
 * all events, domains, sums and notes. The times widen. The setup becomes that of @from, but with
 * the separations, threads and thinning of either, and the greater depth and period. The samples'
 * seconds are not kept.
 */
op_must_check struct op_error *op_slice_merge(struct op_slice *into, const struct op_slice *from,
					      op_sample_filter *filter, void *arg);

/* The same with the seconds of @from, whose samples all have ticks or all have none. */
op_must_check struct op_error *op_slice_merge_timed(struct op_slice *into,
						    const struct op_slice *from,
						    op_sample_filter *filter, void *arg);

/* The same with no samples: for running totals. */
op_must_check struct op_error *op_slice_merge_sums(struct op_slice *into,
						   const struct op_slice *from);

/* Recounts the stored samples of a slice that could not be written as OP_LOST_WRITE. */
void op_slice_write_off(struct op_slice *slice);
