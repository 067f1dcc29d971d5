// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds out what this kernel, this CPU and our privileges allow, and settles what to open. */
#pragma once

#include "daemon/source/perf/decode.h"
#include "daemon/source/perf/request.h"
#include "libutil/notifier.h"

/* How much of a user stack each sample carries for --unwind=dwarf. */
#define OP_PERF_STACK_COPY 16384

struct op_perf_plan {
	struct op_target target;
	struct op_event events[OP_MAX_EVENTS];
	struct perf_event_attr samplers[OP_MAX_EVENTS];
	size_t nr_events;
	struct perf_event_attr tracker; /* writes the side-band records */
	struct perf_event_attr witness; /* without events: samples once, to tell who is running */
	struct op_perf_format format;	/* points at @events, so a plan must not move */
	bool kernel_denied;
};

/* Leaves nothing open. Each fallback is a notice. */
op_must_check struct op_error *op_perf_plan(const struct op_perf_request *request,
					    const struct op_notifier *notifier,
					    struct op_perf_plan *ret);

/* Explains why perf_event_open() gave @errnum for @target, whatever the event. */
op_error_maker struct op_error *op_perf_refusal(int errnum, struct op_target target);
