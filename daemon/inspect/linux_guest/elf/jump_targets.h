// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Some functions that a vDSO exports are one jump to the code that does the work, which has no
 * symbol. That code gets their name, as it does in a report on the vDSO of our own machine.
 */
#pragma once

#include "daemon/inspect/linux_guest/elf/symbol_tables.h"

#define OP_ELF_MAX_JUMPS 64

/* Returns how many the first symbols of @table lead to. Their sizes come from .eh_frame. */
size_t op_elf_find_jump_targets(struct op_sparse_file *file, const struct op_elf_head *head,
				const struct op_elf_table *table,
				struct op_elf_function ret[static OP_ELF_MAX_JUMPS]);
