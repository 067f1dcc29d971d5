// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A file of which any page may be missing, and that takes time to read. All in this folder reads
 * ELF files through it. Their bytes may be hostile, and may differ from one read to the next.
 */
#pragma once

#include "libutil/cleanup.h"
#include "libutil/cursor.h"

#define OP_SPARSE_PAGE_SIZE 4096

struct op_sparse_file {
	/* Returns how many of the @size bytes at @offset it copied. All lie in the file. */
	size_t (*fetch)(struct op_sparse_file *file, uint64_t offset, void *to, size_t size);
	uint64_t size;
	size_t pages_left; /* that may be asked for before reading is put off */
	bool is_put_off;   /* time is up: what could not be read may well be there */
};

struct op_extent {
	uint64_t offset, size;
};

static inline bool op_sparse_holds(const struct op_sparse_file *file, struct op_extent extent)
{
	return extent.offset <= file->size && extent.size <= file->size - extent.offset;
}

static inline size_t op_sparse_left_in_page(uint64_t offset)
{
	return OP_SPARSE_PAGE_SIZE - offset % OP_SPARSE_PAGE_SIZE;
}

/* Copies up to @size bytes into @to, as far as the first that is missing, and yields them. */
static inline struct op_cursor op_sparse_read(struct op_sparse_file *file, uint64_t offset,
					      void *to, size_t size)
{
	size_t got = 0;

	file->is_put_off |= !file->pages_left;
	if (!file->is_put_off && size && offset < file->size)
		got = file->fetch(file, offset, to, OP_MIN(size, file->size - offset));
	file->pages_left -= OP_MIN(file->pages_left, 1 + got / OP_SPARSE_PAGE_SIZE);
	return op_cursor_of(to, got);
}

/* The same, but the cursor has failed unless all were there. */
static inline struct op_cursor op_sparse_read_all(struct op_sparse_file *file, uint64_t offset,
						  void *to, size_t size)
{
	struct op_cursor bytes = op_sparse_read(file, offset, to, size);

	return op_cursor_take(&bytes, size);
}
