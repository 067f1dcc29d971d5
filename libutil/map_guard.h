// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reading a mapped file raises SIGBUS where the file has been cut short, or its disk fails. While a
 * guard stands, such pages read as zeros instead. It holds for the whole process, so it is for
 * programs with one thread, and a guard that begins under another must end first.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "libutil/cleanup.h"

struct op_map_guard {
	struct sigaction before;
	sigset_t mask_before;
};

struct op_map_guard op_map_guard_begin(void);
void op_map_guard_end(struct op_map_guard *guard);
#define op_automapguard op_cleanup(op_map_guard_end)

/* Whether the guard that stands has had to give zeros. What was read must then be thrown away. */
bool op_map_guard_has_tripped(void);
