// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Decodes the kallsyms tables that x86-64 Linux keeps among its read-only data, with no symbol to
 * say where they are. The bytes may be hostile, but must not change during a call.
 */
#pragma once

#include "libop/image/kernel.h"
#include "libop/image/tables_layout.h"

/* Where the kernel's ELF notes are; both 0 if the tables do not say. */
struct op_tables_notes {
	uint64_t start, end;
};

/*
 * Gives a kernel with symbols and, if that is in @memory too, its banner. With no tables, fails
 * with OP_ERR_NOT_FOUND.
 */
op_must_check struct op_error *op_tables_decode(struct op_tables_memory memory,
						struct op_tables_notes *ret_notes,
						struct op_kernel **ret);
