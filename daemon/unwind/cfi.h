// SPDX-License-Identifier: GPL-3.0-or-later
/* The call frame information of a binary: how to get from any place in it to the caller. */
#pragma once

#include "daemon/unwind/expression.h"
#include "daemon/unwind/section.h"

/* How to find one value. Most are a register, or the frame's address, plus an offset. */
struct op_recipe {
	const Dwarf_Op *ops; /* NULL for those */
	int32_t offset;
	uint8_t nr_ops;
	uint8_t reg; /* the base of the frame's address, or the register that is restored */
};

struct op_rule {
	struct op_recipe cfa; /* the frame's address: the caller's stack pointer */
	bool is_outermost;
	bool is_signal_frame; /* its caller was interrupted, and made no call */
	bool is_plt;	      /* a stub that jumps to a function anywhere */
	bool is_go;	      /* a frame that is not empty begins with the caller's frame pointer */
	bool switches_stacks; /* so the recipes may not hold */
	uint8_t nr_saved;
	struct op_recipe saved[];
};

struct op_cfi;

/* Reads all that it needs from @fd. It holds at most @limit bytes. NULL if nothing is usable. */
struct op_cfi *op_cfi_load(int fd, uint64_t limit);
/* From an .eh_frame of the segments @code, and its .eh_frame_hdr, which may be empty. */
struct op_cfi *op_cfi_of_sections(struct op_elf_kind kind, const struct op_code_ranges *code,
				  const struct op_unwind_section *index,
				  const struct op_unwind_section *frames);
/* How much it holds; 0 for NULL. */
uint64_t op_cfi_size(const struct op_cfi *cfi);
/* Accepts NULL. */
void op_cfi_free(struct op_cfi *cfi);

/* Empties its cache of rules if that takes over @limit bytes. */
void op_cfi_trim(struct op_cfi *cfi, size_t limit);

/* The rule at @offset in the file, or NULL. Borrowed until the next call. */
const struct op_rule *op_cfi_find(struct op_cfi *cfi, uint64_t offset);
