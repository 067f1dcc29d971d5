// SPDX-License-Identifier: GPL-3.0-or-later
/* A short look at a section. A large one is mapped, since copying it would cost more than the look.
 */
#pragma once

#include <byteswap.h>

#include "libop/image/headers.h"
#include "libutil/map_guard.h"
#include "pp/symbols/object.h"

/*
 * If the file is written to meanwhile, the bytes may change or turn into zeros. Even then, a string
 * that begins in a view whose last byte was once a NUL has an end. Views close in reverse order.
 */
struct op_section_view {
	struct op_cursor bytes; /* empty if they cannot be read */
	void *map;
	size_t map_size;
	struct op_map_guard guard;
};

struct op_section_view op_section_view_open(const struct op_object *object,
					    const struct op_section *section);
void op_section_view_close(struct op_section_view *view);
#define op_autoview op_cleanup(op_section_view_close)

/* The next entry in the bytes of a symbol table. In a big-endian file, its address is not read. */
static inline struct op_symbol_entry op_object_take_symbol(const struct op_object *object,
							   struct op_cursor *table)
{
	const struct op_symbol_entry entry = op_symbol_entry_take(table, op_object_is_wide(object));

	if (object->header.e_ident[EI_DATA] != ELFDATA2MSB)
		return entry;
	return (struct op_symbol_entry){ bswap_32(entry.name), entry.info,
					 .section = bswap_16(entry.section) };
}
