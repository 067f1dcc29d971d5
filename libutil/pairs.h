// SPDX-License-Identifier: GPL-3.0-or-later
/* Interned pairs of numbers: equal pairs get one small number. A zeroed pool is empty. */
#pragma once

#include "libutil/index.h"
#include "libutil/vec.h"

struct op_pair {
	uint32_t first, second;
};

struct op_pairs {
	OP_VEC(struct op_pair) list; /* by number */
	struct op_index index;
};

/* The number of the pair. OP_NONE when out of memory. */
uint32_t op_pairs_add(struct op_pairs *pairs, uint32_t first, uint32_t second);
void op_pairs_free(struct op_pairs *pairs);
