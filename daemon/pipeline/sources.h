// SPDX-License-Identifier: GPL-3.0-or-later
/* Starts and stops the sources and describers of one recording, and serves each in time. */
#pragma once

#include "daemon/pipeline/plan.h"

struct op_sources {
	struct op_plan plan;
	bool running;
	size_t nr_started, nr_describers_started; /* the first so many of the plan's */

	int poll; /* readable when op_sources_step() has work */
	int timer;
	uint64_t alarm_ns; /* what the timer is set to; 0 if it is off */
	uint64_t due_ns[OP_MAX_SOURCES];
	uint64_t describers_due_ns;
};

/* Takes what is in @plan, even if it fails, and leaves it empty. */
op_must_check struct op_error *op_sources_open(struct op_plan *plan, struct op_sources **ret);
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

/* Appends the lines that they have for `opcontrol --status`. */
void op_sources_status(const struct op_sources *sources, struct op_buffer *out);
