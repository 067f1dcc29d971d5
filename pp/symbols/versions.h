// SPDX-License-Identifier: GPL-3.0-or-later
/* The versions of the symbols in .dynsym, of a little-endian file. */
#pragma once

#include "pp/symbols/object.h"

#define OP_VERSION_HIDDEN 0x8000

struct op_versions {
	struct op_cursor by_symbol; /* borrowed from the object */
	uint16_t last_own;	    /* the numbers above it are of other files' versions */
};

static inline struct op_versions op_no_versions(void)
{
	return (struct op_versions){ op_cursor_of(NULL, 0), VER_NDX_GLOBAL };
}

/* Fills @versions. False if their tables are in any way not as linkers write them. */
bool op_versions_read(const struct op_object *object, const struct op_section *symbols,
		      const struct op_section *strings, struct op_versions *versions);

static inline uint16_t op_version_of(const struct op_versions *versions, size_t symbol)
{
	struct op_cursor entry = op_cursor_at(versions->by_symbol, symbol * sizeof(GElf_Versym));

	return op_cursor_u16(&entry);
}

/* Whether programs that are linked today cannot see the symbol. */
static inline bool op_version_is_old(const struct op_versions *versions, size_t symbol)
{
	return op_version_of(versions, symbol) & OP_VERSION_HIDDEN;
}

static inline bool op_version_is_foreign(const struct op_versions *versions, size_t symbol)
{
	return (op_version_of(versions, symbol) & ~OP_VERSION_HIDDEN) > versions->last_own;
}
