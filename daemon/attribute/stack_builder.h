// SPDX-License-Identifier: GPL-3.0-or-later
/* Holds the frames of one sample, from when they are found until they are a stack in the slice. */
#pragma once

#include <xxhash.h>

#include "daemon/attribute/output.h"

/* Too large to clear for each sample: set the first three members. */
struct op_stack_builder {
	uint32_t depth, limit;
	bool is_cut;
	/* Innermost first. */
	struct op_frame frames[OP_MAX_STACK_DEPTH];
	const struct op_symtab *symbols[OP_MAX_STACK_DEPTH];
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
	builder->frames[builder->depth] = draft.frame;
	builder->symbols[builder->depth++] = draft.symbols;
	return draft.frame.image != OP_NONE;
}

/* Recent stacks and samples by their hash: in the slice, each frame costs two cache misses. */
struct op_stack_cache;

/* NULL when out of memory. To be free()d. */
struct op_stack_cache *op_stack_cache_new(void);

/* The search for a sample's position in the slice. Each step prefetches what the next one reads. */
struct op_sample_search {
	struct op_sample_key key;
	XXH128_hash_t frames_hash, hash;
	uint32_t position; /* OP_NONE until it is found */
};

/* For the sample with the stack of @builder and the rest of @key. */
struct op_sample_search op_sample_search_begin(const struct op_stack_builder *builder,
					       const struct op_sample_key *key,
					       const struct op_stack_cache *cache);

/* The second step, with the same @builder. False when out of memory. */
op_must_check bool op_sample_search_stack(struct op_sample_search *search,
					  const struct op_stack_builder *builder,
					  struct op_stack_cache *cache,
					  const struct op_output *output);

/* The last step. Returns what op_slice_sample() does. */
uint32_t op_sample_search_end(const struct op_sample_search *search, struct op_stack_cache *cache,
			      const struct op_output *output);
