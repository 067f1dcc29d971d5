// SPDX-License-Identifier: GPL-3.0-or-later
/* Recent stacks by their hash: in the slice, each frame of one costs four cache misses. */
#pragma once

#include <xxhash.h>

#include "daemon/attribute/output.h"

struct op_stack_cache;

/* NULL when out of memory. To be free()d. */
struct op_stack_cache *op_stack_cache_new(void);

/* Asks the CPU to fetch what the next two will touch. */
void op_stack_cache_prefetch(const struct op_stack_cache *cache, XXH128_hash_t hash);

/* The position of the stack with @hash in the slice of @output, or OP_NONE. */
uint32_t op_stack_cache_get(const struct op_stack_cache *cache, const struct op_output *output,
			    XXH128_hash_t hash);
void op_stack_cache_put(struct op_stack_cache *cache, const struct op_output *output,
			XXH128_hash_t hash, uint32_t position);
