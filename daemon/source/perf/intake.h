// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Stands between the rings and the sink. It drops the samples of strangers when whole CPUs are
 * sampled for a command, and gives each other sample the count that it is worth.
 */
#pragma once

#include "daemon/source/perf/cpus.h"
#include "daemon/source/perf/family.h"

struct op_perf_intake {
	struct op_perf_cpus *cpus;
	const struct op_sink *sink; /* during a drain */
	struct op_perf_family family;
	bool is_wide;		/* whole CPUs are sampled for the family */
	uint64_t wide_until_ns; /* a later sample is the family's, even if its fork was lost */
	bool is_refused;
	bool was_running;	      /* at the last drain, or has started since */
	uint64_t ended, ended_unseen; /* for the caller to take: see op_account_part */

	struct op_perf_rounding roundings[OP_MAX_EVENTS];
	uint64_t random, thinned;
	uint64_t eager_until_ns, next_turns_ns; /* for readings of the counters' times */
};

/* Borrows @cpus, which are open. */
op_must_check struct op_error *op_perf_intake_open(struct op_perf_intake *intake,
						   struct op_perf_cpus *cpus, uint64_t seed);
void op_perf_intake_close(struct op_perf_intake *intake);

/* Just after the events are enabled. */
void op_perf_intake_start(struct op_perf_intake *intake);

/* In place of op_perf_merger_drain(). */
op_must_check struct op_error *op_perf_intake_drain(struct op_perf_intake *intake,
						    const struct op_sink *sink, bool is_running);
