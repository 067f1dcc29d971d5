// SPDX-License-Identifier: GPL-3.0-or-later
/* The threads of a process, and their names. */
#pragma once

#include "daemon/machine/memo.h"
#include "libutil/vec.h"

#define OP_COMM_SIZE 16

/* What the kernel calls a task. It is empty if it is unknown. */
struct op_task_name {
	char text[OP_COMM_SIZE];
	bool is_stale; /* the record of a new name may have been lost */
	struct op_memo string;
};

/* Cuts @text to fit, and takes NULL for "". */
struct op_task_name op_task_name_of(const char *text);

struct op_thread {
	uint32_t tid;
	struct op_task_name name; /* unused in the main thread, which has its process's name */
};

/* By tid. A thread is borrowed until the list changes. */
typedef OP_VEC(struct op_thread) op_threads;

/* NULL if @tid is not among them. */
struct op_thread *op_threads_find(const op_threads *threads, uint32_t tid);
/* The thread @tid, added without a name if it is new. NULL when out of memory. */
struct op_thread *op_threads_add(op_threads *threads, uint32_t tid);
void op_threads_remove(op_threads *threads, struct op_thread *thread);
