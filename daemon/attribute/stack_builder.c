// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/stack_builder.h"

#include <assert.h>
#include <stdalign.h>

#define NR_SETS 16384
#define NR_WAYS 4

static_assert(sizeof(struct op_frame) == 16, "a frame with padding cannot be hashed as bytes");

/* With the set's number, 110 bits of the hash are compared: enough to stand for the bytes. */
struct entry {
	uint64_t low;
	uint32_t high;
	uint32_t position; /* of a stack or of a sample */
};

struct op_stack_cache {
	/* The newest first. A set fills one line of the CPU's cache. */
	alignas(NR_WAYS * sizeof(struct entry)) struct entry sets[NR_SETS][NR_WAYS];
};

struct op_stack_cache *op_stack_cache_new(void)
{
	struct op_stack_cache *cache =
		aligned_alloc(alignof(struct op_stack_cache), sizeof(*cache));

	return cache ? memset(cache, 0, sizeof(*cache)) : NULL;
}

static uint32_t add_frame(struct op_slice *slice, const struct op_frame *frame,
			  const struct op_symtab *symbols)
{
	if (frame->symbol != OP_NONE)
		return op_slice_named_frame(slice, frame);

	size_t known = slice->frames.count;
	uint32_t id = op_slice_frame(slice, frame->image, frame->offset);
	const struct op_symbol *symbol =
		id == known && symbols ? op_symtab_find(symbols, frame->offset) : NULL;

	if (!symbol)
		return id;
	slice->frames.items[id].symbol =
		op_slice_symbol(slice, symbol->start, symbol->size, symbol->name);
	return slice->frames.items[id].symbol == OP_NONE ? OP_NONE : id;
}

static uint32_t add_stack(const struct op_stack_builder *builder, struct op_slice *slice)
{
	uint32_t stack = OP_NONE;

	for (uint32_t i = builder->depth; i--;) {
		uint32_t frame = add_frame(slice, &builder->frames[i], builder->symbols[i]);

		stack = frame == OP_NONE ? OP_NONE : op_slice_stack(slice, stack, frame);
		if (stack == OP_NONE)
			break;
	}
	return stack;
}

/* Where the entry for some bytes is, or would go. */
struct spot {
	struct entry *set;
	struct entry entry; /* its position is OP_NONE if the cache lacks it */
};

static size_t set_of(XXH128_hash_t hash)
{
	return (hash.high64 >> 32) % NR_SETS;
}

static struct spot look_up(struct op_stack_cache *cache, XXH128_hash_t hash, uint32_t epoch)
{
	/*
	 * The epoch keeps the entries of earlier slices from matching. It cannot be the seed: XXH3
	 * just XORs that into a short input, so that one frame would hash as its neighbour did.
	 */
	struct spot spot = { cache->sets[set_of(hash)],
			     { hash.low64, (uint32_t)hash.high64 ^ epoch, OP_NONE } };

	for (size_t way = 0; way < NR_WAYS; way++)
		if (spot.set[way].low == spot.entry.low && spot.set[way].high == spot.entry.high)
			spot.entry.position = spot.set[way].position;
	return spot;
}

/* Returns @position. */
static uint32_t remember(struct spot spot, uint32_t position)
{
	if (position != OP_NONE) {
		memmove(spot.set + 1, spot.set, (NR_WAYS - 1) * sizeof(*spot.set));
		spot.set[0] = spot.entry;
		spot.set[0].position = position;
	}
	return position;
}

struct op_sample_search op_sample_search_begin(const struct op_stack_builder *builder,
					       const struct op_sample_key *key,
					       const struct op_stack_cache *cache)
{
	const struct {
		XXH128_hash_t frames;
		struct op_sample_key key;
	} whole = { XXH3_128bits(builder->frames, builder->depth * sizeof(*builder->frames)),
		    *key };
	const struct op_sample_search search = { *key, whole.frames,
						 XXH3_128bits(&whole, sizeof(whole)), OP_NONE };

	__builtin_prefetch(cache->sets[set_of(search.hash)]);
	__builtin_prefetch(cache->sets[set_of(search.frames_hash)]);
	return search;
}

bool op_sample_search_stack(struct op_sample_search *search, const struct op_stack_builder *builder,
			    struct op_stack_cache *cache, const struct op_output *output)
{
	search->position = look_up(cache, search->hash, output->epoch).entry.position;
	if (search->position != OP_NONE) {
		op_slice_prefetch_count(output->slice, search->position);
		return true;
	}

	/* A stack is shared by the samples of many threads, CPUs or events. */
	struct spot stack = look_up(cache, search->frames_hash, output->epoch);

	search->key.stack = stack.entry.position;
	if (search->key.stack == OP_NONE)
		search->key.stack = remember(stack, add_stack(builder, output->slice));
	op_slice_prefetch_key(output->slice, &search->key);
	return search->key.stack != OP_NONE;
}

uint32_t op_sample_search_end(const struct op_sample_search *search, struct op_stack_cache *cache,
			      const struct op_output *output)
{
	if (search->position != OP_NONE)
		return search->position;

	size_t known = output->slice->samples.count;
	uint32_t position = op_slice_sample(output->slice, &search->key);

	/* With many processes most samples come just once, and would push the stacks out. */
	return position < known ? remember(look_up(cache, search->hash, output->epoch), position)
				: position;
}
