// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/intern.h"

uint32_t op_strings_add(struct op_strings *strings, const char *text, size_t length)
{
	uint64_t hash = op_hash_bytes(0, text, length);
	size_t next = strings->list.count;

	op_index_each(id, &strings->index, hash) {
		const char *known = strings->list.items[id];

		if (!strncmp(known, text, length) && !known[length])
			return id;
	}

	const char *copy = op_arena_strndup(&strings->arena, text, length);

	if (!copy || !op_vec_reserve(&strings->list, next + 1) ||
	    !op_index_add(&strings->index, hash, next))
		return OP_NONE;
	strings->list.items[strings->list.count++] = copy;
	return next;
}

const char *op_strings_intern(struct op_strings *strings, const char *text)
{
	uint32_t id = op_strings_add(strings, text, strlen(text));

	return id == OP_NONE ? NULL : strings->list.items[id];
}

size_t op_strings_length_from(const struct op_strings *strings, size_t first)
{
	size_t length = 0;

	for (size_t i = first; i < strings->list.count; i++)
		length += strlen(strings->list.items[i]);
	return length;
}

void op_strings_free(struct op_strings *strings)
{
	op_vec_free(&strings->list);
	op_index_free(&strings->index);
	op_arena_free(&strings->arena);
}
