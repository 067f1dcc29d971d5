// SPDX-License-Identifier: GPL-3.0-or-later
/* The sources of one recording: which they are, and when each is drained. */
#pragma once

#include "daemon/pipeline/xen.h"
#include "daemon/source/target.h"

#define OP_MAX_SOURCES (1 + OP_MAX_XEN_SOURCES)

struct op_sources {
	struct op_source *list[OP_MAX_SOURCES]; /* perf first */
	size_t count;
	char summary[640]; /* which sources sample, and why */
	bool running;

	int poll; /* readable when op_sources_step() has work */
	int timer;
	uint64_t alarm_ns; /* what the timer is set to; 0 if it is off */
	uint64_t due_ns[OP_MAX_SOURCES];
};

/* Chooses and opens them, stopped. Borrows @settings and @notifier. */
op_must_check struct op_error *op_sources_open(const struct op_settings *settings,
					       struct op_target target, double mhz,
					       const struct op_notifier *notifier,
					       struct op_sources **ret);
void op_sources_close(struct op_sources *sources);
OP_DEFINE_CLEANUP(struct op_sources, op_sources_close)

/* Starts all or none. */
op_must_check struct op_error *op_sources_start(struct op_sources *sources);
/* Stops all that it can, and returns the first failure. */
op_must_check struct op_error *op_sources_stop(struct op_sources *sources);

/* Drains those that are due at @now_ns. @poll becomes readable again by @wake_ns at the latest. */
op_must_check struct op_error *op_sources_step(struct op_sources *sources,
					       const struct op_sink *sink, uint64_t now_ns,
					       uint64_t wake_ns);

/* Drains all of them of all that has happened. */
op_must_check struct op_error *op_sources_flush(struct op_sources *sources,
						const struct op_sink *sink);
