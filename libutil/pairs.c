// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/pairs.h"

uint32_t op_pairs_add(struct op_pairs *pairs, uint32_t first, uint32_t second)
{
	uint64_t hash = op_hash(0, (uint64_t)first << 32 | second);
	size_t next = pairs->list.count;

	if (!op_vec_reserve(&pairs->list, next + 1) || !pairs->list.items)
		return OP_NONE;
	op_index_each(id, &pairs->index, hash)
		if (pairs->list.items[id].first == first && pairs->list.items[id].second == second)
			return id;
	if (!op_index_add(&pairs->index, hash, next))
		return OP_NONE;
	pairs->list.items[pairs->list.count++] = (struct op_pair){ first, second };
	return next;
}

void op_pairs_free(struct op_pairs *pairs)
{
	op_vec_free(&pairs->list);
	op_index_free(&pairs->index);
}
