// SPDX-License-Identifier: GPL-3.0-or-later
/* Turns the bytes of one perf record into a raw record. It keeps no state and calls no kernel. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/source/record.h"
#include "daemon/source/waits/waits.h"
#include "libutil/map.h"

/* Every sample begins with these, and every side-band record ends with the last two. */
#define OP_PERF_SAMPLE_BASE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* What the events were asked to write. */
struct op_perf_format {
	/* Of PERF_SAMPLE_ID, _CALLCHAIN, _REGS_USER, _STACK_USER and _CGROUP. */
	uint64_t sample_type;
	uint64_t regs_mask;
	uint32_t max_stack;	/* a call chain of this many addresses was cut */
	bool unwinds_by_tables; /* so a cut in the user chain need not be one in the stack */
	/* The only event; or, with PERF_SAMPLE_ID, the struct op_event of each id. */
	const struct op_event *event;
	struct op_map events_by_id;
};

enum op_perf_wait_ring {
	OP_RING_NOT_OF_WAITS,
	OP_RING_OF_SWITCHES, /* with a sample of where each thread stops */
	OP_RING_OF_STACKS,   /* their copies. It is meant to overflow, which bounds their cost */
};

/* Where a record comes from. */
struct op_perf_origin {
	const struct op_perf_format *format;
	uint32_t cpu;
	/* The ring of maps, tasks and switches. A sample there only tells who is running. */
	bool side_band;
	enum op_perf_wait_ring waits; /* such a ring is read as a side band is */
};

enum op_perf_meaning {
	OP_PERF_RECORD,
	OP_PERF_TURN,
	OP_PERF_LOSS,
	OP_PERF_IRRELEVANT,
	OP_PERF_MALFORMED,
};

/* It points into itself and into the bytes, so neither may move while it is in use. */
struct op_perf_decoded {
	struct op_record record; /* for OP_PERF_RECORD */
	struct op_turn turn;	 /* for OP_PERF_TURN */
	uint64_t lost;		 /* for OP_PERF_LOSS: how many records the ring had no room for */

	uint64_t ip;
	struct op_user_state user_state;
};

/* @bytes is a whole record with its header, aligned to 8 bytes. */
enum op_perf_meaning op_perf_decode(const struct op_perf_origin *origin, const void *bytes,
				    size_t size, struct op_perf_decoded *ret);

/* Where a record of @type and @size has its time; 0 if it has none. */
static inline size_t op_perf_time_offset(bool side_band, uint32_t type, size_t size)
{
	const size_t header = sizeof(struct perf_event_header), word = sizeof(uint64_t);

	if (type == PERF_RECORD_SAMPLE)
		return size >= header + 3 * word ? header + 2 * word : 0;
	return side_band && size >= header + 2 * word ? size - word : 0;
}
