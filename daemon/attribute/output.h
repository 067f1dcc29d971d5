// SPDX-License-Identifier: GPL-3.0-or-later
/* The slice being filled, and positions in it. The position OP_NONE means "out of memory". */
#pragma once

#include "daemon/machine/machine.h"

struct op_output {
	struct op_slice *slice;
	uint32_t epoch; /* counts slices, from 1 */
};

static inline bool op_memo_holds(struct op_memo memo, const struct op_output *output)
{
	return memo.epoch == output->epoch;
}

/* Returns @id. OP_NONE is not remembered. */
static inline uint32_t op_memo_set(struct op_memo *memo, const struct op_output *output,
				   uint32_t id)
{
	*memo = (struct op_memo){ id == OP_NONE ? 0 : output->epoch, id };
	return id;
}

/* The position that @memo holds. @add is evaluated only if it holds none. */
#define op_memoize(memo, output, add) \
	(op_memo_holds(*(memo), output) ? (memo)->id : op_memo_set(memo, output, add))

/* Once this has succeeded, the position is also in machine->memos.domain. */
static inline uint32_t op_output_domain(const struct op_output *output, struct op_machine *machine)
{
	return op_memoize(&machine->memos.domain, output,
			  op_slice_domain(output->slice, &machine->domain));
}

/* A frame that is not in the slice yet, though its image is. */
struct op_draft_frame {
	struct op_frame frame;
	const struct op_symtab *symbols; /* to name it by its offset; may be NULL */
};

static inline struct op_draft_frame op_draft_at(uint32_t image, uint64_t offset,
						const struct op_symtab *symbols)
{
	return (struct op_draft_frame){ { image, OP_NONE, offset }, symbols };
}
