// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Finds the caller of code that has neither a rule nor a record: a leaf in a binary without tables,
 * the prologue of generated code, or a trampoline such as those of Python's -X perf.
 */
#pragma once

#include "daemon/unwind/step.h"

struct op_ruleless_frame {
	const struct op_x86_abi *abi;
	const struct op_rule_lookup *lookup;
	struct op_frame_state *state;
	bool was_interrupted;
	uint64_t recorded_return; /* in the record that the frame pointer points to; or 0 */
};

/* Steps to the caller if the top of the stack shows a likelier one than the record does. */
bool op_frameless_step(const struct op_ruleless_frame *frame);
