// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * perf's timer in dom0 runs by the wall clock. It goes on while Xen gives the CPU to a guest, so a
 * dom0 that shares its CPUs can have samples for more time than it ran.
 */
#pragma once

#include "libop/store/slice.h"

struct op_trimmed {
	struct op_sample *samples; /* as many as the slice has; NULL if there is no surplus */
	uint64_t surplus;	   /* how many fewer they count */
};

/*
 * If dom0's samples of @event exceed its CPU time in @slice by more than chance, thins a copy of
 * them evenly until they match it. The caller frees the copy.
 */
op_must_check struct op_error *op_surplus_trim(const struct op_slice *slice, uint32_t event,
					       struct op_trimmed *ret);
