// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Decodes the kallsyms tables that x86-64 Linux keeps among its read-only data, with no symbol to
 * say where they are. The bytes may be hostile, but must not change during a call.
 */
#pragma once

#include "libop/image/kernel.h"
#include "libutil/cursor.h"

/* Linux, wherever it is loaded, lies at or above this. */
#define OP_LINUX_MAP_START UINT64_C(0xffffffff80000000)

#define OP_TABLES_MAX_SYMBOLS (1 << 20)
/* The most bytes that the tokens take, with their index, and the most that are needed after it. */
#define OP_TABLES_TOKENS_SIZE 8192
#define OP_TABLES_TAIL_SIZE (4 * OP_TABLES_MAX_SYMBOLS + 16)

struct op_tables_memory {
	struct op_cursor bytes;
	uint64_t address; /* of the first byte; a multiple of 8 */
};

/* Where the kernel's ELF notes are; both 0 if the tables do not say. */
struct op_tables_notes {
	uint64_t start, end;
};

/* Whether the token table, which lies amid the others, is in @memory. Far cheaper than decoding. */
bool op_tables_have_tokens(struct op_tables_memory memory);

/*
 * Gives a kernel with symbols and, if that is in @memory too, its banner. With no tables, fails
 * with OP_ERR_NOT_FOUND.
 */
op_must_check struct op_error *op_tables_decode(struct op_tables_memory memory,
						struct op_tables_notes *ret_notes,
						struct op_kernel **ret);
