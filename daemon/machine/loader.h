// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * In `ld.so ./program` the kernel takes the dynamic loader for the executable. A loader is told by
 * its being a library, whatever it is called. False means "out of memory".
 */
#pragma once

#include "daemon/machine/machine.h"

/* Whether @process has just started a loader, which has not yet mapped anything. */
op_must_check bool op_loader_is_starting(struct op_machine *machine, struct op_process *process,
					 bool *ret);

/* Examines the program of @process. If that is a loader, the one that it has loaded replaces it. */
op_must_check bool op_loader_find_program(struct op_machine *machine, struct op_process *process);
