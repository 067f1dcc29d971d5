// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * perf's timer in dom0 runs by the wall clock. It goes on while Xen gives the CPU to a guest, so a
 * dom0 that shares its CPUs can have samples for more time than it ran.
 */
#pragma once

#include "libop/store/slice.h"

/*
 * The event whose samples in @slice should add up to each domain's CPU time, or OP_NONE. Only time
 * can, and only if nothing was left out on purpose.
 */
uint32_t op_timed_event(const struct op_slice *slice);

struct op_trimmed {
	struct op_sample *samples; /* as many as the slice has; NULL if there is no surplus */
	uint64_t surplus;	   /* how many fewer they count */
};

/*
 * If dom0's samples of @event exceed its CPU time in @slice by more than chance, thins a copy of
 * them evenly until they match it. In a merged slice it takes out those that are marked. The caller
 * frees the copy.
 */
op_must_check struct op_error *op_surplus_trim(const struct op_slice *slice, uint32_t event,
					       struct op_trimmed *ret);

/*
 * Splits what would be trimmed off the samples of a decoded @slice, and gives it the flag
 * OP_SAMPLE_SURPLUS. Once slices are merged, it can no longer be told which had the surplus.
 */
op_must_check struct op_error *op_surplus_mark(struct op_slice *slice);
