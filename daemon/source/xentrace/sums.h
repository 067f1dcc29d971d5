// SPDX-License-Identifier: GPL-3.0-or-later
/* Exits or waits, added up from one drain to the next. */
#pragma once

#include "libutil/index.h"
#include "libutil/vec.h"

/* It has no padding. */
struct op_trace_key {
	uint64_t address; /* of an exit, or 0 */
	uint32_t vcpu;
	uint16_t cause; /* an exit's reason, or whom a wait was behind */
	uint16_t cpu;	/* the physical one, of a wait */
};

struct op_trace_sum {
	struct op_trace_key key;
	uint64_t count, cycles;
};

/* A zeroed one is empty. */
struct op_trace_sums {
	OP_VEC(struct op_trace_sum) list;
	struct op_index index;
};

static inline uint64_t op_trace_key_hash(struct op_trace_key key)
{
	return op_hash(op_hash(key.vcpu, key.address), (uint32_t)key.cause << 16 | key.cpu);
}

/* NULL if there is none. Valid until the next is added. */
static inline struct op_trace_sum *op_trace_sums_find(const struct op_trace_sums *sums,
						      struct op_trace_key key)
{
	op_index_each(id, &sums->index, op_trace_key_hash(key))
		if (!memcmp(&sums->list.items[id].key, &key, sizeof(key)))
			return &sums->list.items[id];
	return NULL;
}

/* Adds one occurrence. False when out of memory. */
op_must_check static inline bool op_trace_sums_add(struct op_trace_sums *sums,
						   struct op_trace_key key, uint64_t cycles)
{
	struct op_trace_sum *sum = op_trace_sums_find(sums, key);

	if (!sum)
		return op_vec_push(&sums->list, (struct op_trace_sum){ key, 1, cycles }) &&
		       op_index_add(&sums->index, op_trace_key_hash(key), sums->list.count - 1);
	sum->count++;
	sum->cycles += cycles;
	return true;
}

static inline void op_trace_sums_clear(struct op_trace_sums *sums)
{
	sums->list.count = 0;
	op_index_clear(&sums->index);
}

static inline void op_trace_sums_free(struct op_trace_sums *sums)
{
	op_vec_free(&sums->list);
	op_index_free(&sums->index);
}
