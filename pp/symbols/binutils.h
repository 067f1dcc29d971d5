// SPDX-License-Identifier: GPL-3.0-or-later
/* All use of libbfd, which has no stable interface and is not thread-safe. */
#pragma once

#include "pp/symbols/code_symbol.h"
#include "pp/symbols/object.h"

enum op_symbol_table {
	OP_TABLE_SYMTAB,
	OP_TABLE_DYNSYM,
};

/*
 * Visits the code symbols of one table, in no order, and stops at the visitor's first error. A
 * table that is absent is empty. Of a kernel module, only the symbols in .text are visited.
 * After OP_ERR_BUSY, the file has changed and those that were visited are void.
 */
op_must_check struct op_error *op_symbols_visit(const struct op_object *object,
						enum op_symbol_table table,
						op_symbol_visitor *visit, void *arg);
