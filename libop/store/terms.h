// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The names of sources, outcomes and kinds of image. They are stored with each slice, so that a
 * release can show those of a later one by name, and treat them by their class.
 */
#pragma once

#include "libop/store/slice.h"
#include "libutil/buffer.h"

/* The numbers of both are stored. */
enum op_source_class {
	OP_CLASS_SINGLE_SAMPLES = 0, /* each sample is an observation of its own */
	OP_CLASS_LOOKS = 1,	     /* samples come in groups: see struct op_looks */
	OP_CLASS_TRACED = 2,	     /* nothing is sampled: each occurrence is counted */
	OP_NR_SOURCE_CLASSES
};

enum op_outcome_class {
	OP_CLASS_LOST = 0,
	OP_CLASS_DISCARDED = 1,
	OP_CLASS_INCIDENT = 2,
	/* These two have one outcome each, whatever it is called. */
	OP_CLASS_TAKEN = 3,
	OP_CLASS_STORED = 4,
	OP_NR_OUTCOME_CLASSES
};

/* The class of a kind of image is one of the kinds of format 1. */
#define OP_NR_IMAGE_CLASSES (OP_IMAGE_UNPLACED + 1)

/* A name is a word of lower-case letters, digits and hyphens, and so is safe in any output. */
bool op_term_name_is_valid(const char *name);

/* "perf", "xenoprof", "xen-timer", "xentrace", "switches", "oprofile"; "other" for a spare number.
 */
const char *op_source_name(enum op_source_kind source);
enum op_source_class op_source_class(enum op_source_kind source);

/* "buffer overflow", "idle", ...; "other" for a spare number. */
const char *op_outcome_name(enum op_outcome outcome);
/* What to do about a loss or an incident; NULL for the other outcomes, and for a spare number. */
const char *op_outcome_advice(enum op_outcome outcome);
enum op_outcome_class op_outcome_class(enum op_outcome outcome);
/* "lost", "discarded", "incident", "taken", "stored". */
const char *op_outcome_class_name(enum op_outcome_class class_id);

/* What @slice calls it. The name is NULL for a spare number that is not in use. */
struct op_term op_slice_source_term(const struct op_slice *slice, enum op_source_kind source);
struct op_term op_slice_outcome_term(const struct op_slice *slice, enum op_outcome outcome);
struct op_term op_image_kind_term(const struct op_image *image);

/* Appends its key in opreport --verbose=stats: "lost-overflow", "throttled", ... */
void op_outcome_put_key(struct op_buffer *out, const struct op_slice *slice,
			enum op_outcome outcome);

/*
 * The number of @term in @slice, which is a spare one if this release does not know it. When the
 * spare numbers of a class run out, the last one becomes "other". OP_NONE when out of memory.
 */
uint32_t op_slice_source(struct op_slice *slice, const struct op_term *term);
uint32_t op_slice_outcome(struct op_slice *slice, const struct op_term *term);

/* Sets the kind of @image. It borrows the name of one that this release does not know. */
void op_image_set_kind(struct op_image *image, const struct op_term *term);
