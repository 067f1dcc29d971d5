// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/index.h"

#define FIRST_CAPACITY 16
#define MAX_CAPACITY (UINT32_C(1) << 31)

static void place(struct op_index *index, struct op_index_slot slot)
{
	uint32_t at = slot.hash & index->mask;

	while (index->slots[at].id != OP_NONE)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
	index->count++;
}

static bool grow(struct op_index *index)
{
	size_t old_capacity = index->slots ? (size_t)index->mask + 1 : 0;
	size_t capacity = index->slots ? 2 * old_capacity : FIRST_CAPACITY;
	struct op_index grown = { .mask = capacity - 1 };

	if (old_capacity == MAX_CAPACITY)
		return false;
	grown.slots = reallocarray(NULL, capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	op_index_clear(&grown);
	for (size_t i = 0; i < old_capacity; i++)
		if (index->slots[i].id != OP_NONE)
			place(&grown, index->slots[i]);
	free(index->slots);
	*index = grown;
	return true;
}

bool op_index_add(struct op_index *index, uint64_t hash, size_t id)
{
	bool full = !index->slots || index->count >= index->mask - index->mask / 4;

	if (id >= OP_NONE || (full && !grow(index)))
		return false;
	place(index, (struct op_index_slot){ (uint32_t)hash, id });
	return true;
}

void op_index_remove(struct op_index *index, uint64_t hash, uint32_t id)
{
	struct op_index_slot *slots = index->slots;
	uint32_t mask = index->mask, hole = hash & mask;

	if (!slots)
		return;
	for (; slots[hole].id != id; hole = (hole + 1) & mask)
		if (slots[hole].id == OP_NONE)
			return;
	/* Close the hole with any later slot whose probe passes over it: no tombstones. */
	for (uint32_t at = (hole + 1) & mask; slots[at].id != OP_NONE; at = (at + 1) & mask) {
		if (((at - slots[at].hash) & mask) >= ((at - hole) & mask)) {
			slots[hole] = slots[at];
			hole = at;
		}
	}
	slots[hole].id = OP_NONE;
	index->count--;
}

void op_index_clear(struct op_index *index)
{
	if (index->slots)
		memset(index->slots, 0xff, ((size_t)index->mask + 1) * sizeof(*index->slots));
	index->count = 0;
}

void op_index_free(struct op_index *index)
{
	free(index->slots);
	*index = (struct op_index){ 0 };
}

void op_index_renumber(struct op_index *index, uint64_t hash, uint32_t from, uint32_t to)
{
	op_index_remove(index, hash, from);
	place(index, (struct op_index_slot){ (uint32_t)hash, to });
}
