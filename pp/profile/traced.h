// SPDX-License-Identifier: GPL-3.0-or-later
/* What reports make of the events that are traced, not sampled: exits into Xen, and waits. */
#pragma once

#include "libop/store/slice.h"

/* A domain's sums from Xen's trace, whatever events are selected. */
struct op_traced_sums {
	uint64_t exit_ns[OP_NR_MODES]; /* by the mode that the guest was in */
	uint64_t wait_ns;
	bool has_exits, has_waits; /* were traced in some slice */
	/* In some slice they were not, or too many were lost. Exits also lack in a narrow
	 * selection. */
	bool lacks_exits, lacks_waits;
};

/* By domain. It may end before they do. */
typedef OP_VEC(struct op_traced_sums) op_traced_table;

/*
 * Adds the sums of the stored @slice, whose domains @data has already. @is_narrowed if only a part
 * of each domain's work is selected.
 */
op_must_check struct op_error *op_traced_add(op_traced_table *table, const struct op_slice *slice,
					     bool is_narrowed, struct op_slice *data);
void op_traced_merge(struct op_traced_sums *sum, const struct op_traced_sums *part);

static inline bool op_traced_knows_waits(const struct op_traced_sums *sums)
{
	return sums->has_waits && !sums->lacks_waits;
}

/* Makes each microsecond of a wait a sample of @view, which borrows the two arrays to be freed. */
op_must_check struct op_error *op_traced_sample_waits(struct op_slice *view,
						      struct op_event **ret_events,
						      struct op_sample **ret_samples);

/* Gives each sample with a cause one more frame, in Xen, that is named after it. */
op_must_check struct op_error *op_traced_add_causes(struct op_slice *data);

/* The frame of @sample in its domain's own code, though a cause may have been added; or OP_NONE. */
uint32_t op_traced_own_frame(const struct op_slice *data, const struct op_sample *sample);
