// SPDX-License-Identifier: GPL-3.0-or-later
/* A hash map from 64-bit keys to pointers, which it does not own. A zeroed map is empty. */
#pragma once

#include "libutil/index.h"
#include "libutil/vec.h"

struct op_map_entry {
	uint64_t key;
	void *value;
};

struct op_map {
	/* Dense. A removal moves the last entry into the gap, so remove while walking backwards. */
	OP_VEC(struct op_map_entry) entries;
	struct op_index index;
};

/* Declares @entry as a pointer to each struct op_map_entry in turn. */
#define op_map_each(entry, map) op_vec_each(entry, &(map)->entries)

/* The value, or NULL. */
static inline void *op_map_get(const struct op_map *map, uint64_t key)
{
	op_index_each(id, &map->index, op_hash(0, key))
		if (map->entries.items[id].key == key)
			return map->entries.items[id].value;
	return NULL;
}

/* Adds or replaces. False when out of memory. */
op_must_check bool op_map_put(struct op_map *map, uint64_t key, void *value);
/* The value that was removed, or NULL. */
void *op_map_remove(struct op_map *map, uint64_t key);
void op_map_free(struct op_map *map);
