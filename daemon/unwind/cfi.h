// SPDX-License-Identifier: GPL-3.0-or-later
/* The call frame information of a binary: how to get from any place in it to the caller. */
#pragma once

#include "daemon/unwind/rule.h"
#include "daemon/unwind/section.h"

struct op_cfi;

/* Reads all that it needs from @fd. It holds at most @limit bytes. NULL if nothing is usable. */
struct op_cfi *op_cfi_load(int fd, uint64_t limit);
/* Copies an .eh_frame of the segments @code, and its .eh_frame_hdr, which may be empty. */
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
