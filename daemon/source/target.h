// SPDX-License-Identifier: GPL-3.0-or-later
/* Whom a recording follows. */
#pragma once

#include <sys/types.h>

enum op_target_kind {
	OP_TARGET_SYSTEM,
	OP_TARGET_PROCESS, /* running ones, with their threads and future children */
	OP_TARGET_COMMAND, /* a child that has yet to exec; sampling begins when it does */
};

struct op_target {
	enum op_target_kind kind;
	const pid_t *pids; /* borrowed; none for the system, and one for a command */
	size_t nr_pids;
};
