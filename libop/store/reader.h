// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads a profile, ours or an old OProfile sample tree. It needs no lock, and never writes. */
#pragma once

#include "libop/store/codec.h"
#include "libop/store/cut.h"
#include "libutil/notifier.h"

/* What was read for one range. It starts zeroed, and adds up over several profiles. */
struct op_range_read {
	struct op_time_range span; /* of the slices, or their parts; zeros if there were none */
	bool differs;		   /* a slice of format 1 lies across an end of the range */
};

struct op_query {
	struct op_time_ranges ranges;
	enum op_slice_detail detail; /* the least that the visitor needs */
	struct op_range_read *read;  /* NULL, or one for each range */
};

/* @slice is borrowed for the call. An error ends the reading. */
typedef struct op_error *op_slice_visitor(void *arg, const struct op_slice *slice);

/*
 * Visits what the profile in @folder (SESSION_DIR/samples/NAME) has in the query's ranges: each
 * slice once, oldest first. It unpacks no others. A slice that lies partly in them is cut. One of
 * format 1 cannot be, and is taken whole if a range holds its midpoint or lies within it.
 *
 * Damage, and segments that were dropped to bound the profile, are warnings. A missing folder is
 * OP_ERR_NOT_FOUND.
 */
op_must_check struct op_error *op_profile_query(const char *folder, const struct op_query *query,
						const struct op_notifier *notifier,
						op_slice_visitor *visit, void *arg);

/* Widens @span to take in all slices of the profile in @folder that can be read. Unpacks none. */
void op_profile_span(const char *folder, struct op_time_range *span);
