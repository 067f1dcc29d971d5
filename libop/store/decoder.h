// SPDX-License-Identifier: GPL-3.0-or-later
/* What the readers of a slice's sections share. A failure is sticky, and yields zeros. */
#pragma once

#include "libop/store/sections.h"
#include "libutil/cursor.h"
#include "libutil/error.h"

#define OP_MAX_ROWS (1 << 22)	   /* of a table with no limit of its own */
#define OP_MAX_WIDE_ROWS (1 << 19) /* of one whose rows cost more */

struct op_stored_program {
	uint32_t domain, application, comm, cgroup, serves;
	uint32_t stored_comm; /* as it was read */
	uint32_t first_thread, nr_threads;
};

struct op_stored_circumstance {
	uint32_t labels, cpu;
	uint8_t event, source, mode, flags;
};

struct op_stored_thread {
	uint32_t program, tgid, tid, name;
	uint32_t first_second, nr_seconds;
};

struct op_decoder {
	struct op_slice *slice;
	unsigned version;
	struct op_cursor in;	/* the current section */
	struct op_error *error; /* a better reason than "malformed" for the cursor's failure */

	/* What stored positions stand for. */
	OP_VEC(uint32_t) sources, outcomes, strings;
	OP_VEC(struct op_term) kinds;
	OP_VEC(struct op_stored_program) programs;
	OP_VEC(struct op_stored_circumstance) circumstances;
	OP_VEC(struct op_stored_thread) threads;
	OP_VEC(uint32_t) owners; /* by sample: its program, or its thread once those are read */
};

void op_decoder_free(struct op_decoder *decoder);

/* Takes @err over, and keeps it unless something has failed already. */
void op_decoder_fail(struct op_decoder *decoder, struct op_error *err);

/* False, and a failure, if a table of @count rows is beyond @limit. */
bool op_decoder_allows(struct op_decoder *decoder, uint64_t count, size_t limit);

/*
 * Reads a table's length and allocates it. Every field takes at least a byte, so a length that the
 * section cannot hold is refused before any memory is spent on it.
 */
void *op_decoder_table(struct op_decoder *decoder, size_t row_size, size_t nr_fields, size_t limit,
		       size_t *ret_count);

#define GET_TABLE(decoder, vec, nr_fields, limit)                                          \
	((vec)->items = op_decoder_table(decoder, sizeof(*(vec)->items), nr_fields, limit, \
					 &(vec)->count),                                   \
	 (vec)->capacity = (vec)->count)

static inline uint64_t get(struct op_decoder *decoder)
{
	return op_cursor_varint(&decoder->in);
}

static inline uint64_t below(struct op_decoder *decoder, uint64_t value, uint64_t limit)
{
	if (value < limit)
		return value;
	op_cursor_fail(&decoder->in);
	return 0;
}

static inline uint64_t get_below(struct op_decoder *decoder, uint64_t limit)
{
	return below(decoder, get(decoder), limit);
}

/* Below @limit, or OP_NONE. */
static inline uint32_t get_optional(struct op_decoder *decoder, uint64_t limit)
{
	return get_below(decoder, limit + 1) - 1;
}

/* Reads a position in @vec, and yields the item there. Every table has room for a first item. */
#define GET_ITEM(decoder, vec) ((vec)->items[get_below(decoder, (vec)->count)])

/* The slice's number for the string that is stored as the optional position @stored. */
static inline uint32_t string_at(struct op_decoder *decoder, uint64_t stored)
{
	stored = below(decoder, stored, decoder->strings.count + 1);
	return stored ? decoder->strings.items[stored - 1] : OP_NONE;
}
