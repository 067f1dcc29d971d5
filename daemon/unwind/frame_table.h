// SPDX-License-Identifier: GPL-3.0-or-later
/* An .eh_frame and its index. An entry is looked at only when its function is asked for. */
#pragma once

#include "daemon/unwind/rule.h"
#include "daemon/unwind/section.h"

/* A zeroed one is empty. */
struct op_frame_table {
	struct op_elf_kind kind;
	struct op_unwind_section index, frames;
	struct op_cursor rows; /* of the index */
};

/*
 * Takes @frames and its @index, an .eh_frame_hdr that may be empty. The table stays empty if they
 * are unusable, or if it would hold more than @limit bytes.
 */
void op_frame_table_open(struct op_frame_table *table, struct op_elf_kind kind,
			 struct op_unwind_section index, struct op_unwind_section frames,
			 uint64_t limit);
void op_frame_table_close(struct op_frame_table *table);

static inline uint64_t op_frame_table_size(const struct op_frame_table *table)
{
	return table->index.size + table->frames.size;
}

/* Few functions have a longer program than this. */
#define OP_CHEAP_PROGRAM_SIZE 2048

/*
 * Fills @rule, in a zeroed op_rule_room, if the code at @address has one. It borrows from @table. A
 * program that is not cheap is run only while *@credit is above 0, and takes its size off that.
 */
bool op_frame_table_find(const struct op_frame_table *table, uint64_t address, int64_t *credit,
			 struct op_rule *rule);
