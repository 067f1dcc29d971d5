// SPDX-License-Identifier: GPL-3.0-or-later
/* The file /tmp/perf-PID.map, in which a process names the code that it generates. */
#pragma once

#include "daemon/inspect/capture/jit_names.h"
#include "libutil/timed_call.h"

/* Only this much of a map is read, from its end. */
#define OP_MAX_JIT_MAP_SIZE (UINT64_C(64) << 20)

struct op_jit_process {
	uint32_t pid;
	uint32_t inner_pid; /* in its own namespace */
	uint32_t tid;	    /* a live thread, or 0 */
	uint32_t users[2];  /* the map must belong to one of them */
	uint64_t
		forked_ns; /* CLOCK_MONOTONIC; an older map is an earlier process's. 0 if unknown */
};

struct op_jit {
	struct op_jit_process process;
	int folder, map; /* handles on its /tmp and on the map, or -1 */
};

static inline struct op_jit op_jit_of(struct op_jit_process process)
{
	return (struct op_jit){ process, -1, -1 };
}

/* Takes hold of the map and its folder, which can then be read after the process and its root. */
void op_jit_hold(struct op_jit *jit, struct op_backoff *backoff);
void op_jit_close(struct op_jit *jit);

/* Fills in @names, as far as the map can be read. A file system that stalls leaves it empty. */
void op_jit_read(const struct op_jit *jit, struct op_backoff *backoff, struct op_jit_names *names);
