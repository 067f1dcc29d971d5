// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells a damaged ELF file from a stripped one. libelf shows both as having no symbols. */
#pragma once

#include "pp/symbols/object.h"

/* What is wrong with the headers or the symbol tables of @object; or NULL. */
op_must_check struct op_error *op_object_damage(const struct op_object *object);

/* The same for just its table of @type, which is SHT_SYMTAB or SHT_DYNSYM. */
op_must_check struct op_error *op_symbol_table_damage(const struct op_object *object,
						      uint32_t type);
