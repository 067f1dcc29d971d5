// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What the page is made from: the samples of a profile, or of both sides of a diff, in one
 * numbering. Stacks are of functions, and the rest of a sample is the values of its keys.
 */
#pragma once

#include "libutil/pairs.h"
#include "pp/export/export.h"
#include "pp/export/walk.h"
#include "pp/profile/timing.h"

/* The first function and the first text. They stand for whatever fold.h has left out. */
#define OP_FOLDED 0
#define OP_FOLDED_TEXT "[folded]"

/* The keys that a sample's stack tells, and that a context therefore lacks. */
#define OP_BY_STACK (OP_BY(IMAGE) | OP_BY(FUNCTION))

enum op_side {
	OP_NEW_SIDE,
	OP_OLD_SIDE,
	OP_NR_SIDES
};

/* page/marks.js has the same numbers. */
enum op_context_mark {
	OP_CONTEXT_TRUNCATED = 1,
	OP_CONTEXT_ESTIMATED = 2,
	OP_CONTEXT_ESTIMATED_PROCESS = 4,
	OP_CONTEXT_UNSAMPLED = 8,
	OP_CONTEXT_UNTIMED = 16,
	OP_CONTEXT_FOLDED = 32, /* a part of its stack is */
};

/* All of a sample but its stack. It has no padding, so that it hashes as bytes. */
struct op_context {
	uint32_t side;
	uint32_t event; /* a column of that side's events */
	uint32_t marks;
	uint32_t values[OP_NR_KEYS]; /* texts; OP_NONE where not known */
};

/* The text belongs to the profiles. */
struct op_digest_image {
	struct op_label label;
	uint32_t domain; /* the text of its title; OP_NONE if it serves several */
	enum op_mode mode;
	const struct op_image_origin *origins[OP_NR_SIDES]; /* NULL on a side that lacks it */
};

struct op_digest_function {
	uint32_t name, file; /* texts; OP_NONE where not known */
	uint32_t line;
	uint32_t image; /* OP_NONE for OP_FOLDED */
	bool inlined;
	bool unnamed; /* then its name, if it has one, is a placeholder */
};

struct op_digest {
	const struct op_profile *sides[OP_NR_SIDES]; /* the old one may be NULL */
	struct op_walked_events events[OP_NR_SIDES];
	bool parts_guests; /* op_profiles_part_guests() */

	struct op_strings texts;
	OP_VEC(struct op_digest_image) images;
	OP_VEC(struct op_digest_function) functions;
	OP_VEC(struct op_context) contexts;
	struct op_index context_index;
	struct op_pairs calls; /* the caller, which comes earlier or is OP_NONE, and the function */
	struct op_pairs rows;  /* the innermost call, and the context */
	op_ticks ticks;	       /* of the rows, rounded; the second of an undated one is 0 */
	uint32_t step;	       /* in seconds */
};

/* Fills the zeroed @digest, which must be freed even on failure. The profiles need their times. */
op_must_check struct op_error *op_digest_build(struct op_digest *digest,
					       const struct op_export *export);
void op_digest_free(struct op_digest *digest);

/* The position of the equal context, which it adds if need be. OP_NONE when out of memory. */
uint32_t op_digest_context(struct op_digest *digest, const struct op_context *context);

/* For each table of a digest, by position: one more than its number on the page, or 0 if unused. */
struct op_digest_numbers {
	uint32_t *calls, *functions, *images, *contexts, *texts;
	size_t nr_calls, nr_functions, nr_contexts; /* that are used */
};

/* Fills the zeroed @numbers for the things that @rows use, keeping their order. */
op_must_check struct op_error *op_digest_number(const struct op_digest *digest,
						const struct op_pairs *rows,
						struct op_digest_numbers *numbers);
void op_digest_numbers_free(struct op_digest_numbers *numbers);
