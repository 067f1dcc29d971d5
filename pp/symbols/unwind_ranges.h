// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Where the functions of a binary begin and end, by its unwind tables. Stripping leaves those,
 * since exceptions need them. A function's cold part is a range of its own, and assembly that was
 * written without CFI directives has none.
 */
#pragma once

#include "libutil/vec.h"
#include "pp/symbols/addresses.h"
#include "pp/symbols/object.h"

struct op_unwind_range {
	uint64_t start, size; /* at link time; never empty */
};

/* A zeroed one is empty. */
struct op_unwind_ranges {
	OP_VEC(struct op_unwind_range) list; /* in order, and none overlaps another */
};

/*
 * Fills the empty @ranges from .eh_frame and an unpacked .debug_frame. It fails only for lack of
 * memory: entries that cannot be read are left out. So are those of a file that is not yet linked,
 * such as a kernel module.
 */
op_must_check struct op_error *op_unwind_ranges_read(const struct op_object *object,
						     struct op_unwind_ranges *ranges);

/*
 * The same, but only the ranges that op_unwind_range_from() gives for the settled @addresses. Of
 * one that begins after its address, only the start is right. It spares sorting all the others.
 */
op_must_check struct op_error *op_unwind_ranges_read_near(const struct op_object *object,
							  const struct op_addresses *addresses,
							  struct op_unwind_ranges *ranges);

/* The first range that ends after @address, so that it holds it or begins later; or NULL. */
const struct op_unwind_range *op_unwind_range_from(const struct op_unwind_ranges *ranges,
						   uint64_t address);

/* The range that holds @address, or NULL. */
static inline const struct op_unwind_range *
op_unwind_range_at(const struct op_unwind_ranges *ranges, uint64_t address)
{
	const struct op_unwind_range *range = op_unwind_range_from(ranges, address);

	return range && range->start <= address ? range : NULL;
}

static inline void op_unwind_ranges_free(struct op_unwind_ranges *ranges)
{
	op_vec_free(&ranges->list);
}
