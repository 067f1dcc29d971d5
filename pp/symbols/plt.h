// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The stubs through which x86 code calls into other files. They have no symbols, but each jumps
 * through a slot, and the slot's relocation tells what it leads to.
 */
#pragma once

#include "pp/symbols/addresses.h"
#include "pp/symbols/object.h"

struct op_stub {
	uint64_t start, size;
	uint64_t slot;
	const char *name;  /* of the function called, borrowed from the object; or NULL, and then */
	uint64_t resolver; /* the address of the indirect function called; or 0 */
};

struct op_stubs {
	OP_VEC(struct op_stub) list;
};

/* Adds to @stubs those that hold one of the @wanted addresses. */
op_must_check struct op_error *op_stubs_find(const struct op_object *binary,
					     const struct op_addresses *wanted,
					     struct op_stubs *stubs);
