// SPDX-License-Identifier: GPL-3.0-or-later
/* Samples that are kept as they came, until a fact that they need has arrived. */
#pragma once

#include "daemon/source/record.h"

struct op_waiting_sample {
	struct op_raw_sample raw;
	uint64_t time_ns;
};

/* A zeroed one is empty. */
struct op_backlog {
	OP_VEC(struct op_waiting_sample) samples;
	struct op_arena borrowed; /* copies of what they pointed to */
	size_t size;		  /* in bytes */
};

/* Copies @sample, without its user state or registers. False if it cannot: the backlog is bounded.
 */
bool op_backlog_add(struct op_backlog *backlog, const struct op_raw_sample *sample,
		    uint64_t time_ns);
void op_backlog_free(struct op_backlog *backlog);
