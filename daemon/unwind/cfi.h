// SPDX-License-Identifier: GPL-3.0-or-later
/* The call frame information of a binary: how to get from any place in it to the caller. */
#pragma once

#include "daemon/unwind/expression.h"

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
	bool is_plt;	      /* a stub that the linker did not describe; no recipes then */
	uint8_t nr_saved;
	struct op_recipe saved[];
};

struct op_cfi;

/* Reads all that it needs from @fd. NULL if that is over @limit bytes, or nothing is usable. */
struct op_cfi *op_cfi_load(int fd, uint64_t limit);
/* How much it has read; 0 for NULL. */
uint64_t op_cfi_size(const struct op_cfi *cfi);
/* Accepts NULL. */
void op_cfi_free(struct op_cfi *cfi);

/* Empties its cache of rules if that takes over @limit bytes. */
void op_cfi_trim(struct op_cfi *cfi, size_t limit);

/* The rule at @offset in the file, or NULL. Borrowed until the next call. */
const struct op_rule *op_cfi_find(struct op_cfi *cfi, uint64_t offset);
