// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The latest samples, on their way into the slice. Between two drains the profiled work pushes the
 * slice out of the CPU's caches. So samples wait here until there are thousands, and then go in
 * groups, each of which waits for memory just once at each step.
 */
#pragma once

#include "daemon/attribute/stack_builder.h"

/* When a sample was taken, and how much it stands for. */
struct op_occurrence {
	uint64_t time_ns; /* since the epoch */
	uint64_t count, weight;
	uint64_t length_ns; /* of the time before then over which it is spread, or 0 */
};

struct op_inflight;

/* NULL when out of memory. */
struct op_inflight *op_inflight_new(void);
void op_inflight_free(struct op_inflight *inflight);

/* Where to build the stack of the next sample. Its symbol tables must last until it has landed. */
struct op_stack_builder *op_inflight_builder(struct op_inflight *inflight);

/* Adds the sample with that stack and the rest of @key. False when out of memory. */
op_must_check bool op_inflight_add(struct op_inflight *inflight, const struct op_output *output,
				   const struct op_sample_key *key,
				   struct op_occurrence occurrence);

/* Brings all of them into the slice now. False when out of memory. */
op_must_check bool op_inflight_land(struct op_inflight *inflight, const struct op_output *output);

/* For when their slice is thrown away. */
void op_inflight_forget(struct op_inflight *inflight);
