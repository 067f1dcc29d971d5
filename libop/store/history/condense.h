// SPDX-License-Identifier: GPL-3.0-or-later
/* Writes the merged segment that holds the samples of some finer ones. */
#pragma once

#include <stdatomic.h>

#include "libop/store/late_names.h"

/* Set the members up to @is_halted, and zero the rest. */
struct op_condenser {
	int fd; /* an empty file */
	uint32_t period_s;
	const struct op_late_names *names;
	uint64_t named;		      /* the last segment of those that @names are from */
	const atomic_bool *is_halted; /* once that is true, the work fails with OP_ERR_BUSY */

	struct op_slice *slice; /* being filled, or NULL */
	size_t thinned_entries; /* its size when it was last thinned */
	struct op_chunk dropped;
	uint64_t size;
};

/*
 * Takes in a segment of the profile in @dir; each is later than the one before. If the segment is
 * to blame, the error is OP_ERR_CORRUPT, OP_ERR_LIMIT or OP_ERR_UNSUPPORTED.
 */
op_must_check struct op_error *op_condenser_add(struct op_condenser *condenser, int dir,
						struct op_segment_id id);

/* Completes the file, but does not sync it. */
op_must_check struct op_error *op_condenser_finish(struct op_condenser *condenser);

void op_condenser_free(struct op_condenser *condenser);
