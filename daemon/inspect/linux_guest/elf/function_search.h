// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Finds the functions at some offsets of an ELF file. The symbol tables stream past the offsets,
 * and only the names of the hits are read, so the size of the file costs time but no memory.
 *
 * Only a function's symbol that has a size is believed. That stays right whatever else is missing,
 * whereas one without a size seems to reach to the next that happens to be there.
 */
#pragma once

#include "daemon/inspect/linux_guest/elf/head.h"
#include "libop/image/symtab.h"

/* Why an offset may have found no function. A later one hides an earlier one. */
enum op_search_verdict {
	OP_SEARCH_STRIPPED,   /* there is no .symtab, or it lacks the local functions */
	OP_SEARCH_COMPLETE,   /* the whole of a full table was read */
	OP_SEARCH_INCOMPLETE, /* pages were missing, so another search may find more */
	OP_SEARCH_OVER_LIMIT,
};

/* Offsets between which no function starts or ends, so that they all have the same answer. */
struct op_stretch {
	uint64_t from, to;
	struct op_symbol function; /* its name is NULL if there is none */
};

struct op_function_search;

/* Copies @head and @offsets, which must ascend. NULL when out of memory. */
struct op_function_search *op_function_search_new(const struct op_elf_head *head,
						  const uint64_t *offsets, size_t count);
/* Accepts NULL. */
void op_function_search_free(struct op_function_search *search);
OP_DEFINE_CLEANUP(struct op_function_search, op_function_search_free)

/* Goes on until it has ended, or until @file is put off. False when out of memory. */
op_must_check bool op_function_search_run(struct op_function_search *search,
					  struct op_sparse_file *file);

/* These are for a search that has ended. */
enum op_search_verdict op_function_search_verdict(const struct op_function_search *search);
/* The stretch around the offset at position @at, or false past the last. It borrows the name. */
bool op_function_search_result(const struct op_function_search *search, size_t at,
			       uint64_t *ret_offset, struct op_stretch *ret);

/* How many of the ascending @offsets lie below @offset. */
static inline size_t op_offsets_below(const uint64_t *offsets, size_t count, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (offsets[middle] < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
