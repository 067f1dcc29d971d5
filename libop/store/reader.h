// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads a profile, ours or an old OProfile sample tree. It needs no lock, and never writes. */
#pragma once

#include "libop/store/codec.h"
#include "libop/store/cut.h"
#include "libutil/notifier.h"

/* What was read for one range. It starts zeroed, and adds up over several profiles. */
struct op_range_read {
	struct op_time_range span; /* of the slices, or their parts; zeros if there were none */
	bool differs;		   /* a slice that cannot be cut lies across an end of the range */
	uint32_t merged_s;	   /* the length of the longest; 0 if they are all of format 1 */
};

struct op_query {
	struct op_time_ranges ranges;
	enum op_slice_detail detail; /* the least that the visitor needs */
	struct op_range_read *read;  /* NULL, or one for each range */
	/*
	 * A merged slice is read in place of finer ones only if the profile's time in the ranges is
	 * at least this many of its periods. With 0 the finest that there are are read.
	 */
	uint32_t least_periods;
	/* A merged slice goes to the range in which it begins, so that none is read twice. */
	bool by_beginning;
};

/* @slice is borrowed for the call. An error ends the reading. */
typedef struct op_error *op_slice_visitor(void *arg, const struct op_slice *slice);

/*
 * Visits what the profile in @folder (SESSION_DIR/samples/NAME) has in the query's ranges: each
 * slice once, oldest first. It unpacks no others. A slice that lies partly in them is cut. One that
 * is merged or of format 1 cannot be. Unless finer ones are left to read in its place, it is taken
 * whole if a range holds its midpoint or lies within it.
 *
 * Damage, and segments that were dropped to bound the profile, are warnings. A missing folder is
 * OP_ERR_NOT_FOUND.
 */
op_must_check struct op_error *op_profile_query(const char *folder, const struct op_query *query,
						const struct op_notifier *notifier,
						op_slice_visitor *visit, void *arg);

/* Widens @span to take in all slices of the profile in @folder that can be read. Unpacks none. */
void op_profile_span(const char *folder, struct op_time_range *span);

/*
 * For a caller that comes back to the profile in @folder. Until the descriptor is closed, merging
 * removes nothing from it, unless room is short. -1 if there is no such folder.
 */
int op_profile_pin(const char *folder);
