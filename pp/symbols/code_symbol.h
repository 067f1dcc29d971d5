// SPDX-License-Identifier: GPL-3.0-or-later
/* What the readers of symbol tables hand over. */
#pragma once

#include <string.h>

#include "libop/image/symtab.h"

/* A symbol in a section of code. */
struct op_code_symbol {
	const char *name; /* valid during the visit */
	uint64_t start, size;
	uint64_t limit; /* how far it may reach if it has no size */
	enum op_binding binding;
	bool in_source_file; /* a local one that follows the symbol of its source file */
	bool is_indirect;    /* its address is that of its resolver */
};

typedef struct op_error *op_symbol_visitor(void *arg, const struct op_code_symbol *symbol);

/* Assemblers and annobin leave marks that are no functions. */
static inline bool op_is_name_of_code(const char *name, bool is_typed_as_function)
{
	return name[0] && (is_typed_as_function || (name[0] != '.' && name[0] != '$'));
}

/* Whether programs that are linked today cannot see the symbol, as with cfree@GLIBC_2.2.5. */
static inline bool op_is_name_of_old_version(const char *name)
{
	const char *at = strchr(name, '@');

	return at && at[1] != '@';
}
