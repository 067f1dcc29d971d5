// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The events and rings of one CPU. Side-band records have a ring of their own: a flood of samples
 * then costs no map, and it is known which of the two a loss was of.
 */
#pragma once

#include "daemon/source/perf/ids.h"
#include "daemon/source/perf/merge.h"
#include "daemon/source/perf/sizes.h"

struct op_perf_cpu {
	int id;
	/* Each is without a ring until something is attached to it. */
	struct op_perf_stream side_band, samples, switches, stacks;
	int witness; /* one of the side band's writers, or -1 */
};

/* NULL when out of memory. It borrows @plan. */
struct op_perf_cpu *op_perf_cpu_new(int id, const struct op_perf_plan *plan);
void op_perf_cpu_free(struct op_perf_cpu *cpu);
OP_DEFINE_CLEANUP(struct op_perf_cpu, op_perf_cpu_free)

/*
 * Opens the events of @plan for @thread, or for all tasks if its ids are -1, and adds their ids
 * to its format. The error has the errnum ESRCH if the thread is gone, ENODEV if the CPU is, and
 * ENOMEM if smaller rings might do.
 */
op_must_check struct op_error *op_perf_cpu_attach(struct op_perf_cpu *cpu,
						  struct op_perf_plan *plan,
						  const struct op_perf_sizes *sizes,
						  struct op_thread_id thread);

/* Both return false with errno set on failure. */
op_must_check bool op_perf_cpu_enable(const struct op_perf_cpu *cpu);
op_must_check bool op_perf_cpu_disable(const struct op_perf_cpu *cpu);

/* Has the witness, if there is one, tell who is running. */
void op_perf_cpu_ask_witness(const struct op_perf_cpu *cpu);

/*
 * For enabled events on all tasks: whether they still run. The kernel drops them for good, and
 * without a word, when their CPU goes offline or the machine is suspended.
 */
bool op_perf_cpu_is_alive(const struct op_perf_cpu *cpu);
