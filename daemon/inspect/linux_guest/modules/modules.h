// SPDX-License-Identifier: GPL-3.0-or-later
/* A guest's modules, and their symbols, from its kernel's list of them. */
#pragma once

#include "daemon/inspect/linux_guest/modules/module_list.h"
#include "daemon/machine/modules.h"

struct op_guest_modules;

/* Borrows @view. NULL when out of memory. */
struct op_guest_modules *op_guest_modules_new(struct op_linux_view *view);
/* Accepts NULL. Reads nothing of the guest. */
void op_guest_modules_free(struct op_guest_modules *modules);

/*
 * Brings @table up to date for a sample at @address, and for no other: it holds only the modules
 * that have been sampled. That is cheap, and leaves table->listed_ns alone, so the machine asks for
 * every address. False when out of memory.
 */
op_must_check bool op_guest_modules_update(struct op_guest_modules *modules, uint64_t address,
					   struct op_modules *table);

/* The module whose code holds @address right now. */
bool op_guest_modules_find(struct op_guest_modules *modules, uint64_t address,
			   struct op_guest_module *ret);
