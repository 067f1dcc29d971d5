// SPDX-License-Identifier: GPL-3.0-or-later
/* Growable arrays. A zeroed one is empty. Growth moves the items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libutil/cleanup.h"

#define OP_VEC(type)                     \
	struct {                         \
		__typeof__(type) *items; \
		size_t count, capacity;  \
	}

op_must_check bool op_vec_grow(void *items, size_t *capacity, size_t item_size, size_t wanted);

/* Makes room for @wanted items in all. False when out of memory, as is op_vec_push(). */
#define op_vec_reserve(vec, wanted)     \
	((wanted) <= (vec)->capacity || \
	 op_vec_grow(&(vec)->items, &(vec)->capacity, sizeof(*(vec)->items), (wanted)))

#define op_vec_push(vec, ...)                     \
	(op_vec_reserve(vec, (vec)->count + 1) && \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Removes item @at by moving the last one into its place. */
#define op_vec_swap_remove(vec, at) \
	((vec)->items[at] = (vec)->items[(vec)->count - 1], (vec)->count--)

/* Declares @item as a pointer to each item in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): @item is a declarator
#define op_vec_each(item, vec)                               \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)
// NOLINTEND(bugprone-macro-parentheses)

#define op_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* @compare gets @arg as its third argument. */
#define op_vec_sort_with(vec, compare, arg)                                                 \
	((vec)->count ? qsort_r((vec)->items, (vec)->count, sizeof(*(vec)->items), compare, \
				(void *)(arg))                                              \
		      : (void)0)

#define op_vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* For a local: `op_autovec OP_VEC(int) numbers = { 0 };`. The items come first in the struct. */
#define op_autovec op_autofree
