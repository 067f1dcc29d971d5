// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest's processes, as its machine knows them. No record tells of a fork, an exec or a mapping,
 * so each sample checks what it relies on, and only what has changed is read again.
 * False means "out of memory".
 */
#pragma once

#include "daemon/inspect/linux_guest/files/files.h"
#include "daemon/inspect/linux_guest/tasks/runner.h"
#include "daemon/machine/tasks.h"

#define OP_NR_PROVEN_EXITS 4

/* What a process was when it was read: the origin of each of the machine's. */
struct op_guest_origin {
	uint64_t start_time;
	struct op_mm mm;
	uint64_t css_set;
	bool is_randomized;
	/* A ring of the addresses at which it was found to have an instruction that exits. */
	uint64_t proven_exits[OP_NR_PROVEN_EXITS];
	unsigned nr_proven_exits;
};

/* It borrows what it points to. */
struct op_guest_processes {
	const struct op_linux_view *view;
	struct op_guest_files *files;
	size_t size; /* roughly, of what has been added to the machine's tasks */
};

/*
 * The process of @runner in @tasks, brought up to date; or NULL if it has ended meanwhile. Any
 * process that an earlier call gave may be freed.
 */
op_must_check bool op_guest_processes_find(struct op_guest_processes *processes,
					   struct op_tasks *tasks,
					   const struct op_guest_runner *runner,
					   struct op_process **ret);

/* The code that @process has at @address now, or NULL. Valid until the next call. */
op_must_check bool op_guest_processes_mapping(struct op_guest_processes *processes,
					      struct op_process *process, uint64_t address,
					      uint64_t time_ns, const struct op_mapping **ret);
