// SPDX-License-Identifier: GPL-3.0-or-later
/* Walks the copy of a user stack, by the unwind tables of the code that it returns to. x86 only. */
#pragma once

#include "daemon/source/record.h"
#include "daemon/unwind/step.h"

/* In place of an address: the frame before it has callers that could not be found. */
#define OP_UNWOUND_GAP 0

struct op_unwind_request {
	const struct op_user_state *state;
	/* What the kernel found by frame pointers, if anything. It goes on where the copy ends. */
	struct op_chain chain;
	/* It takes over at the first function that has a frame, and is believed to its end. */
	bool prefers_chain;
	uint32_t limit;
};

struct op_unwound {
	/* As in a chain: one less than each entry but the first lies in its frame's instruction. */
	uint64_t addresses[OP_MAX_STACK_DEPTH];
	uint32_t depth;
	bool is_complete; /* it ends where the thread began, or where a preferred chain does */
};

/* Finds up to the limit of frames, and none if the state lacks the registers. */
void op_unwind(const struct op_unwind_request *request, const struct op_rule_lookup *lookup,
	       struct op_unwound *ret);
