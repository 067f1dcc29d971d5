// SPDX-License-Identifier: GPL-3.0-or-later
/* The records of a jit-PID.dump, in which a runtime says when it made or moved each function. */
#pragma once

#include "daemon/inspect/jit/history.h"

/* No more than this is needed of any record. The machine code that follows is skipped. */
#define OP_JITDUMP_HEAD_SIZE (OP_MAX_JIT_NAME + 64)

/* What dates the records. Times are CLOCK_MONOTONIC. */
struct op_jitdump_clock {
	uint64_t born_ns;	    /* no record of this process is older */
	uint64_t realtime_ns;	    /* CLOCK_REALTIME at the time 0 */
	struct op_jit_when written; /* all that is known of a record that no clock of ours dates */
};

/* A zeroed one stands at the start of the file. */
struct op_jitdump {
	uint64_t offset; /* of the next record. It may lie beyond what has been written */
	uint32_t pid;
	bool has_cpu_times;
	uint64_t dated_ns;  /* the latest time that a record gave */
	const char *damage; /* NULL, or why nothing from @offset on can be read */

	/*
	 * A fork copies a writer's buffer. If both copies are written out, the file repeats itself
	 * from the middle of a record on. The bytes up to the next load are then skipped.
	 */
	bool is_adrift; /* that load has not been found yet */
	bool has_skipped;
	uint64_t repeated_ns; /* records up to this time have been read before */
};

/*
 * Takes the records that begin in @bytes, which are the file's from @dump->offset on, up to one
 * whose head is not all there. False when out of memory.
 */
op_must_check bool op_jitdump_parse(struct op_jitdump *dump, struct op_span bytes,
				    const struct op_jitdump_clock *clock,
				    struct op_jit_history *history);
