// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/stack_cache.h"

#include <stdalign.h>

#define NR_SETS 16384
#define NR_WAYS 4

/* With the set's number, 110 bits of the hash are compared: enough to stand for the bytes. */
struct entry {
	uint64_t low;
	uint32_t high;
	uint32_t position;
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

static size_t set_of(XXH128_hash_t hash)
{
	return (hash.high64 >> 32) % NR_SETS;
}

/*
 * The epoch keeps the entries of earlier slices from matching. It cannot be the seed: XXH3 just
 * XORs that into a short input, so that one frame would hash as its neighbour did.
 */
static struct entry entry_of(const struct op_output *output, XXH128_hash_t hash, uint32_t position)
{
	return (struct entry){ hash.low64, (uint32_t)hash.high64 ^ output->epoch, position };
}

void op_stack_cache_prefetch(const struct op_stack_cache *cache, XXH128_hash_t hash)
{
	op_prefetch(cache->sets[set_of(hash)]);
}

uint32_t op_stack_cache_get(const struct op_stack_cache *cache, const struct op_output *output,
			    XXH128_hash_t hash)
{
	const struct entry *set = cache->sets[set_of(hash)];
	struct entry wanted = entry_of(output, hash, OP_NONE);

	for (size_t way = 0; way < NR_WAYS; way++)
		if (set[way].low == wanted.low && set[way].high == wanted.high)
			wanted.position = set[way].position;
	return wanted.position;
}

void op_stack_cache_put(struct op_stack_cache *cache, const struct op_output *output,
			XXH128_hash_t hash, uint32_t position)
{
	struct entry *set = cache->sets[set_of(hash)];

	if (op_stack_cache_get(cache, output, hash) != OP_NONE)
		return;
	memmove(set + 1, set, (NR_WAYS - 1) * sizeof(*set));
	set[0] = entry_of(output, hash, position);
}
