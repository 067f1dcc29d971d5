// SPDX-License-Identifier: GPL-3.0-or-later
/* The events of a plan on every CPU, kept up as CPUs come and go. */
#pragma once

#include "daemon/source/perf/cpu.h"
#include "daemon/source/perf/rescuer.h"

/* Set the first four and zero the rest. */
struct op_perf_cpus {
	struct op_perf_plan *plan;
	/* Each ring is added to one of these epoll sets. */
	int samples_poll, side_band_poll;
	struct op_perf_rescuer *rescuer; /* borrowed; each ring is added to it too */

	struct op_perf_sizes sizes;
	op_thread_ids threads; /* those that the events were opened for */
	struct op_map by_id;   /* of struct op_perf_cpu */
	struct op_perf_merger merger;
};

/* Opens the events, disabled. If locked memory is short, the rings get smaller. */
op_must_check struct op_error *op_perf_cpus_open(struct op_perf_cpus *cpus,
						 const struct op_perf_request *request,
						 const struct op_notifier *notifier);
void op_perf_cpus_close(struct op_perf_cpus *cpus);

op_must_check struct op_error *op_perf_cpus_enable(const struct op_perf_cpus *cpus, bool on);

/*
 * For enabled events on some tasks: samples whole CPUs in their place, or stops doing so. Returns
 * whether any CPU is now sampled whole.
 */
bool op_perf_cpus_set_wide(struct op_perf_cpus *cpus, bool wide);

/* For how long the target has been on a CPU while the events were enabled. */
uint64_t op_perf_cpus_time(const struct op_perf_cpus *cpus);

/*
 * For enabled events on the whole system, just after a drain: closes CPUs that have gone and opens
 * those that have come. A failure is a warning. Returns whether any has come.
 */
bool op_perf_cpus_follow(struct op_perf_cpus *cpus, const struct op_notifier *notifier);
