// SPDX-License-Identifier: GPL-3.0-or-later
/* Gives every frame of a slice its function and, on request, its source line. One thread. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/notifier.h"
#include "pp/symbols/image_origin.h"
#include "pp/symbols/naming.h"

/* One of the functions that share a piece of code. */
struct op_folded {
	const char *name, *raw_name;
};

/*
 * A function of an image. The unnamed code of an image counts as one function, but for what
 * splits_unnamed has told apart. That still has no name, but an address, a size and a placeholder.
 */
struct op_function {
	uint32_t image;
	const char *name;	 /* demangled; NULL for unnamed code */
	const char *raw_name;	 /* likewise */
	const char *placeholder; /* as "postgres+0x1a2b0", or NULL */
	/* If functions were folded into this one, each of them, ending with NULL names; else NULL.
	 */
	const struct op_folded *folded;
	uint64_t address, size; /* at link time */
	uint64_t padded_size;	/* up to the next symbol */
	const char *file;	/* where it begins; NULL if unknown or not asked for */
	uint32_t line;
	bool inlined; /* then it has no address or size */
	bool linked;  /* its addresses are those of the image's file */
};

// NOLINTBEGIN(bugprone-macro-parentheses): @each is a declarator
#define op_folded_each(each, function) \
	for (const struct op_folded *each = (function)->folded; (each) && (each)->name; (each)++)
// NOLINTEND(bugprone-macro-parentheses)

/* An address in a function. */
struct op_place {
	uint32_t function;
	uint32_t outer;	  /* if the function is inlined here, the place of the call; else OP_NONE */
	uint64_t address; /* at link time, or the frame's offset if that is unknown */
	const char *file;
	uint32_t line;
};

struct op_names {
	OP_VEC(struct op_function) functions;
	/* Place i is the innermost one of frame i. Outer places follow after those. */
	OP_VEC(struct op_place) places;
	struct op_image_origin *origins; /* by image */
	struct op_guest_root *roots;	 /* by domain */
	struct op_strings strings;
	struct op_index function_index;
};

/* What the placeholders of @image begin with. */
const char *op_placeholder_stem(const struct op_image *image);

/* A file that is missing, changed or damaged is a warning, and leaves its frames unnamed. */
op_must_check struct op_error *op_names_build(const struct op_slice *slice,
					      const struct op_naming *naming,
					      const struct op_notifier *notifier,
					      struct op_names **ret);
void op_names_free(struct op_names *names);
OP_DEFINE_CLEANUP(struct op_names, op_names_free)
