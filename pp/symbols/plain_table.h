// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Reads a symbol table in place. libbfd copies all its strings and builds a record of each symbol,
 * which takes several times as long. A table is plain if it is as linkers write them, in a linked
 * little-endian file. Then both readers find the same symbols; any other table is left to libbfd.
 */
#pragma once

#include "pp/symbols/code_symbol.h"
#include "pp/symbols/object.h"

/* Visits the code symbols of .dynsym or .symtab, or none if the table is not plain. */
op_must_check struct op_error *op_plain_table_visit(const struct op_object *object, bool dynamic,
						    op_symbol_visitor *visit, void *arg,
						    bool *ret_is_plain);
