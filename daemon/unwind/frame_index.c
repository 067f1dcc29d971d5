// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/frame_index.h"

#include <dwarf.h>

#include "libutil/prefetch.h"

#define ROW_SIZE 8

/* The version, and the encodings of the frames' address, of the number of rows, and of a row. */
static const uint8_t usual_form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				      DW_EH_PE_datarel | DW_EH_PE_sdata4 };

bool op_index_rows_add(op_index_rows *rows, const struct op_unwind_section *frames,
		       uint64_t function, uint64_t entry)
{
	const struct op_index_row row = { (int32_t)(function - frames->address), entry };

	return frames->address + row.function != function || entry > INT32_MAX ||
	       op_vec_push(rows, row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct op_index_row *a = left, *b = right;

	/* Of two entries for one function, a search finds the one that comes first in the table. */
	return OP_COMPARE(a->function, b->function) ?: OP_COMPARE(b->entry, a->entry);
}

struct op_unwind_section op_frame_index_make(op_index_rows *rows,
					     const struct op_unwind_section *frames)
{
	op_autobuffer struct op_buffer index = { 0 };

	op_vec_sort(rows, compare_rows);
	op_buffer_put(&index, usual_form, sizeof(usual_form));
	op_buffer_put_le(&index, -sizeof(usual_form), 4); /* from here to the frames */
	op_buffer_put_le(&index, rows->count, 4);
	op_buffer_reserve(&index, rows->count * ROW_SIZE);
	op_vec_each(row, rows) {
		op_buffer_put_le(&index, (uint32_t)row->function, 4);
		op_buffer_put_le(&index, row->entry, 4);
	}
	if (index.failed || !rows->count)
		return (struct op_unwind_section){ 0 };
	return (struct op_unwind_section){ op_steal(index.data), index.size, frames->address };
}

static uint64_t take_address(const struct op_unwind_section *index, struct op_cursor *in)
{
	return index->address + (int32_t)op_cursor_u32(in);
}

struct op_cursor op_frame_index_rows(const struct op_unwind_section *index,
				     const struct op_unwind_section *frames)
{
	struct op_cursor in = op_cursor_of(index->bytes, index->size);
	const void *form = op_cursor_bytes(&in, sizeof(usual_form));

	if (!form || memcmp(form, usual_form, sizeof(usual_form)) != 0 ||
	    take_address(index, &in) + sizeof(usual_form) != frames->address)
		op_cursor_fail(&in);
	return op_cursor_take(&in, ROW_SIZE * (uint64_t)op_cursor_u32(&in));
}

bool op_frame_index_find(const struct op_unwind_section *index, struct op_cursor rows,
			 uint64_t address, uint64_t *ret)
{
	size_t low = 0;

	for (size_t high = rows.left / ROW_SIZE; low < high;) {
		const size_t middle = (low + high) / 2;
		struct op_cursor row = op_cursor_at(rows, middle * ROW_SIZE);

		op_prefetch(rows.at + (low + middle) / 2 * ROW_SIZE);
		op_prefetch(rows.at + (middle + high) / 2 * ROW_SIZE);
		if (take_address(index, &row) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	op_cursor_skip(&rows, low * ROW_SIZE - sizeof(uint32_t));
	*ret = take_address(index, &rows);
	return true;
}
