// SPDX-License-Identifier: GPL-3.0-or-later
/* The frames of one sample, from when they are found until they are a stack in the slice. */
#pragma once

#include "daemon/attribute/output.h"

/* Too large to clear for each sample: set the first three members. */
struct op_trail {
	uint32_t depth, limit;
	bool is_cut;
	/* Innermost first. */
	struct op_frame frames[OP_MAX_STACK_DEPTH];
	const struct op_symtab *symbols[OP_MAX_STACK_DEPTH];
};

/* If there is none, the trail is cut. */
static inline bool op_trail_has_room(struct op_trail *trail)
{
	trail->is_cut |= trail->depth == trail->limit;
	return !trail->is_cut;
}

/* False if the step stands for "out of memory". */
static inline bool op_trail_push(struct op_trail *trail, struct op_step step)
{
	trail->frames[trail->depth] = step.frame;
	trail->symbols[trail->depth++] = step.symbols;
	return step.frame.image != OP_NONE;
}

/* Recent trails by their hash, since it takes two cache misses a frame to find one in the slice. */
struct op_trail_cache;

/* NULL when out of memory. To be free()d. */
struct op_trail_cache *op_trail_cache_new(void);

/* The position of its stack, or OP_NONE when out of memory. */
uint32_t op_trail_stack(const struct op_trail *trail, struct op_trail_cache *cache,
			const struct op_output *output);
