// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Whose is an address from Xen's trace, which comes late and without registers?
 *
 * A thread that has not left its vCPU since before that time is the one. Else the suspects are the
 * processes that were seen running of late, and have code there. One that was never seen may have
 * too, so a suspect is believed only if no other program could: its address was chosen at random,
 * or it has the very instruction there that the exit was for. A process forked from it would have
 * the same, so such a suspect stands only for its program.
 */
#pragma once

#include "daemon/inspect/linux_guest/tasks/processes.h"
#include "daemon/machine/switches.h"

struct op_watched_vcpu {
	uint64_t batch; /* the since_ns of the samples for which it was last looked at */
	struct op_guest_task task;
	uint64_t mm_serial;
	uint64_t steady_since_ns;	/* @task has had the vCPU from then on */
	struct op_guest_task last_user; /* the last task seen there that runs a program */
};

/* A zeroed one knows nothing. */
struct op_suspect_finder {
	OP_VEC(struct op_watched_vcpu) vcpus;
	uint64_t batch;
	int steps_left; /* for that */
};

void op_suspect_finder_free(struct op_suspect_finder *finder);

/* Adds them to @ret. False when out of memory. */
op_must_check bool op_suspects_find(struct op_suspect_finder *finder,
				    struct op_guest_processes *processes, struct op_tasks *tasks,
				    const struct op_raw_sample *sample, uint64_t time_ns,
				    op_runners *ret);
