// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#define FIRST_BLOCK 512
#define LARGEST_BLOCK 65536

struct op_arena_block {
	struct op_arena_block *next;
	size_t size;
	_Alignas(uint64_t) char bytes[];
};

static void *take(struct op_arena *arena, size_t size, size_t alignment)
{
	struct op_arena_block *block = arena->blocks;
	size_t at = (arena->used + alignment - 1) & ~(alignment - 1);

	if (size > SIZE_MAX / 2)
		return NULL;
	if (!block || at + size > block->size) {
		size_t usual = block ? OP_MIN(2 * block->size, LARGEST_BLOCK) : FIRST_BLOCK;
		size_t block_size = OP_MAX(size, usual);

		block = malloc(sizeof(*block) + block_size);
		if (!block)
			return NULL;
		block->next = arena->blocks;
		block->size = block_size;
		arena->blocks = block;
		at = 0;
	}
	arena->used = at + size;
	return block->bytes + at;
}

void *op_arena_alloc(struct op_arena *arena, size_t size)
{
	void *memory = take(arena, size, _Alignof(uint64_t));

	return memory ? memset(memory, 0, size) : NULL;
}

char *op_arena_bytes(struct op_arena *arena, size_t size)
{
	return take(arena, size, 1);
}

char *op_arena_strndup(struct op_arena *arena, const char *text, size_t length)
{
	char *copy = length < SIZE_MAX ? take(arena, length + 1, 1) : NULL;

	if (!copy)
		return NULL;
	if (length)
		memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

char *op_arena_strdup(struct op_arena *arena, const char *text)
{
	return op_arena_strndup(arena, text, strlen(text));
}

char *op_arena_printf(struct op_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);

	char *text = length >= 0 ? take(arena, (size_t)length + 1, 1) : NULL;

	if (text) {
		va_start(args, format);
		vsnprintf(text, (size_t)length + 1, format, args);
		va_end(args);
	}
	return text;
}

void op_arena_free(struct op_arena *arena)
{
	while (arena->blocks) {
		struct op_arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	arena->used = 0;
}
