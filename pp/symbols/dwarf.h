// SPDX-License-Identifier: GPL-3.0-or-later
/* Opens DWARF for libdw, and does what libdw cannot or must not do for itself. */
#pragma once

#include <elfutils/libdw.h>

#include "libutil/vec.h"
#include "pp/symbols/object.h"

/* A zeroed one may be closed. */
struct op_dwarf {
	Dwarf *dwarf;
	Elf *elf;
	struct op_cursor debug_line; /* unpacked and relocated */
	OP_VEC(void *) unpacked;
};

/*
 * Borrows @object. libdw is kept from opening any file, so dwz's shared one must be handed to it
 * with dwarf_setalt(). In a kernel module, addresses are offsets in .text.
 */
op_must_check struct op_error *op_dwarf_open(struct op_dwarf *dwarf,
					     const struct op_object *object);
void op_dwarf_close(struct op_dwarf *dwarf);
