// SPDX-License-Identifier: GPL-3.0-or-later
/* Bounds work that others can cause: it may come in a burst, but not for long above a rate. */
#pragma once

#include <stdbool.h>

#include "libutil/clock.h"

/* A zeroed one has all of its burst left. */
struct op_allowance {
	uint64_t repaid_ns; /* when the work so far will have been earned */
};

/* Whether the work so far is less than @burst_ns ahead of what has been earned. */
static inline bool op_allowance_is_within(const struct op_allowance *allowance, uint64_t burst_ns)
{
	return allowance->repaid_ns < op_clock_ns(CLOCK_MONOTONIC) + burst_ns;
}

/* For work that it takes @cost_ns to earn. */
static inline void op_allowance_spend(struct op_allowance *allowance, uint64_t cost_ns)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	allowance->repaid_ns = (allowance->repaid_ns > now ? allowance->repaid_ns : now) + cost_ns;
}
