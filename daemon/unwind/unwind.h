// SPDX-License-Identifier: GPL-3.0-or-later
/* Walks the copy of a user stack, by the unwind tables of the code that it returns to. x86 only. */
#pragma once

#include "daemon/source/record.h"
#include "daemon/unwind/cfi.h"

struct op_rule_lookup {
	/* False if no code is at @address. @ret is NULL for code that has no rule. */
	bool (*find)(void *arg, uint64_t address, const struct op_rule **ret);
	void *arg;
};

struct op_unwound {
	/* As in a chain: one less than each entry but the first lies in its frame's instruction. */
	uint64_t addresses[OP_MAX_STACK_DEPTH];
	uint32_t depth;
	bool is_complete; /* it ends where the thread began */
};

/* Finds up to @limit frames, and none if @state lacks the registers. */
void op_unwind(const struct op_user_state *state, const struct op_rule_lookup *lookup,
	       uint32_t limit, struct op_unwound *ret);
