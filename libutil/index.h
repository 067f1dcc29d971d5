// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A hash index over an array that the caller keeps: it maps a hash to the positions that have it,
 * and the caller compares the keys. A zeroed index is empty.
 *
 *	op_index_each(id, &index, hash)
 *		if (equal(&array[id], key))
 *			return id;
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libutil/cleanup.h"
#include "libutil/hash.h"
#include "libutil/prefetch.h"

/* "No position", wherever a uint32_t refers into an array. */
#define OP_NONE UINT32_MAX

struct op_index_slot {
	uint32_t hash;
	uint32_t id; /* OP_NONE in an empty slot */
};

struct op_index {
	struct op_index_slot *slots;
	uint32_t mask;
	uint32_t count;
};

static inline uint32_t op_index_probe(const struct op_index *index, uint32_t hash, uint32_t *step)
{
	if (!index->slots)
		return OP_NONE;
	for (;;) {
		const struct op_index_slot *slot = &index->slots[(hash + (*step)++) & index->mask];

		if (slot->id == OP_NONE || slot->hash == hash)
			return slot->id;
	}
}

/* Asks the CPU to fetch where a search for @hash begins. */
static inline void op_index_prefetch(const struct op_index *index, uint64_t hash)
{
	if (index->slots)
		op_prefetch(&index->slots[hash & index->mask]);
}

/*
 * Once that has come: asks for the first of the @items, each of @size bytes, that the search will
 * look at. Returns its position, or OP_NONE.
 */
static inline uint32_t op_index_prefetch_item(const struct op_index *index, uint64_t hash,
					      const void *items, size_t size)
{
	const uint32_t id = op_index_probe(index, hash, &(uint32_t){ 0 });

	if (id != OP_NONE)
		op_prefetch((const char *)items + id * size);
	return id;
}

/* Declares @id, and sets it to each position that was added with @hash. */
// NOLINTBEGIN(bugprone-macro-parentheses): @id is a declarator
#define op_index_each(id, index, hash) \
	for (uint32_t step_ = 0, id;   \
	     (id = op_index_probe(index, (uint32_t)(hash), &step_)) != OP_NONE;)
// NOLINTEND(bugprone-macro-parentheses)

/* False when out of memory, or when @id does not fit. */
op_must_check bool op_index_add(struct op_index *index, uint64_t hash, size_t id);
void op_index_remove(struct op_index *index, uint64_t hash, uint32_t id);
/* For an item that moved from position @from to @to. */
void op_index_renumber(struct op_index *index, uint64_t hash, uint32_t from, uint32_t to);
/* Empties the index and keeps its memory. */
void op_index_clear(struct op_index *index);
void op_index_free(struct op_index *index);
