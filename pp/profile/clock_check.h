// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Holds perf's samples of CPU time against the kernel's own account of what was profiled, and says
 * so if they explain too little of it or too much. Xen's accounts are unsampled.h's.
 */
#pragma once

#include "libop/store/slice.h"
#include "libutil/notifier.h"

/* Of the slices that were recorded with one event, before any selection. Times are nanoseconds. */
struct op_clock_check {
	struct op_event event;
	double period;
	double cpu, account[OP_NR_ACCOUNT_PARTS];
	double sampled; /* with what --image left out */
	double lost;
	uint32_t cpus;
	bool was_throttled;
};

typedef OP_VEC(struct op_clock_check) op_clock_checks;

/* Takes each event of @slice that measures CPU time and whose place in @is_selected is set. */
op_must_check struct op_error *
op_clock_checks_add(op_clock_checks *checks, const struct op_slice *slice, const bool *is_selected);

void op_clock_checks_say(const op_clock_checks *checks, const struct op_notifier *notifier);
