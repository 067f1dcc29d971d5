// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The events and rings of one CPU. Side-band records have a ring of their own: a flood of samples
 * then costs no map, and it is known which of the two a loss was of.
 */
#pragma once

#include "daemon/source/perf/ids.h"
#include "daemon/source/perf/merge.h"
#include "daemon/source/perf/sizes.h"
#include "daemon/source/perf/worth.h"

/* One of the writers of the ring of samples. */
struct op_perf_sampler {
	int fd;
	uint32_t event; /* its position in the plan */
	bool needs_counter;
	bool is_wide; /* it samples the whole CPU, though the target is some tasks */
};

struct op_perf_cpu {
	int id;
	/* Each is without a ring until something is attached to it. */
	struct op_perf_stream side_band, samples, switches, stacks;
	int witness; /* one of the side band's writers, or -1 */

	OP_VEC(struct op_perf_sampler) samplers;
	bool has_wide; /* it has a whole set of wide samplers */
	bool is_wide;  /* and those are in use, in place of the others */
	struct op_perf_turns turns[OP_MAX_EVENTS];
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
op_must_check bool op_perf_cpu_enable(struct op_perf_cpu *cpu);
op_must_check bool op_perf_cpu_disable(const struct op_perf_cpu *cpu);

/* For an enabled CPU: changes over to its wide samplers, or back. A failure changes nothing. */
void op_perf_cpu_set_wide(struct op_perf_cpu *cpu, struct op_perf_plan *plan,
			  const struct op_perf_sizes *sizes, bool wide);

/* For how long the target has been on this CPU while the events were enabled. */
uint64_t op_perf_cpu_time(const struct op_perf_cpu *cpu);

/* Updates the turns, and adds to @missed_ns for how long each event has lacked a counter since. */
void op_perf_cpu_update_turns(struct op_perf_cpu *cpu, uint64_t missed_ns[OP_MAX_EVENTS]);

/* Has the witness, if there is one, tell who is running. */
void op_perf_cpu_ask_witness(const struct op_perf_cpu *cpu);

/*
 * For enabled events on all tasks: whether they still run. The kernel drops them for good, and
 * without a word, when their CPU goes offline or the machine is suspended.
 */
bool op_perf_cpu_is_alive(const struct op_perf_cpu *cpu);
