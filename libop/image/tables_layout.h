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

#include "libop/image/tables.h"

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

op_must_check struct op_error *op_tables_locate(struct op_tables_memory memory,
						struct op_tables_layout *ret);

/* Takes one name off @names, as the numbers of its tokens. The first letter is the type. */
struct op_cursor op_tables_next_name(struct op_cursor *names);

uint64_t op_tables_address(const struct op_tables_layout *layout, uint32_t symbol);
