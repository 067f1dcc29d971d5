// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Turns the kernel's samples into samples of the event's own count. One of the kernel's is worth
 * less if its period is shorter, and more if the event had to take turns at a counter.
 */
#pragma once

#include <stdint.h>

/* Of one event. A zeroed one is ready. */
struct op_perf_rounding {
	double owed; /* the worth so far, less the samples given for it */
};

/* @worth rounded up or down by chance, so that the total stays within a few of the true one. */
uint32_t op_perf_round(struct op_perf_rounding *rounding, double worth, uint64_t *random);

struct op_perf_counter_times {
	uint64_t wanted_ns;  /* for how long the event should have counted */
	uint64_t running_ns; /* and for how long it had a counter */
};

/* Of one event on one CPU. */
struct op_perf_turns {
	double missed_share; /* time without a counter for each unit with one, of late */

	/* The most that it has been behind. Its times are read apart, so one may show less. */
	int64_t lag_ns;
	uint64_t running_ns;
	uint64_t unscaled_ns; /* time without a counter that no turn has followed yet */
};

/* For a first reading. */
static inline struct op_perf_turns op_perf_turns_from(struct op_perf_counter_times now)
{
	return (struct op_perf_turns){ .lag_ns = (int64_t)(now.wanted_ns - now.running_ns),
				       .running_ns = now.running_ns };
}

/* Takes a new reading. Returns for how long the event has lacked a counter since the last. */
uint64_t op_perf_turns_update(struct op_perf_turns *turns, struct op_perf_counter_times now);
