// SPDX-License-Identifier: GPL-3.0-or-later
/* What the perf source is asked to record. */
#pragma once

#include "daemon/source/target.h"
#include "libop/settings/settings.h"

struct op_perf_request {
	const struct op_settings *settings; /* for call graphs, waits and buffer sizes */
	struct op_target target;
	/* With no events it takes no samples, and reports who runs on each CPU instead. */
	const struct op_event_spec *events;
	size_t nr_events;
	double mhz; /* of the CPU, for the rate of cycles */
};
