// SPDX-License-Identifier: GPL-3.0-or-later
/* The processes of a machine, as they were at the time of the latest record. */
#pragma once

#include "daemon/machine/cgroups.h"
#include "daemon/machine/space.h"
#include "daemon/machine/threads.h"

struct op_share;

/* The guest that a process works for. */
struct op_service {
	uint32_t guest;	   /* a domain's id, or OP_NONE */
	uint64_t until_ns; /* from then on it must be found out again */
};

/* A process keeps no longer a line of forkers than this. */
#define OP_MAX_FORKERS 8

/* One program in one process: an exec starts another. */
struct op_process {
	unsigned references;
	uint32_t pid, parent;
	struct op_task_name name;
	struct op_space *space;
	struct op_space *covered;  /* the files that what is in @space may be a copy of */
	struct op_region *program; /* of the main executable, or NULL */
	op_threads threads;	   /* the live ones */

	uint64_t forked_ns;	      /* 0 if unknown */
	uint64_t ended_ns;	      /* by exec or exit; 0 until then */
	struct op_process *successor; /* after an exec */
	struct op_process *forker;    /* whose copy it is, if a record told of the fork */
	uint64_t scanned_ns;	      /* the time of the record that last had it inspected */
	uint64_t anonymous_ns;	      /* when it last mapped anonymous code; 0 if never */
	uint32_t nr_file_maps;	      /* how often it has mapped a file */
	bool is_stale;		      /* records of it may be missing */
	bool is_kernel_thread;
	bool is_unchanged_fork; /* when it was inspected, it had not called exec */
	bool awaits_program;	/* the next file that it maps is the executable */
	bool has_one_file;	/* since its exec it has mapped no file but the executable */
	bool is_loading;	/* in exec, with the user registers of the program before */

	/* What samples have found out. */
	struct op_share *share; /* its user's, which is borrowed; NULL in a guest */
	struct op_cgroup *cgroup;
	struct op_service service;
	uint64_t nr_chains, nr_sound_chains; /* by frame pointers; the sound ones had two callers */
	uint64_t looked_ns;	      /* when it was last searched for code that it has moved */
	uint64_t unreadable_until_ns; /* its memory is not tried again before */
	uint32_t unreadable_thread;   /* unless by another thread than this, which may have ended */
	void *origin; /* without records: how its inspector knows it again. Freed with it. */
};

struct op_process *op_process_share(struct op_process *process);
/* Accepts NULL. */
void op_process_release(struct op_process *process);

/* As op_threads_add(). */
struct op_thread *op_process_add_thread(struct op_process *process, uint32_t tid);
/* Lays @region over its space, and remembers the files that it may be a copy of. */
op_must_check bool op_process_map(struct op_process *process, struct op_region *region);
void op_process_set_program(struct op_process *process, struct op_region *program);
void op_process_rename(struct op_process *process, const char *comm);

static inline bool op_process_has_same_program(const struct op_process *a,
					       const struct op_process *b)
{
	return a->program && b->program && a->program->inode == b->program->inode &&
	       a->program->start == b->program->start;
}

/* A thread that is likely to be alive, to look at the process through. */
static inline uint32_t op_process_thread(const struct op_process *process)
{
	if (!process->threads.count || op_threads_find(&process->threads, process->pid))
		return process->pid;
	return process->threads.items[0].tid;
}

struct op_ended_thread {
	uint32_t pid;
	struct op_thread thread;
};

/* A zeroed table is empty. All that return bool give false when out of memory. */
struct op_tasks {
	struct op_map by_pid;
	/* Samples of the last steps of an exit follow its record, so the ended stay a while. */
	OP_VEC(struct op_process *) ended;
	size_t reaped;				   /* how many of @ended are gone */
	struct op_ended_thread ended_threads[256]; /* a ring of the latest */
	size_t nr_ended_threads;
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
void op_tasks_end_thread(struct op_tasks *tasks, struct op_process *process,
			 struct op_thread *thread);
/* Forgets the processes that ended long enough before @time_ns. */
void op_tasks_reap(struct op_tasks *tasks, uint64_t time_ns);

/* The name of thread @tid of @process, or NULL if it is unknown. Borrowed until the next record. */
struct op_task_name *op_tasks_thread_name(struct op_tasks *tasks, struct op_process *process,
					  uint32_t tid);

/* Applies a record of a map, fork, exec, comm or exit. */
op_must_check bool op_tasks_apply(struct op_tasks *tasks, const struct op_record *record);
