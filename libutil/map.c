// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/map.h"

static uint32_t find(const struct op_map *map, uint64_t key)
{
	op_index_each(id, &map->index, op_hash(0, key))
		if (map->entries.items[id].key == key)
			return id;
	return OP_NONE;
}

bool op_map_put(struct op_map *map, uint64_t key, void *value)
{
	uint32_t id = find(map, key);

	if (id != OP_NONE) {
		map->entries.items[id].value = value;
		return true;
	}
	return op_vec_reserve(&map->entries, map->entries.count + 1) &&
	       op_index_add(&map->index, op_hash(0, key), map->entries.count) &&
	       op_vec_push(&map->entries, (struct op_map_entry){ key, value });
}

void *op_map_remove(struct op_map *map, uint64_t key)
{
	uint32_t id = find(map, key), last = map->entries.count - 1;

	if (id == OP_NONE)
		return NULL;

	void *value = map->entries.items[id].value;

	op_index_remove(&map->index, op_hash(0, key), id);
	if (id != last)
		op_index_renumber(&map->index, op_hash(0, map->entries.items[last].key), last, id);
	op_vec_swap_remove(&map->entries, id);
	return value;
}

void op_map_free(struct op_map *map)
{
	op_vec_free(&map->entries);
	op_index_free(&map->index);
}
