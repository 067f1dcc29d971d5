// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds in a maps file the anonymous code that may be a copy of a file's. */
#pragma once

#include "daemon/machine/tasks.h"
#include "libutil/text.h"

/* For code that lies in a gap among a file's mappings, notes that file as covered by it. */
op_must_check bool op_originals_guess(struct op_process *process, struct op_span maps,
				      uint64_t now_ns);

/* Takes in the anonymous code that lies where @process is thought to have a file. */
op_must_check bool op_originals_check(struct op_process *process, struct op_span maps,
				      uint64_t now_ns);
