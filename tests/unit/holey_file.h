// SPDX-License-Identifier: GPL-3.0-or-later
/* A sparse file whose bytes are at hand, with holes where a test wants them. */
#pragma once

#include "daemon/inspect/linux_guest/elf/function_search.h"
#include "daemon/inspect/linux_guest/elf/unwind_copy.h"

struct holey_file {
	struct op_sparse_file file;
	const uint8_t *bytes;
	/* Page n is a hole if it is in this range, and bit n % 64 of @holes is set. */
	uint64_t holes, first_page, end_page;
	size_t pages_per_turn;
	unsigned turns;
};

static inline size_t fetch_holey(struct op_sparse_file *file, uint64_t offset, void *to,
				 size_t size)
{
	const struct holey_file *holey = (const struct holey_file *)file;
	size_t done = 0;

	if (!op_sparse_holds(file, (struct op_extent){ offset, size }))
		abort();
	while (done < size) {
		uint64_t page = (offset + done) / OP_SPARSE_PAGE_SIZE;

		if (page >= holey->first_page && page < holey->end_page &&
		    holey->holes >> page % 64 & 1)
			break;
		done += OP_MIN(size - done, op_sparse_left_in_page(offset + done));
	}
	memcpy(to, holey->bytes + offset, done);
	return done;
}

static inline struct holey_file holey_file_of(const void *bytes, size_t size)
{
	return (struct holey_file){ .file = { fetch_holey, size, SIZE_MAX, false },
				    .bytes = bytes,
				    .end_page = UINT64_MAX,
				    .pages_per_turn = SIZE_MAX };
}

static inline struct op_sparse_file *next_turn(struct holey_file *holey)
{
	holey->turns++;
	holey->file.pages_left = holey->pages_per_turn;
	holey->file.is_put_off = false;
	return &holey->file;
}

/* A search that has ended, for the caller to free. */
static inline struct op_function_search *search_holey(struct holey_file *holey,
						      const struct op_elf_head *head,
						      const uint64_t *offsets, size_t count)
{
	struct op_function_search *search = op_function_search_new(head, offsets, count);

	do {
		if (!search || !op_function_search_run(search, next_turn(holey)))
			abort();
	} while (holey->file.is_put_off);
	return search;
}

static inline struct op_unwind_result copy_holey(struct holey_file *holey,
						 const struct op_elf_head *head, size_t limit)
{
	op_cleanup(op_unwind_copy_freep) struct op_unwind_copy *copy =
		op_unwind_copy_new(head, limit);

	do {
		if (!copy || !op_unwind_copy_run(copy, next_turn(holey)))
			abort();
	} while (holey->file.is_put_off);
	return op_unwind_copy_finish(copy);
}
