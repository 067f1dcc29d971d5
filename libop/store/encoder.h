// SPDX-License-Identifier: GPL-3.0-or-later
/* What the writers of a slice's sections share. */
#pragma once

#include "libop/store/sections.h"
#include "libutil/buffer.h"

struct op_encoder {
	const struct op_slice *slice;
	struct op_buffer section; /* the body of the one being written */
	struct op_buffer *out;
	/* The stored position of each source, outcome, image's kind, string, symbol, frame and
	 * stack. */
	uint32_t source_rank[OP_NR_SOURCES], outcome_rank[OP_NR_OUTCOMES];
	uint32_t *kind_rank, *string_rank, *symbol_rank, *frame_rank, *stack_rank;
	uint32_t *frames_in_order;
};

/* Moves what has been put to the output, as @section. */
op_must_check struct op_error *op_encoder_end_section(struct op_encoder *encoder,
						      enum op_section section);

/* Room for @count positions and one more, all OP_NONE. NULL when out of memory. */
uint32_t *op_new_positions(size_t count);

/*
 * Sorts the @count positions at @order by their @keys, which are below @limit, in linear time and
 * keeping the order of equals. NULL for @order stands for 0, 1, 2... Returns a new array, or NULL.
 */
uint32_t *op_order_by(const uint32_t *order, size_t count, const uint32_t *keys, size_t limit);

static inline void put(struct op_encoder *encoder, uint64_t value)
{
	op_buffer_put_varint(&encoder->section, value);
}

/* OP_NONE wraps to 0. */
static inline void put_optional(struct op_encoder *encoder, uint32_t id)
{
	put(encoder, (uint32_t)(id + 1));
}

static inline uint32_t rank_of(const uint32_t *ranks, uint32_t id)
{
	return id == OP_NONE ? OP_NONE : ranks[id];
}
