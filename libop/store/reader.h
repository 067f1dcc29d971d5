// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads a profile, ours or an old OProfile sample tree. It needs no lock, and never writes. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/notifier.h"

/* Since the epoch. A slice is in range if its midpoint is: from_ns <= midpoint < to_ns. */
struct op_time_range {
	uint64_t from_ns, to_ns;
};

#define OP_ALL_TIME ((struct op_time_range){ 0, UINT64_MAX })

/* @slice is borrowed for the call. An error ends the reading. */
typedef struct op_error *op_slice_visitor(void *arg, const struct op_slice *slice);

/*
 * Visits the slices of the profile in @folder (SESSION_DIR/samples/NAME) that are in @range, oldest
 * first, and unpacks no others. Damage, and segments that were dropped to bound the profile, are
 * warnings. A missing folder is OP_ERR_NOT_FOUND.
 */
op_must_check struct op_error *op_profile_read(const char *folder, struct op_time_range range,
					       const struct op_notifier *notifier,
					       op_slice_visitor *visit, void *arg);

/* Widens @span to take in all slices of the profile in @folder that can be read. Unpacks none. */
void op_profile_span(const char *folder, struct op_time_range *span);
