// SPDX-License-Identifier: GPL-3.0-or-later
/* An .eh_frame_hdr, which says for each function where its entry in .eh_frame is. */
#pragma once

#include "daemon/unwind/section.h"
#include "libutil/vec.h"

/* In an index that we make, both numbers count from the address of the frames. */
struct op_index_row {
	int32_t function;
	uint32_t entry;
};

typedef OP_VEC(struct op_index_row) op_index_rows;

/* Leaves out a function that is too far from the @frames. False when out of memory. */
op_must_check bool op_index_rows_add(op_index_rows *rows, const struct op_unwind_section *frames,
				     uint64_t function, uint64_t entry);

/* Sorts the @rows, and makes an index of them. It is empty if they are, or when out of memory. */
struct op_unwind_section op_frame_index_make(op_index_rows *rows,
					     const struct op_unwind_section *frames);

/* The rows of @index. They are empty unless it has the usual form, and is that of @frames. */
struct op_cursor op_frame_index_rows(const struct op_unwind_section *index,
				     const struct op_unwind_section *frames);

/* The address of the entry for the last function that begins at or before @address. */
bool op_frame_index_find(const struct op_unwind_section *index, struct op_cursor rows,
			 uint64_t address, uint64_t *ret);
