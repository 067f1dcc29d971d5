// SPDX-License-Identifier: GPL-3.0-or-later
/* Empties Xen's trace buffers, one for each physical CPU, into a follower. */
#pragma once

#include "daemon/source/xentrace/follower.h"
#include "daemon/vmm/xen/trace_buffer.h"
#include "libutil/heap.h"

struct op_trace_reader;

/* Sums that the caller takes. */
struct op_trace_counts {
	uint64_t records;
	uint64_t lost;	    /* at least so many records found no room */
	uint64_t malformed; /* times that the rest of a buffer made no sense */
};

struct op_trace_rings {
	struct op_trace_counts counts;

	bool is_amd;
	struct op_trace_reader *readers;
	size_t nr_readers;
	op_heap heap; /* of those that have a record to give */
};

/* Borrows the memory of the @count @buffers. False when out of memory, as below. */
op_must_check bool op_trace_rings_init(struct op_trace_rings *rings,
				       const struct op_trace_buffer *buffers, size_t count,
				       bool is_amd);
void op_trace_rings_free(struct op_trace_rings *rings);

/* Hands over at least all that Xen has written before the call. */
op_must_check bool op_trace_rings_drain(struct op_trace_rings *rings, struct op_follower *follower);

/* Drops what an earlier reader has left. Tracing must be off. */
void op_trace_rings_discard(struct op_trace_rings *rings);
