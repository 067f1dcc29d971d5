// SPDX-License-Identifier: GPL-3.0-or-later
/* An .eh_frame in the hands of libdw, which sees nothing else of the binary. */
#pragma once

#include <elfutils/libdw.h>

#include "daemon/unwind/section.h"

/* A zeroed one is empty. */
struct op_frame_table {
	struct op_buffer file;
	Elf *elf;
	Dwarf_CFI *cfi;
};

/* Copies @frames and its @index, an .eh_frame_hdr that may be empty. False if they are unusable. */
bool op_frame_table_open(struct op_frame_table *table, struct op_elf_kind kind,
			 const struct op_unwind_section *index,
			 const struct op_unwind_section *frames);
void op_frame_table_close(struct op_frame_table *table);

/* What it says of the code at @address, to be free()d; or NULL. */
Dwarf_Frame *op_frame_table_find(const struct op_frame_table *table, uint64_t address);
