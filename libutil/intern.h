// SPDX-License-Identifier: GPL-3.0-or-later
/* Interned strings: equal strings get one small number. A zeroed pool is empty. */
#pragma once

#include "libutil/arena.h"
#include "libutil/index.h"
#include "libutil/vec.h"

struct op_strings {
	OP_VEC(const char *) list; /* by number; the strings never move */
	struct op_index index;
	struct op_arena arena;
};

/* The number of the @length bytes at @text, which hold no NUL. OP_NONE when out of memory. */
uint32_t op_strings_add(struct op_strings *strings, const char *text, size_t length);

/* The pool's copy of @text, so that equal strings are equal pointers. NULL when out of memory. */
const char *op_strings_intern(struct op_strings *strings, const char *text);

/* The length of all the strings from number @first on. */
size_t op_strings_length_from(const struct op_strings *strings, size_t first);

void op_strings_free(struct op_strings *strings);
