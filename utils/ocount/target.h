// SPDX-License-Identifier: GPL-3.0-or-later
/* What ocount counts: CPUs, running tasks, or a command of its own. */
#pragma once

#include <signal.h>

#include "utils/ocount/meters.h"

/* Each adds to @places, without repeats. A @list is numbers with commas, and for CPUs "2-5" too. */
op_must_check struct op_error *op_places_add_system(op_places *places);
op_must_check struct op_error *op_places_add_cpus(op_places *places, const char *list);
op_must_check struct op_error *op_places_add_processes(op_places *places, const char *list);
op_must_check struct op_error *op_places_add_threads(op_places *places, const char *list);

/* A forked child that waits to execute its command. */
struct op_child {
	pid_t pid;
	int channel;
};

/* The command will run with the signal mask @mask. */
op_must_check struct op_error *op_child_fork(const char **argv, const sigset_t *mask,
					     struct op_child *ret);
/* Returns when the command has been executed. Closing the channel instead makes the child exit. */
op_must_check struct op_error *op_child_release(struct op_child *child, const char *name);
