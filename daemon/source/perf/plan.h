// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds out what this kernel, this CPU and our privileges allow, and settles what to open. */
#pragma once

#include "daemon/source/perf/decode.h"
#include "daemon/source/perf/periods.h"
#include "daemon/source/perf/request.h"
#include "libop/events/hybrid.h"
#include "libutil/notifier.h"

/* One of the two events of --wait, each of which has a ring of its own. */
struct op_perf_wait_event {
	struct perf_event_attr attr;
	struct op_perf_format format;
};

struct op_perf_plan {
	struct op_target target;
	struct op_event events[OP_MAX_EVENTS + 1]; /* WAIT follows the sampled ones */
	struct perf_event_attr samplers[OP_MAX_EVENTS];
	struct op_core_codes codes[OP_MAX_EVENTS]; /* a sampler gets the one that its CPU takes */
	struct op_perf_periods periods[OP_MAX_EVENTS]; /* a sampler is opened once with each */
	size_t nr_events;
	struct perf_event_attr tracker; /* writes the side-band records */
	struct perf_event_attr witness; /* without events: samples once, to tell who is running */
	struct op_perf_format format;	/* points at @events, so a plan must not move */
	uint32_t stack_size; /* how much of a user stack each sample carries; 0 for none */
	bool kernel_denied;

	bool has_waits;
	struct op_perf_wait_event switches, stacks; /* the second only with a @stack_size */
};

static inline bool op_perf_needs_counter(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE;
}

/* Leaves nothing open. Each fallback is a notice. */
op_must_check struct op_error *op_perf_plan(const struct op_perf_request *request,
					    const struct op_notifier *notifier,
					    struct op_perf_plan *ret);

/* Explains why perf_event_open() gave @errnum for the process @pid of a target, whatever the event.
 */
op_error_maker struct op_error *op_perf_refusal(int errnum, enum op_target_kind kind, pid_t pid);
