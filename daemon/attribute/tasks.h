// SPDX-License-Identifier: GPL-3.0-or-later
/* The processes of this machine, as they were at the time of the latest record. */
#pragma once

#include "daemon/attribute/proc.h"
#include "daemon/attribute/space.h"
#include "libutil/map.h"

/* One program in one process: an exec starts another. */
struct op_process {
	unsigned references;
	uint32_t pid, parent;
	char comm[OP_COMM_SIZE];
	struct op_space *space;
	struct op_region *program; /* of the main executable, or NULL */
	OP_VEC(uint32_t) threads;

	uint64_t forked_ns;	      /* 0 if unknown */
	uint64_t ended_ns;	      /* by exec or exit; 0 until then */
	struct op_process *successor; /* after an exec */
	uint64_t scanned_ns;	      /* the time of the record that last had /proc read */
	bool is_stale;		      /* records of it may be missing */
	bool is_kernel_thread;
	bool awaits_program; /* the next file that it maps is the executable */
	bool is_loading;     /* in exec, with the user registers of the program before */

	/* What samples have found out. */
	struct op_memo comm_id, cgroup_id;
	char *cgroup;
	uint32_t serves;	  /* a domain's id, or OP_NONE */
	uint64_t serves_until_ns; /* from then on it must be found out again */
};

struct op_process *op_process_share(struct op_process *process);
/* Accepts NULL. */
void op_process_release(struct op_process *process);

/* All that return bool, here and below, give false when out of memory. */
op_must_check bool op_process_add_thread(struct op_process *process, uint32_t tid);
void op_process_rename(struct op_process *process, const char *comm);

/* A thread that is likely to be alive, to look at the process through. */
static inline uint32_t op_process_thread(const struct op_process *process)
{
	return process->threads.count ? process->threads.items[0] : process->pid;
}

/* A zeroed table is empty. */
struct op_tasks {
	struct op_map by_pid;
	/* Samples of the last steps of an exit follow its record, so the ended stay a while. */
	OP_VEC(struct op_process *) ended;
	size_t reaped; /* how many of @ended are gone */
};

void op_tasks_free(struct op_tasks *tasks);

static inline struct op_process *op_tasks_find(const struct op_tasks *tasks, uint32_t pid)
{
	return op_map_get(&tasks->by_pid, pid);
}

/* A process of which nothing is known, in place of any other with @pid. NULL when out of memory. */
struct op_process *op_tasks_add(struct op_tasks *tasks, uint32_t pid);
op_must_check bool op_tasks_end(struct op_tasks *tasks, struct op_process *process,
				uint64_t time_ns);
/* Forgets the processes that ended long enough before @time_ns. */
void op_tasks_reap(struct op_tasks *tasks, uint64_t time_ns);

/* Applies a record of a map, fork, exec, comm or exit. */
op_must_check bool op_tasks_apply(struct op_tasks *tasks, const struct op_record *record);
