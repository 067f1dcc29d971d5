// SPDX-License-Identifier: GPL-3.0-or-later
/* Which event goes into which of Xen's counters. */
#pragma once

#include "daemon/source/xenoprof/hypercall.h"

/* Xen never throttles its NMIs, so a small count can stall the host. */
#define OP_SAFE_COUNT 100000

struct op_program {
	struct op_event events[OP_XENOPROF_MAX_COUNTERS];
	struct op_counter_code codes[OP_XENOPROF_MAX_COUNTERS];
	size_t nr_events;
	uint32_t event_of[OP_XENOPROF_MAX_COUNTERS]; /* by counter; OP_NONE if it is unused */
	unsigned nr_counters;
	unsigned callgraph;
};

struct op_program_request {
	const struct op_event_spec *specs;
	size_t nr_specs;
	unsigned callgraph;
	bool unsafe_counts;
};

/* The same request on the same CPU always gives the same program, in a guest as in dom0. */
op_must_check struct op_error *op_program_make(const struct op_program_request *request,
					       const struct op_xenoprof_cpu *cpu,
					       const struct op_notifier *notifier,
					       struct op_program *ret);

/* How often to empty a ring of @capacity entries, on a CPU of @mhz. */
uint64_t op_program_drain_interval(const struct op_program *program, uint32_t capacity, double mhz);
