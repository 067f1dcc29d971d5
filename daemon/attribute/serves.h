// SPDX-License-Identifier: GPL-3.0-or-later
/* Recognises dom0's tasks that work for one guest. Each gives the guest's id, or OP_NONE. */
#pragma once

#include "daemon/attribute/tasks.h"

/* Anyone can choose a name or a command line, so only the kernel and Xen's users are believed. */
uint32_t op_serves(struct op_process *process);

/* By the name of a kernel thread of netback or blkback. */
uint32_t op_serves_by_thread_name(struct op_span name);
/* By a device model's arguments, each of which ends with a NUL. */
uint32_t op_serves_by_command_line(struct op_span arguments);
