// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/rule_cache.h"

#define MAX_SIZE (4 << 20)
#define SLOT_COST 24 /* in an index that has just grown */
#define NO_RULE (OP_NONE - 1)

/* No two offsets have the same hash, so the offset itself need not be kept. */
static uint32_t hash_offset(uint32_t offset)
{
	const uint32_t mixed = offset * UINT32_C(0x9e3779b1);

	return mixed ^ mixed >> 16;
}

bool op_rule_cache_get(const struct op_rule_cache *cache, uint64_t offset,
		       const struct op_rule **ret)
{
	if (offset > UINT32_MAX)
		return false;
	op_index_each(id, &cache->by_offset, hash_offset(offset)) {
		*ret = id == NO_RULE ? NULL : cache->rules.items[id];
		return true;
	}
	return false;
}

/* The position of the equal rule, which is added if need be; or OP_NONE when out of memory. */
static uint32_t intern(struct op_rule_cache *cache, const struct op_rule *rule)
{
	const size_t size = op_rule_size(rule->nr_saved);
	const uint64_t hash = op_hash_bytes(0, rule, size);

	op_index_each(id, &cache->by_contents, hash)
		if (cache->rules.items[id]->nr_saved == rule->nr_saved &&
		    !memcmp(cache->rules.items[id], rule, size))
			return id;

	void *copy = op_arena_alloc(&cache->arena, size);

	cache->size += size + 2 * (size_t)SLOT_COST;
	if (!copy || !op_vec_push(&cache->rules, memcpy(copy, rule, size)) ||
	    !op_index_add(&cache->by_contents, hash, cache->rules.count - 1))
		return OP_NONE;
	return cache->rules.count - 1;
}

const struct op_rule *op_rule_cache_put(struct op_rule_cache *cache, uint64_t offset,
					const struct op_rule *rule)
{
	if (cache->size > MAX_SIZE)
		op_rule_cache_free(cache);

	const uint32_t id = rule ? intern(cache, rule) : NO_RULE;

	if (id == OP_NONE)
		return NULL;
	if (offset <= UINT32_MAX && op_index_add(&cache->by_offset, hash_offset(offset), id))
		cache->size += SLOT_COST;
	return rule ? cache->rules.items[id] : NULL;
}

void op_rule_cache_free(struct op_rule_cache *cache)
{
	op_index_free(&cache->by_offset);
	op_index_free(&cache->by_contents);
	op_vec_free(&cache->rules);
	op_arena_free(&cache->arena);
	cache->size = 0;
}
