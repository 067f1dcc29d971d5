// SPDX-License-Identifier: GPL-3.0-or-later
/* The perf source: this kernel and its processes, through perf_event_open(). */
#pragma once

#include "daemon/source/source.h"
#include "daemon/source/target.h"
#include "libop/settings/settings.h"
#include "libutil/notifier.h"

struct op_perf_request {
	const struct op_settings *settings; /* for call graphs and buffer sizes */
	struct op_target target;
	/* With no events it takes no samples, and reports who runs on each CPU instead. */
	const struct op_event_spec *events;
	size_t nr_events;
	double mhz; /* of the CPU, for the rate of cycles */
};

/* Borrows only @notifier. It raises the soft limit on open files to the hard one. */
op_must_check struct op_error *op_perf_open(const struct op_perf_request *request,
					    const struct op_notifier *notifier,
					    struct op_source **ret);
