// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Looks a set of addresses up in the text of a JIT map, whose lines read "START SIZE NAME" in hex.
 * A later line wins, so the text is read backwards, and no further than need be.
 */
#pragma once

#include "libutil/arena.h"
#include "libutil/text.h"
#include "libutil/vec.h"

#define OP_MAX_JIT_NAME 1024 /* longer ones are cut */

struct op_jit_entry {
	uint64_t address; /* that was asked for */
	uint64_t start, end;
	const char *name; /* NULL until a line covers the address */
	size_t skip;	  /* how many entries from this one on are known to have names */
};

/* A zeroed set is empty. */
struct op_jit_names {
	OP_VEC(struct op_jit_entry) entries;
	struct op_arena arena;
	size_t named;
	bool is_sorted;
};

void op_jit_names_free(struct op_jit_names *names);

/* Only before any text is given. False when out of memory. */
op_must_check bool op_jit_names_want(struct op_jit_names *names, uint64_t address);

/* Takes whole lines that come before any given so far. False once there is no point in more. */
bool op_jit_names_take(struct op_jit_names *names, struct op_span text);

/* NULL if no line covers @address. */
const struct op_jit_entry *op_jit_names_find(const struct op_jit_names *names, uint64_t address);
