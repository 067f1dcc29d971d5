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

/* Recent stacks and samples by their hash: in the slice, each frame costs two cache misses. */
struct op_trail_cache;

/* NULL when out of memory. To be free()d. */
struct op_trail_cache *op_trail_cache_new(void);

/* As op_slice_sample(), for @key with the stack of @trail in place of its own. */
uint32_t op_trail_sample(const struct op_trail *trail, const struct op_sample_key *key,
			 struct op_trail_cache *cache, const struct op_output *output);
