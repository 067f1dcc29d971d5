// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Chooses the periods that the kernel is given in place of an event's count. With the count itself,
 * work that repeats at a related period would be seen at the same point every time.
 */
#pragma once

#include <stddef.h>

#include "libop/events/event.h"

#define OP_MAX_PERIODS 2

/*
 * A timer gets two periods whose rates add up to that of its count, so each sample is worth the
 * count. Any other event gets one, which is no longer than the count, and its samples are thinned.
 */
struct op_perf_periods {
	uint64_t of[OP_MAX_PERIODS];
	size_t count;
};

/* @is_costly says that a sample copies a whole stack, so few should be taken only to be dropped. */
struct op_perf_periods op_perf_choose_periods(const struct op_event *event, bool is_costly,
					      uint64_t *random);

/* How many samples of @event one of the kernel's stands for; at most 1. */
static inline double op_perf_periods_worth(const struct op_perf_periods *periods,
					   const struct op_event *event)
{
	return periods->count > 1 ? 1 : (double)periods->of[0] / (double)event->count;
}
