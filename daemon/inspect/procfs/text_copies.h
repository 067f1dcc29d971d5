// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells whether a process's anonymous code is a copy of a file's, by reading both. */
#pragma once

#include "daemon/machine/inspector.h"
#include "daemon/machine/shares.h"

/* Both work at the pace of the share of @process, which must have been found. */

/* Borrows the @handle of the original's file, which may be -1. Waits for about a second at most. */
struct op_text_match op_text_compare(const struct op_process *process, int handle,
				     const struct op_text_question *question);

/* As the inspector's read_moves(). Does nothing while the allowance is short. */
op_must_check bool op_text_read_moves(struct op_process *process);
