// SPDX-License-Identifier: GPL-3.0-or-later
/* Perf events that count without sampling: one for each event in each place. */
#pragma once

#include <sys/types.h>

#include "libop/events/encode.h"
#include "libop/events/hybrid.h"
#include "libutil/vec.h"

/* A CPU, with @task -1, or a task, with @cpu -1. */
struct op_place {
	pid_t task;
	int cpu;
	bool optional; /* we found it ourselves, and it may be offline or gone */
};

typedef OP_VEC(struct op_place) op_places;

/* As the kernel reads it out. */
struct op_reading {
	uint64_t count, enabled_ns, running_ns;
};

struct op_meter {
	size_t event;
	struct op_place place;
	int fds[OP_MAX_CORE_KINDS]; /* a task has one for each kind of core */
	size_t nr_fds;
	int clock; /* tells for how long they should have counted; -1 if they can tell themselves */
	/* Its task may have been on cores that lack the event, so lost time is no reason to scale.
	 */
	bool is_partial;
	struct op_reading total, recent; /* at the last read, and since the read before it */
};

static inline bool op_meter_has_shared(const struct op_meter *meter)
{
	return !meter->is_partial && meter->recent.running_ns < meter->recent.enabled_ns;
}

/* Zeroed, it is empty. */
struct op_meters {
	struct op_event events[OP_MAX_EVENTS];
	struct perf_event_attr attrs[OP_MAX_EVENTS];
	struct op_core_codes codes[OP_MAX_EVENTS];
	bool has_told_of_sharing[OP_MAX_EVENTS];
	size_t nr_events;
	OP_VEC(struct op_meter) all; /* by event, then by place */
};

/* Without hardware counters, cycles become the timer and other hardware events are refused. */
op_must_check struct op_error *op_meters_add_event(struct op_meters *meters,
						   struct op_event_spec spec,
						   const struct op_notifier *notifier);

enum op_meter_flag {
	OP_COUNT_CHILDREN = 1,
	OP_COUNT_FROM_EXEC = 2,
};

op_must_check struct op_error *op_meters_open(struct op_meters *meters, const op_places *places,
					      unsigned flags, const struct op_notifier *notifier);
/* Warns, once for each event, if it has had to share a counter. */
op_must_check struct op_error *op_meters_read(struct op_meters *meters,
					      const struct op_notifier *notifier);
void op_meters_close(struct op_meters *meters);
