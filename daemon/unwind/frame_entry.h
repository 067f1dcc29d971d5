// SPDX-License-Identifier: GPL-3.0-or-later
/* The entries of an .eh_frame. Each function has one, which builds on a common one. */
#pragma once

#include "daemon/unwind/section.h"

struct op_frame_entry {
	const struct op_unwind_section *frames;
	struct op_elf_kind kind;
	uint64_t start, size;		   /* of the function's code */
	struct op_cursor opening, program; /* the common entry's instructions, and its own */
	uint64_t code_unit, data_unit;
	uint64_t return_column;
	uint8_t address_encoding;
	bool is_signal_frame;
};

/* Where the entry after the one at @offset begins. False at the end mark, or past the end. */
bool op_frame_entry_next(const struct op_unwind_section *frames, uint64_t offset, uint64_t *ret);

/* False unless a function's entry is at @offset, in a form that linkers write. */
bool op_frame_entry_read(const struct op_unwind_section *frames, struct op_elf_kind kind,
			 uint64_t offset, struct op_frame_entry *ret);

/* Takes an address of code from @in, which is a part of @entry. */
uint64_t op_frame_entry_address(const struct op_frame_entry *entry, struct op_cursor *in);
