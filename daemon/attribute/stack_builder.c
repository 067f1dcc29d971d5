// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/stack_builder.h"

#include <assert.h>
#include <xxhash.h>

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
	struct entry sets[NR_SETS][NR_WAYS]; /* the newest first */
};

struct op_stack_cache *op_stack_cache_new(void)
{
	return calloc(1, sizeof(struct op_stack_cache));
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

static struct spot look_up(struct op_stack_cache *cache, XXH128_hash_t hash, uint32_t epoch)
{
	/*
	 * The epoch keeps the entries of earlier slices from matching. It cannot be the seed: XXH3
	 * just XORs that into a short input, so that one frame would hash as its neighbour did.
	 */
	struct spot spot = { cache->sets[(hash.high64 >> 32) % NR_SETS],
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

uint32_t op_stack_builder_sample(const struct op_stack_builder *builder,
				 const struct op_sample_key *key, struct op_stack_cache *cache,
				 const struct op_output *output)
{
	struct {
		XXH128_hash_t frames;
		struct op_sample_key key;
	} whole = { XXH3_128bits(builder->frames, builder->depth * sizeof(*builder->frames)),
		    *key };
	struct spot sample = look_up(cache, XXH3_128bits(&whole, sizeof(whole)), output->epoch);

	if (sample.entry.position != OP_NONE)
		return sample.entry.position;

	/* A stack is shared by the samples of many threads, CPUs or events. */
	struct spot stack = look_up(cache, whole.frames, output->epoch);

	whole.key.stack = stack.entry.position;
	if (whole.key.stack == OP_NONE)
		whole.key.stack = remember(stack, add_stack(builder, output->slice));
	if (whole.key.stack == OP_NONE)
		return OP_NONE;

	size_t known = output->slice->samples.count;
	uint32_t position = op_slice_sample(output->slice, &whole.key);

	/* With many processes most samples come just once, and would push the stacks out. */
	return position < known ? remember(sample, position) : position;
}
