// SPDX-License-Identifier: GPL-3.0-or-later
/* The slice being filled, and a way to remember positions in it until the next one begins. */
#pragma once

#include "libop/image/symtab.h"
#include "libop/store/slice.h"

struct op_output {
	struct op_slice *slice;
	uint32_t epoch; /* counts slices, from 1 */
};

/* A position in one of the slice's tables. A zeroed memo holds none. */
struct op_memo {
	uint32_t epoch, id;
};

static inline bool op_memo_holds(struct op_memo memo, const struct op_output *output)
{
	return memo.epoch == output->epoch;
}

/* Returns @id. OP_NONE, which means "out of memory" here, is not remembered. */
static inline uint32_t op_memo_set(struct op_memo *memo, const struct op_output *output,
				   uint32_t id)
{
	*memo = (struct op_memo){ id == OP_NONE ? 0 : output->epoch, id };
	return id;
}

/* The position that @memo holds. @add is evaluated only if it holds none. */
#define op_memoize(memo, output, add) \
	(op_memo_holds(*(memo), output) ? (memo)->id : op_memo_set(memo, output, add))

/* A frame that is not in the slice yet, though its image is. The image OP_NONE means "out of
 * memory". */
struct op_step {
	struct op_frame frame;
	const struct op_symtab *symbols; /* to name it by its offset; may be NULL */
};

static inline struct op_step op_step_at(uint32_t image, uint64_t offset,
					const struct op_symtab *symbols)
{
	return (struct op_step){ { image, OP_NONE, offset }, symbols };
}

/* The position of a bucket, or OP_NONE. */
static inline uint32_t op_output_bucket(const struct op_output *output, enum op_image_kind kind,
					uint32_t domain, const char *label)
{
	const struct op_image image = { .kind = kind, .domain = domain, .path = label };

	return op_slice_image(output->slice, &image);
}
