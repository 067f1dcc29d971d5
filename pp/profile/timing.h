// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Keeps the time at which each sample of a profile was taken, as the ticks of its slice. Time is
 * counted in steps: of a second, or longer ones where those would be too many.
 */
#pragma once

#include "libop/store/slice.h"

typedef OP_VEC(struct op_tick) op_ticks;

/* Of one slice that others are merged into. A zeroed one is ready for use. */
struct op_timing {
	uint32_t step;	      /* in seconds */
	uint64_t recorded_ns; /* the length of all that was merged */
	size_t tidy_count;    /* how many ticks it had when they were last tidied */
};

/*
 * Makes ticks for the samples of @view. Sample i is spread over time as the one at position
 * @origins[i] is by the ticks that @view has now, or else is put in the middle of the slice.
 */
op_must_check struct op_error *op_timing_spread(const struct op_slice *view,
						const uint32_t *origins, op_ticks *ret);

/* Takes note of the length and the precision of a stored slice. */
void op_timing_meet(struct op_timing *timing, const struct op_slice *stored);

/* Keeps the ticks of @slice within bounds. When @is_final, each begins a step and all differ. */
void op_timing_tidy(struct op_timing *timing, struct op_slice *slice, bool is_final);

/* The next step that is a round time. It is a multiple of every shorter one. */
uint32_t op_longer_step(uint32_t step);

/* Moves each tick to the start of its step, sorts them, joins equal ones and counts the rest. */
size_t op_ticks_round(struct op_tick *ticks, size_t count, uint32_t step);
