// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The two forms differ in the word after an entry's length. In .debug_frame it is all ones in a
 * common entry, and in a function's entry it is the offset of that. In .eh_frame it is 0, or the
 * distance back to the common entry.
 */
#include "daemon/unwind/debug_frame.h"

#include "daemon/unwind/frame_index.h"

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
			    const struct op_code_ranges *code, op_index_rows *rows)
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

		if (!is_common && id < start && is_code(code, function) &&
		    !op_index_rows_add(rows, frames, function, start))
			return false;
	}
	return true;
}

struct op_unwind_section op_debug_frame_convert(struct op_unwind_section *frames,
						struct op_elf_kind kind,
						const struct op_code_ranges *code)
{
	op_autovec op_index_rows rows = { 0 };

	frames->address = code->items[0].address;
	if (!convert_entries(frames, kind, code, &rows))
		return (struct op_unwind_section){ 0 };
	return op_frame_index_make(&rows, frames);
}
