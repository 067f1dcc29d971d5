// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/worth.h"

#include <math.h>
#include <stdbool.h>

#include "libutil/cleanup.h"
#include "libutil/random.h"

/*
 * What is owed is paid back over about this many samples. Paying at once would drop samples at a
 * steady beat, and work could be in step with that.
 */
#define PAYBACK 32
/* Less time than this without a counter may be the drift between two clocks. */
#define LEAST_MISSED_SHARE 0.01
#define MOST_MISSED_SHARE 1000.0

uint32_t op_perf_round(struct op_perf_rounding *rounding, double worth, uint64_t *random)
{
	double whole = floor(worth), rest = worth - whole;
	bool is_up = rest > 0 && op_random_fraction(random) < rest + rounding->owed / PAYBACK;

	rounding->owed += rest - is_up;
	return (uint32_t)whole + is_up;
}

uint64_t op_perf_turns_update(struct op_perf_turns *turns, struct op_perf_counter_times now)
{
	int64_t lag_ns = OP_MAX((int64_t)(now.wanted_ns - now.running_ns), turns->lag_ns);
	uint64_t missed_ns = lag_ns - turns->lag_ns;
	uint64_t ran_ns = now.running_ns - OP_MIN(now.running_ns, turns->running_ns);

	turns->lag_ns = lag_ns;
	turns->running_ns += ran_ns;
	if ((double)missed_ns < LEAST_MISSED_SHARE * (double)ran_ns)
		missed_ns = 0;
	turns->unscaled_ns += missed_ns;
	if (ran_ns) {
		turns->missed_share =
			OP_MIN((double)turns->unscaled_ns / (double)ran_ns, MOST_MISSED_SHARE);
		turns->unscaled_ns = 0;
	}
	return missed_ns;
}
