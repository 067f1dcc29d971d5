// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells when files may have left a folder, without waking a process while none do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct op_removals {
	int fd;		 /* to poll, and to close; -1 without inotify, when a timeout stands in */
	uint64_t due_ns; /* 0 while nothing has happened */
};

struct op_removals op_removals_watch(int dir);

/* The longest that a poll of the descriptor may wait, in ms, or -1. */
int op_removals_timeout(const struct op_removals *removals);

/*
 * For after each poll: whether to look at the folder now. That is a second after the last removal,
 * so that what the caller then writes does not make an `rm -r` under way fail.
 */
bool op_removals_are_due(struct op_removals *removals, bool is_readable);
