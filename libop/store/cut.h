// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Takes some seconds out of a slice. A second is in a range if its beginning is, and a slice's
 * first second begins with the slice. So ranges that touch never share or miss one.
 */
#pragma once

#include "libop/store/slice.h"

/* Ranges in order, of which no two overlap. */
struct op_time_ranges {
	const struct op_time_range *items;
	size_t count;
};

enum op_overlap {
	OP_OVERLAP_NONE,
	OP_OVERLAP_SOME,
	OP_OVERLAP_ALL,
};

/* How many of the seconds of a slice with the times @span are in @ranges. */
enum op_overlap op_ranges_overlap(struct op_time_ranges ranges, struct op_time_range span);

/*
 * Leaves of @slice, which was decoded with its seconds, those in @ranges. Its samples and its
 * tallies of stored ones are then exact. Its other sums were not kept by the second: they are
 * apportioned, so that the parts of a slice add up to it, and a note of the kind
 * OP_NOTE_APPORTIONED says so.
 */
op_must_check struct op_error *op_slice_cut(struct op_slice *slice, struct op_time_ranges ranges);
