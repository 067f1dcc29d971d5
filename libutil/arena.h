// SPDX-License-Identifier: GPL-3.0-or-later
/* Many small allocations that die together and never move. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

#include "libutil/error.h"

struct op_arena {
	struct op_arena_block *blocks;
	size_t used; /* of the newest block */
};

/* All return NULL when out of memory. Memory is zeroed, and aligned for any 64-bit field. */
void *op_arena_alloc(struct op_arena *arena, size_t size);
/* Neither zeroed nor aligned, so that short strings lie back to back. */
char *op_arena_bytes(struct op_arena *arena, size_t size);
/* @length bytes of @text, and a NUL. */
char *op_arena_strndup(struct op_arena *arena, const char *text, size_t length);
char *op_arena_strdup(struct op_arena *arena, const char *text);
op_printf_like(2) char *op_arena_printf(struct op_arena *arena, const char *format, ...);

void op_arena_free(struct op_arena *arena);
