// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/jit_names.h"

void op_jit_names_free(struct op_jit_names *names)
{
	op_vec_free(&names->entries);
	op_arena_free(&names->arena);
	*names = (struct op_jit_names){ 0 };
}

bool op_jit_names_want(struct op_jit_names *names, uint64_t address)
{
	return op_vec_push(&names->entries, (struct op_jit_entry){ .address = address });
}

static int compare_addresses(const void *a, const void *b)
{
	const struct op_jit_entry *x = a, *y = b;

	return OP_COMPARE(x->address, y->address);
}

/* The position of the first entry at or above @address. */
static size_t search(const struct op_jit_names *names, uint64_t address)
{
	size_t low = 0;

	for (size_t high = names->entries.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (names->entries.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Shortens the way for the next caller, so that many lines over one range stay cheap. */
static size_t next_unnamed(struct op_jit_names *names, size_t from)
{
	struct op_jit_entry *entries = names->entries.items;
	size_t to = from;

	while (to < names->entries.count && entries[to].skip)
		to += entries[to].skip;
	for (size_t step; from < to; from += step) {
		step = entries[from].skip;
		entries[from].skip = to - from;
	}
	return to;
}

static bool next_hex(struct op_span *line, uint64_t *ret)
{
	struct op_span word;

	return op_next_word(line, &word) && op_span_number(word, 16, ret);
}

/* False when out of memory. */
static bool take_line(struct op_jit_names *names, struct op_span line)
{
	const char *copy = NULL;
	uint64_t start, size;

	line = op_span_skip_bom(line);
	if (!next_hex(&line, &start) || !next_hex(&line, &size) || size > UINT64_MAX - start)
		return true;

	struct op_span name = op_span_trim(line);

	for (size_t at = search(names, start); name.size; names->named++) {
		at = next_unnamed(names, at);
		if (at == names->entries.count || names->entries.items[at].address >= start + size)
			break;
		if (!copy)
			copy = op_arena_strndup(&names->arena, name.at,
						OP_MIN(name.size, OP_MAX_JIT_NAME));
		if (!copy)
			return false;

		struct op_jit_entry *entry = &names->entries.items[at];

		*entry = (struct op_jit_entry){ entry->address, start, start + size, copy, 1 };
	}
	return true;
}

bool op_jit_names_take(struct op_jit_names *names, struct op_span text)
{
	if (!names->is_sorted)
		op_vec_sort(&names->entries, compare_addresses);
	names->is_sorted = true;
	while (text.size && names->named < names->entries.count) {
		const char *newline = memrchr(text.at, '\n', text.size);
		size_t start = newline ? newline + 1 - text.at : 0;

		if (!take_line(names, (struct op_span){ text.at + start, text.size - start }))
			return false;
		text.size = newline ? start - 1 : 0;
	}
	return names->named < names->entries.count;
}

const struct op_jit_entry *op_jit_names_find(const struct op_jit_names *names, uint64_t address)
{
	size_t at = search(names, address);

	if (at == names->entries.count || names->entries.items[at].address != address)
		return NULL;
	return names->entries.items[at].name ? &names->entries.items[at] : NULL;
}
