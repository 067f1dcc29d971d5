// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Locates the kallsyms tables. These are the orders in which Linux has written them:
 *
 *	up to 6.1	offsets, base, count, names, markers, tokens, token index
 *	6.2 and 6.3	the same, with an index by name before the tokens; later 6.1 releases too
 *	6.4 to 6.19	count, names, markers, tokens, token index, offsets, base, index by name
 *	from 7.0	the same with no base, and aligned to 4 bytes in place of 8
 *
 * The count and the markers were 64 bits wide up to 4.19. No version number is trusted, since
 * distributions port such changes back: each table is found from the one before, and checked.
 */
#pragma once

#include "libutil/cursor.h"
#include "libutil/error.h"
#include "libutil/text.h"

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

enum op_tables_encoding {
	OP_TABLES_FROM_BASE,  /* unsigned, from the base */
	OP_TABLES_PER_CPU,    /* up to 6.14: if negative, from the base; else absolute */
	OP_TABLES_FROM_PLACE, /* from 7.0: signed, from the offset's own address */
};

struct op_tables_layout {
	struct op_span tokens[256];
	uint32_t count;
	struct op_cursor names;
	struct op_cursor offsets;
	enum op_tables_encoding encoding;
	uint64_t base; /* for OP_TABLES_FROM_PLACE, the address of the offsets */
};

/* Whether the token table, which lies amid the others, is in @memory. Far cheaper than decoding. */
bool op_tables_have_tokens(struct op_tables_memory memory);

op_must_check struct op_error *op_tables_locate(struct op_tables_memory memory,
						struct op_tables_layout *ret);

/* Takes one name off @names, as the numbers of its tokens. The first letter is the type. */
struct op_cursor op_tables_next_name(struct op_cursor *names);

uint64_t op_tables_address(const struct op_tables_layout *layout, uint32_t symbol);
