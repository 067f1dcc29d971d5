// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Whose is a sample? The guest has run on since its vCPU's registers were read, so the task that is
 * current now may be another, and the sampled one may have ended and left its page tables and its
 * stack to a newcomer. So the process comes from the sampled CR3, and only if its address space is
 * older than the sample. A thread is given only if a second register fits it.
 */
#pragma once

#include "daemon/inspect/linux_guest/tasks/mm.h"
#include "daemon/machine/threads.h"

#define OP_NR_KNOWN_TASKS 256

/* A task at one moment. Zeroed for none. */
struct op_guest_task {
	uint64_t address;
	uint64_t start_time; /* which tells it from a later one at that address */
	uint64_t switches;   /* how often it has left a CPU */
	uint64_t mm;	     /* 0 in a kernel thread, and late in an exit */
	uint64_t stack, fs_base;
	uint32_t pid, tid;
	bool is_kernel_thread;
	bool is_randomized; /* its program and libraries were put at random addresses */
	char comm[OP_COMM_SIZE];
};

struct op_guest_runner {
	struct op_guest_task task;
	bool is_that_thread; /* else @task is just some thread of the process */
	struct op_mm mm;
};

struct op_task_before {
	uint32_t vcpu;
	struct op_guest_task task;
};

/* What was so just before the registers were read. A zeroed one knows nothing. */
struct op_runner_finder {
	uint64_t newest_serial; /* of an address space */
	OP_VEC(struct op_task_before) current;
	/* The addresses of tasks that have been seen running, by their stacks and their FS bases.
	 */
	uint64_t by_stack[OP_NR_KNOWN_TASKS], by_fs_base[OP_NR_KNOWN_TASKS];
};

void op_runner_finder_free(struct op_runner_finder *finder);

/* Zeroed if it cannot be read. */
struct op_guest_task op_guest_task_at(const struct op_linux_view *view, uint64_t address);

/* The one that is on @vcpu now. */
struct op_guest_task op_guest_task_on(const struct op_linux_view *view, uint32_t vcpu);

/* Call just before these vCPUs are read. False when out of memory. */
op_must_check bool op_runner_finder_prepare(struct op_runner_finder *finder,
					    const struct op_linux_view *view,
					    const struct op_vcpu_reading *readings, size_t count);

/* False if it cannot be told. */
bool op_runner_find(const struct op_runner_finder *finder, const struct op_linux_view *view,
		    uint32_t vcpu, const struct op_vcpu_registers *registers,
		    struct op_guest_runner *ret);
