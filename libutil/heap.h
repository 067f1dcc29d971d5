// SPDX-License-Identifier: GPL-3.0-or-later
/* A binary heap, for merging streams by time. The first item is the earliest. */
#pragma once

#include <stdint.h>

#include "libutil/vec.h"

struct op_heap_item {
	uint64_t time;
	void *stream;
};

typedef OP_VEC(struct op_heap_item) op_heap;

/* Puts item @at in its place, once its time has risen or it was put there from the end. */
static inline void op_heap_sink(op_heap *heap, size_t at)
{
	struct op_heap_item *items = heap->items, moving = items[at];

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count && items[child + 1].time < items[child].time)
			child++;
		if (moving.time <= items[child].time)
			break;
		items[at] = items[child];
	}
	items[at] = moving;
}

/* Makes a heap of items that were pushed in any order. */
static inline void op_heap_build(op_heap *heap)
{
	for (size_t at = heap->count / 2; at--;)
		op_heap_sink(heap, at);
}

/* The first stream goes on at @time. */
static inline void op_heap_postpone(op_heap *heap, uint64_t time)
{
	heap->items[0].time = time;
	op_heap_sink(heap, 0);
}

static inline void op_heap_pop(op_heap *heap)
{
	op_vec_swap_remove(heap, 0);
	op_heap_sink(heap, 0);
}
