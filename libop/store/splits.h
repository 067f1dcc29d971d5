// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * How totals divide among threads, and samples among seconds, as bytes. Whatever follows from the
 * whole is left out, so a sample that was counted once in a short-lived thread costs next to
 * nothing.
 */
#pragma once

#include "libutil/buffer.h"
#include "libutil/cursor.h"

/* What is divided among @nr_places threads or seconds. @period is the count of its event. */
struct op_whole {
	uint64_t count, weight, period;
	uint32_t nr_places;
};

struct op_part {
	uint32_t place;
	uint64_t count, weight;
};

struct op_split {
	struct op_whole whole;
	uint32_t nr_parts; /* at least one, in rising places, and they add up to the whole */
};

enum op_split_column {
	OP_SPLIT_SIZES,
	OP_SPLIT_PLACES,
	OP_SPLIT_COUNTS,
	OP_SPLIT_WEIGHTS,
	OP_NR_SPLIT_COLUMNS
};

/* Zero it, preview every part, and then put every split. */
struct op_split_writer {
	struct op_buffer columns[OP_NR_SPLIT_COLUMNS];
	uint64_t flags;
};

void op_split_writer_free(struct op_split_writer *writer);
/* Which columns can be left out depends on all parts. */
void op_split_preview(struct op_split_writer *writer, const struct op_part *part, uint64_t period);
void op_split_put(struct op_split_writer *writer, struct op_split split,
		  const struct op_part *parts);
op_must_check struct op_error *op_split_writer_finish(const struct op_split_writer *writer,
						      struct op_buffer *out);

struct op_split_reader {
	struct op_cursor *in; /* fails if anything is amiss */
	struct op_cursor columns[OP_NR_SPLIT_COLUMNS];
	uint64_t flags;
	struct op_split left; /* what the current split has yet to give */
	uint32_t next_place;
};

struct op_split_reader op_split_reader_of(struct op_cursor *in);
/* Moves on to the next split, which is that of @whole. Then take all of its parts. */
void op_split_begin(struct op_split_reader *reader, struct op_whole whole);
/* False after the last part, and on failure. */
bool op_split_next(struct op_split_reader *reader, struct op_part *ret);
