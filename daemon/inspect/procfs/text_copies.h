// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells whether a process's anonymous code is a copy of a file's, by reading both. */
#pragma once

#include "daemon/machine/inspector.h"
#include "libutil/allowance.h"
#include "libutil/timed_call.h"

/* A zeroed one is ready. */
struct op_text_reader {
	struct op_allowance allowance;
	struct op_backoff backoff;
};

/* Borrows the @handle of the original's file, which may be -1. Waits for about a second at most. */
struct op_text_match op_text_compare(struct op_text_reader *reader, uint32_t tid, int handle,
				     const struct op_text_question *question);

/* As the inspector's read_moves(). Does nothing while the allowance is short. */
op_must_check bool op_text_read_moves(struct op_text_reader *reader, struct op_process *process);
