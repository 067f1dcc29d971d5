// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The two forms differ in the word after an entry's length. In .debug_frame it is all ones in a
 * common entry, and in a function's entry it is the offset of that. In .eh_frame it is 0, or the
 * distance back to the common entry.
 */
#include "daemon/unwind/debug_frame.h"

#include <dwarf.h>

#include "libutil/vec.h"

/* The index and the frames get the same address, and both numbers count from that. */
struct row {
	int32_t function;
	uint32_t entry;
};

typedef OP_VEC(struct row) row_list;

static int compare_rows(const void *a, const void *b)
{
	return OP_COMPARE(((const struct row *)a)->function, ((const struct row *)b)->function);
}

static uint64_t take_number(struct op_cursor *in, size_t size)
{
	return size == sizeof(uint64_t) ? op_cursor_u64(in) : op_cursor_u32(in);
}

/* The entry of a function that the linker has dropped stays, with address 0 or all ones. */
static bool is_code(const struct op_code_ranges *code, uint64_t address)
{
	for (size_t i = 0; address && i < code->count; i++)
		if (address - code->items[i].address < code->items[i].size)
			return true;
	return false;
}

static bool convert_entries(struct op_unwind_section *frames, struct op_elf_kind kind,
			    const struct op_code_ranges *code, row_list *rows)
{
	for (struct op_cursor in = op_cursor_of(frames->bytes, frames->size); in.left;) {
		const size_t start = frames->size - in.left;
		const uint32_t length = op_cursor_u32(&in);
		const size_t id_size = length == UINT32_MAX ? 8 : 4;
		struct op_cursor entry =
			op_cursor_take(&in, id_size == 8 ? op_cursor_u64(&in) : length);
		const size_t id_at = frames->size - in.left - entry.left;
		const uint64_t id = take_number(&entry, id_size);
		const bool is_common = id == (id_size == 8 ? UINT64_MAX : UINT32_MAX);
		const uint64_t new_id = htole64(is_common ? 0 : id_at - id);

		if (entry.failed)
			continue;
		memcpy((uint8_t *)frames->bytes + id_at, &new_id, id_size);

		const uint64_t function = take_number(&entry, op_elf_kind_word_size(kind));
		const struct row row = { (int32_t)(function - frames->address), start };

		if (!is_common && id < start && is_code(code, function) &&
		    frames->address + row.function == function && !op_vec_push(rows, row))
			return false;
	}
	return true;
}

struct op_unwind_section op_debug_frame_convert(struct op_unwind_section *frames,
						struct op_elf_kind kind,
						const struct op_code_ranges *code)
{
	static const uint8_t form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	op_autovec row_list rows = { 0 };
	op_autobuffer struct op_buffer index = { 0 };

	frames->address = code->items[0].address;
	if (frames->size > INT32_MAX || !convert_entries(frames, kind, code, &rows) || !rows.count)
		return (struct op_unwind_section){ 0 };
	op_vec_sort(&rows, compare_rows);
	op_buffer_put(&index, form, sizeof(form));
	op_buffer_put_le(&index, -sizeof(form), 4); /* from here to the frames */
	op_buffer_put_le(&index, rows.count, 4);
	op_vec_each(row, &rows) {
		op_buffer_put_le(&index, (uint32_t)row->function, 4);
		op_buffer_put_le(&index, row->entry, 4);
	}
	if (index.failed)
		return (struct op_unwind_section){ 0 };
	return (struct op_unwind_section){ op_steal(index.data), index.size, frames->address };
}
