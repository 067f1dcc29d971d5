// SPDX-License-Identifier: GPL-3.0-or-later
/* Counts a slice's samples by the second. */
#include "libop/store/slice.h"

bool op_slice_begin_tick(struct op_slice *slice, uint32_t sample, uint32_t second)
{
	while (slice->latest_ticks.count <= sample)
		if (!op_vec_push(&slice->latest_ticks, (struct op_latest_tick){ 0, OP_NONE }))
			return false;
	if (slice->ticks.count == OP_NONE ||
	    !op_vec_push(&slice->ticks, (struct op_tick){ sample, second, 0, 0 }))
		return false;
	slice->latest_ticks.items[sample] =
		(struct op_latest_tick){ second, slice->ticks.count - 1 };
	return true;
}

bool op_slice_count_over(struct op_slice *slice, uint32_t sample, struct op_time_range span,
			 uint64_t count, uint64_t weight)
{
	uint64_t at_ns = span.from_ns;

	for (uint64_t next_ns; (next_ns = (at_ns / OP_NS_PER_S + 1) * OP_NS_PER_S) < span.to_ns;
	     at_ns = next_ns) {
		uint64_t part_ns = next_ns - at_ns, left_ns = span.to_ns - at_ns;
		uint64_t counted = ((unsigned __int128)count * part_ns + left_ns - 1) / left_ns;
		uint64_t weighed = (unsigned __int128)weight * part_ns / left_ns;

		if (!op_slice_count_when(slice, sample, at_ns, counted, weighed))
			return false;
		count -= counted;
		weight -= weighed;
	}
	return op_slice_count_when(slice, sample, at_ns, count, weight);
}
