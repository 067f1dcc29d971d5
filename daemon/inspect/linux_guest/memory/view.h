// SPDX-License-Identifier: GPL-3.0-or-later
/* A running Linux guest, as those who read its structures see it. */
#pragma once

#include "daemon/inspect/linux_guest/memory/layout.h"
#include "daemon/inspect/linux_guest/memory/memory.h"
#include "libop/image/kernel.h"
#include "libutil/cursor.h"

/* It borrows what it points to. */
struct op_linux_view {
	struct op_guest_memory *memory;
	const struct op_linux_layout *layout;
	const struct op_kernel *kernel; /* it has symbols */
	uint64_t direct_map;		/* where the kernel sees all of its memory, in order */
	uint64_t page_array;		/* where it has a struct page for each page of that */
	size_t text_left;		/* how many more bytes of its names this slice may take */
};

static inline bool op_linux_has(const struct op_linux_view *view, enum op_linux_field field)
{
	return view->layout->fields[field].size;
}

static inline uint32_t op_linux_size(const struct op_linux_view *view, enum op_linux_field field)
{
	return view->layout->fields[field].size;
}

/* The address of @field in the structure at @object. */
static inline uint64_t op_linux_at(const struct op_linux_view *view, uint64_t object,
				   enum op_linux_field field)
{
	return object + view->layout->fields[field].offset;
}

/*
 * The value of @field in the structure at @object, without a sign. It is 0 if the kernel has no
 * such field, or if that cannot be read, as when @object is NULL. So pointers can be followed one
 * after another, and checked once.
 */
uint64_t op_linux_get(const struct op_linux_view *view, uint64_t object, enum op_linux_field field);
/* The same for a structure that has been copied. */
uint64_t op_linux_get_from(const struct op_linux_layout *layout, struct op_cursor copy,
			   enum op_linux_field field);

/*
 * The word that @cpu has in the per-CPU variable @symbol. Some kernels have it as @hot_field of
 * one structure instead. 0 if it cannot be read.
 */
uint64_t op_linux_per_cpu(const struct op_linux_view *view, uint32_t cpu,
			  enum op_linux_symbol symbol, enum op_linux_field hot_field);

/* The size of a task's kernel stack: a power of two, to which the stack is aligned. */
uint64_t op_linux_stack_size(const struct op_linux_view *view);

/* Whether the slice may take @size more bytes of names that this guest has chosen. */
static inline bool op_linux_spend_text(struct op_linux_view *view, size_t size)
{
	bool fits = size <= view->text_left;

	view->text_left -= fits ? size : view->text_left;
	return fits;
}
