// SPDX-License-Identifier: GPL-3.0-or-later
/* The functions of one module of a guest, from the ELF symbols that its kernel keeps for it. */
#pragma once

#include "daemon/inspect/linux_guest/modules/module_list.h"

/* A copy of a part of a table. Names lie in the order of their symbols, so both are read in order.
 */
struct op_table_window {
	uint64_t address;
	size_t size;
	uint8_t bytes[4 * OP_GUEST_PAGE_SIZE];
};

/* A reading that may take several allowances. It begins with all but @module zeroed. */
struct op_module_symbols {
	struct op_guest_module module;
	uint64_t next;		  /* the index of a symbol */
	struct op_symtab *symtab; /* owned; from the start of the module's code */
	size_t size;		  /* about how much memory that takes */
	bool is_done;		  /* then @symtab is finished */
	struct op_table_window entries, names;
};

/*
 * Reads on until it is done, or the allowance is used up. Functions that would take @size beyond
 * @max_size stay without a name. Fails only for want of memory.
 */
op_must_check struct op_error *op_module_symbols_read(struct op_module_symbols *symbols,
						      const struct op_linux_view *view,
						      size_t max_size);

/* Zeroed if it has none that can be found. */
struct op_build_id op_module_build_id(const struct op_linux_view *view, uint64_t module);
