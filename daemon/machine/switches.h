// SPDX-License-Identifier: GPL-3.0-or-later
/* Which tasks ran on each CPU lately, for samples that come without a task. */
#pragma once

#include "daemon/machine/tasks.h"

/* A task that a sample may belong to. */
struct op_runner {
	struct op_process *process; /* NULL for the idle task */
	uint32_t tid;		    /* OP_NONE if more than one of its threads ran */
	bool may_be_another; /* process that runs the same program, such as one forked from it */
};

typedef OP_VEC(struct op_runner) op_runners;

/* A zeroed history is empty. */
struct op_switches {
	struct op_map by_cpu;
};

void op_switches_free(struct op_switches *switches);

/* @runner has @cpu from @time_ns on. Both give false when out of memory. */
op_must_check bool op_switches_add(struct op_switches *switches, uint32_t cpu, uint64_t time_ns,
				   struct op_runner runner);

/*
 * Replaces @ret by the processes that had @cpu in the window, each once. They are borrowed until
 * the next call. A later call must not ask for an earlier time.
 */
op_must_check bool op_switches_runners(struct op_switches *switches, uint32_t cpu,
				       uint64_t since_ns, uint64_t until_ns, op_runners *ret);
