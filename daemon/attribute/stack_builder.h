// SPDX-License-Identifier: GPL-3.0-or-later
/* Holds the frames of one sample, from when they are found until they are a stack in the slice. */
#pragma once

#include "daemon/attribute/output.h"

struct op_stack_builder {
	uint32_t depth, limit;
	bool is_cut;
	/* Innermost first, with room for OP_MAX_STACK_DEPTH. */
	struct op_frame *frames;
	const struct op_symtab **symbols;
};

/* If there is none, the stack is marked as cut. */
static inline bool op_stack_builder_has_room(struct op_stack_builder *builder)
{
	builder->is_cut |= builder->depth == builder->limit;
	return !builder->is_cut;
}

/* False if the draft stands for "out of memory". */
static inline bool op_stack_builder_push(struct op_stack_builder *builder,
					 struct op_draft_frame draft)
{
	struct op_frame *frame = &builder->frames[builder->depth];

	/* Member by member: a CPU stalls if it reads as a whole what it has just written in parts.
	 */
	frame->image = draft.frame.image;
	frame->symbol = draft.frame.symbol;
	frame->offset = draft.frame.offset;
	builder->symbols[builder->depth++] = draft.symbols;
	return draft.frame.image != OP_NONE;
}
