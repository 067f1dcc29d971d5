// SPDX-License-Identifier: GPL-3.0-or-later
/* All use of libbfd, which has no stable interface and is not thread-safe. */
#pragma once

#include "libop/image/symtab.h"
#include "pp/symbols/object.h"

enum op_symbol_table {
	OP_TABLE_SYMTAB,
	OP_TABLE_DYNSYM,
};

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

/*
 * Visits the code symbols of one table, in no order, and stops at the visitor's first error. A
 * table that is absent is empty. Of a kernel module, only the symbols in .text are visited.
 */
op_must_check struct op_error *op_symbols_visit(const struct op_object *object,
						enum op_symbol_table table,
						op_symbol_visitor *visit, void *arg);
