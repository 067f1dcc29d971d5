// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The stubs through which code calls into other files. They have no symbols, but each jumps
 * through a slot, and the slot's relocation tells what it leads to.
 */
#pragma once

#include "libutil/arena.h"
#include "pp/symbols/addresses.h"
#include "pp/symbols/plt_forms.h"

struct op_stubs {
	OP_VEC(struct op_stub) list;
	struct op_arena names;
};

static inline void op_stubs_free(struct op_stubs *stubs)
{
	op_vec_free(&stubs->list);
	op_arena_free(&stubs->names);
}

static inline bool op_section_is_plt(const struct op_section *section)
{
	return !strncmp(section->name, ".plt", 4) || !strcmp(section->name, ".iplt");
}

/* Adds to @stubs those that hold one of the @wanted addresses. */
op_must_check struct op_error *op_stubs_find(const struct op_object *binary,
					     const struct op_addresses *wanted,
					     struct op_stubs *stubs);
