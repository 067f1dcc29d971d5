// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/frame_table.h"

#include "daemon/unwind/frame_index.h"
#include "daemon/unwind/frame_program.h"

/* It ends at the first end mark. BOLT leaves entries beyond one, but it leaves an index too. */
static struct op_unwind_section make_index(const struct op_frame_table *table)
{
	op_autovec op_index_rows rows = { 0 };
	struct op_frame_entry entry;

	for (uint64_t at = 0, next; op_frame_entry_next(&table->frames, at, &next); at = next)
		if (op_frame_entry_read(&table->frames, table->kind, at, &entry) && entry.size &&
		    !op_index_rows_add(&rows, &table->frames, entry.start, at))
			return (struct op_unwind_section){ 0 };
	return op_frame_index_make(&rows, &table->frames);
}

void op_frame_table_open(struct op_frame_table *table, struct op_elf_kind kind,
			 struct op_unwind_section index, struct op_unwind_section frames,
			 uint64_t limit)
{
	*table = (struct op_frame_table){ kind, index, frames,
					  op_frame_index_rows(&index, &frames) };
	if (!table->rows.left) {
		op_unwind_section_free(&table->index);
		table->index = make_index(table);
		table->rows = op_frame_index_rows(&table->index, &table->frames);
	}
	if (!table->rows.left || !frames.size || op_frame_table_size(table) > limit)
		op_frame_table_close(table);
}

void op_frame_table_close(struct op_frame_table *table)
{
	op_unwind_section_free(&table->index);
	op_unwind_section_free(&table->frames);
	*table = (struct op_frame_table){ 0 };
}

bool op_frame_table_find(const struct op_frame_table *table, uint64_t address, int64_t *credit,
			 struct op_rule *rule)
{
	struct op_frame_entry entry;
	uint64_t place;

	if (!op_frame_index_find(&table->index, table->rows, address, &place) ||
	    !op_frame_entry_read(&table->frames, table->kind, place - table->frames.address,
				 &entry) ||
	    address - entry.start >= entry.size)
		return false;

	const size_t size = entry.opening.left + entry.program.left;

	if (size > OP_CHEAP_PROGRAM_SIZE) {
		if (*credit <= 0)
			return false;
		*credit -= (int64_t)size;
	}
	return op_frame_program_run(&entry, address, rule);
}
