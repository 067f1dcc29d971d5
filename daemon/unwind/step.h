// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The step from one frame to its caller's. A frame pointer points to a *record*: the caller's frame
 * pointer, and the return address. A function that makes none leaves the pointer at a caller's.
 */
#pragma once

#include "daemon/unwind/cfi.h"
#include "daemon/unwind/expression.h"
#include "daemon/x86/calls.h"

/* What is known of the code in a process. */
struct op_rule_lookup {
	/* False if no code is at @address. @ret is NULL for code that has no rule. */
	bool (*find)(void *arg, uint64_t address, const struct op_rule **ret);
	void *arg;
	/*
	 * The bytes before @return_address, or false if they cannot be read. Without this function,
	 * all code that has no rule is taken to make a record.
	 */
	bool (*read_call)(void *arg, uint64_t return_address, uint8_t ret[OP_X86_LONGEST_CALL]);
};

/* Whether the code of @rule makes a record before it calls anything. */
static inline bool op_rule_keeps_frame_pointer(const struct op_x86_abi *abi,
					       const struct op_rule *rule)
{
	return rule->is_go ? rule->cfa.offset > (int32_t)abi->word_size
			   : !rule->cfa.expression && rule->cfa.reg == abi->bp;
}

/* Whether the frame pointer points to a record that the function in @frame has made. */
bool op_step_owns_record(const struct op_x86_abi *abi, const struct op_rule *rule,
			 const struct op_frame_state *frame);

/* Each makes @frame the caller's. False if the copy of the stack does not reach that far. */
bool op_step_by_rule(const struct op_x86_abi *abi, const struct op_rule *rule,
		     struct op_frame_state *frame);
bool op_step_by_frame_pointer(const struct op_x86_abi *abi, struct op_frame_state *frame);
