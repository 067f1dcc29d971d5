// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Linkers and compilers fold functions whose code is the same into one, and leave each its symbol.
 * A sample there may belong to any of them. But one function can have several symbols too, and no
 * table says which is the case, so this goes by the names and by the linker.
 */
#pragma once

#include "pp/symbols/demangle.h"
#include "pp/symbols/functions.h"

/* Whether the files say that they were linked by one that can fold: gold, lld or mold. */
bool op_linker_can_fold(const struct op_files *files);

/* A zeroed one is empty. */
struct op_folding {
	OP_VEC(const char *) raw_names; /* one symbol of each function, the best first */
};

/* Fills the empty @folding with names borrowed from @match, if it is more than one function. */
op_must_check struct op_error *op_folding_find(const struct op_match *match, bool linker_can_fold,
					       struct op_folding *folding);

/* Appends a name such as "a [folded with b, c]". @folding must not be empty. */
void op_put_folded_name(struct op_buffer *out, const struct op_folding *folding,
			enum op_demangle style);

static inline void op_folding_free(struct op_folding *folding)
{
	op_vec_free(&folding->raw_names);
}
