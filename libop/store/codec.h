// SPDX-License-Identifier: GPL-3.0-or-later
/* A slice as bytes, before compression. doc/store-format.md gives the layout. */
#pragma once

#include "libop/store/chunk.h"
#include "libop/store/slice.h"

/*
 * Appends to @out, in the latest format. A time from outside the slice counts in the slice's
 * nearest second, and a sample with no time in the second of the slice's midpoint.
 */
op_must_check struct op_error *op_slice_encode(const struct op_slice *slice, struct op_buffer *out);

/* The type, times and samples of the chunk that is to hold @slice. */
struct op_chunk op_slice_about(const struct op_slice *slice);

/* How much to decode. Each costs more than the one before, and includes it. */
enum op_slice_detail {
	OP_DETAIL_TOTALS,  /* samples have no pid and no thread, unless threads were separated */
	OP_DETAIL_THREADS, /* whole samples */
	OP_DETAIL_SECONDS, /* and ticks that add up to them, if the format has seconds */
};

/*
 * Takes either format. In the result every position is in range, every sample has a stack and a
 * domain, and no stack is deeper than OP_MAX_STACK_DEPTH. It is for reading: to add to it, merge it
 * into a new slice.
 */
op_must_check struct op_error *op_slice_decode(const void *bytes, size_t size,
					       enum op_slice_detail detail, struct op_slice **ret);
