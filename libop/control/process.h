// SPDX-License-Identifier: GPL-3.0-or-later
/* What only the kernel can tell of a process, such as a daemon that does not answer. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a signal holds @pid still. */
bool op_process_is_stopped(pid_t pid);

/* Whether the process or thread @pid is gone, or is only waiting to be reaped. */
bool op_process_has_ended(pid_t pid);

/* Returns when @pid has ended and holds nothing any more, or after a minute. */
void op_process_await_exit(pid_t pid);

/*
 * A killed daemon stops answering before the kernel has taken its locks away. If the pid in the
 * lock file of @session_dir is in that state, waits for it.
 */
void op_process_await_killed(const char *session_dir);
