// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns a follower's sums into raw samples, for the domains that are followed. */
#pragma once

#include "daemon/inspect/linux_guest/guests.h"
#include "daemon/source/xentrace/follower.h"
#include "daemon/vmm/xen/trace.h"

struct op_traced_domain {
	uint32_t id;
	bool is_under_shim;
	bool is_capped_by_pausing;
	uint64_t parked_ns; /* the time of the last batch in which it was parked */
};

/* It borrows what it points to. */
struct op_trace_sampler {
	const struct op_guest_tracker *tracker;
	const struct op_linux_guests *linux_guests;
	const struct op_event *exits, *waits;	 /* NULL if it is not wanted */
	OP_VEC(struct op_traced_domain) domains; /* by id */
	uint64_t generation;			 /* of the tracker, when they were listed */
};

/* Lists the host and the tracker's guests anew. False when out of memory. */
op_must_check bool op_trace_sampler_update(struct op_trace_sampler *sampler,
					   struct op_xen_trace *trace);
/* NULL if it is not followed. */
struct op_traced_domain *op_trace_sampler_find(const struct op_trace_sampler *sampler, uint32_t id);

/* All that @follower has added up ended between @since_ns and @now_ns. */
op_must_check struct op_error *op_trace_sampler_put(struct op_trace_sampler *sampler,
						    const struct op_follower *follower,
						    uint64_t since_ns, uint64_t now_ns,
						    const struct op_sink *sink);
