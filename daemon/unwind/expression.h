// SPDX-License-Identifier: GPL-3.0-or-later
/* The part of DWARF's expressions that unwind tables use: no branches, and so no loops. */
#pragma once

#include "daemon/unwind/rule.h"
#include "libutil/cursor.h"

/* The registers and the copied stack of a task, as they were in one of its frames. */
struct op_frame_state {
	uint64_t registers[OP_X86_NR_REGISTERS];
	unsigned word_size;
	uint64_t stack_address, far_address;
	struct op_cursor stack, far; /* two pieces of it */
};

/* The word at @address. False if that lies outside the copy. */
static inline bool op_frame_state_read(const struct op_frame_state *frame, uint64_t address,
				       uint64_t *ret)
{
	struct op_cursor at = op_cursor_at(frame->stack, address - frame->stack_address);

	if (at.left < frame->word_size)
		at = op_cursor_at(frame->far, address - frame->far_address);
	*ret = frame->word_size == sizeof(uint64_t) ? op_cursor_u64(&at) : op_cursor_u32(&at);
	return !at.failed;
}

/* What a DWARF expression yields. */
struct op_location {
	uint64_t value;
	bool is_address; /* of the result, if a register's rule is asked for */
};

/*
 * Runs the expression of @recipe. That of a register starts with the frame's address @cfa, which is
 * NULL for that address's own. False if it is malformed, or needs something that we do not have.
 */
bool op_expression_evaluate(const struct op_frame_state *frame, const struct op_recipe *recipe,
			    const uint64_t *cfa, struct op_location *ret);
