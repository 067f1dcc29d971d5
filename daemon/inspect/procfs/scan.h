// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Makes up for missing records from /proc. That shows the present, while records lag behind it, so
 * @time_ns is the time of the record that asks. All give false or NULL when out of memory.
 */
#pragma once

#include "daemon/machine/tasks.h"

/* Reads every process if none is known. Else it only marks them, since losses come in bursts. */
op_must_check bool op_scan_all(struct op_tasks *tasks, uint64_t time_ns);

/* The process @pid, brought up to date. One that is gone is known as ended. */
struct op_process *op_scan_process(struct op_tasks *tasks, uint32_t pid, uint64_t time_ns);

/* Leaves @name as it is if the thread is gone. */
void op_scan_thread_name(uint32_t pid, uint32_t tid, struct op_task_name *name);
