// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The rules that have been found in one binary, by offset. Thousands of places share a few hundred
 * rules, which stay in the CPU's caches. So finding one again touches just a slot of eight bytes.
 */
#pragma once

#include "daemon/unwind/rule.h"
#include "libutil/arena.h"
#include "libutil/index.h"
#include "libutil/vec.h"

/* A zeroed one is empty. */
struct op_rule_cache {
	struct op_index by_offset, by_contents;
	OP_VEC(const struct op_rule *) rules;
	struct op_arena arena;
	size_t size; /* in bytes, at most */
};

/* Whether @offset is known. Then @ret is its rule, or NULL if it has none. */
bool op_rule_cache_get(const struct op_rule_cache *cache, uint64_t offset,
		       const struct op_rule **ret);

/*
 * For an @offset that is not known. @rule is NULL if it has none, and else was zeroed before it was
 * filled. Returns the cache's copy, which lasts until the next call; or NULL when out of memory.
 */
const struct op_rule *op_rule_cache_put(struct op_rule_cache *cache, uint64_t offset,
					const struct op_rule *rule);

/* Leaves it empty. */
void op_rule_cache_free(struct op_rule_cache *cache);
