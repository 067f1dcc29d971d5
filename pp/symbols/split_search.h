// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the .dwo files or the package of one image. A file serves only if it has the unit's id. */
#pragma once

#include "pp/symbols/files.h"
#include "pp/symbols/image_origin.h"
#include "pp/symbols/search_state.h"
#include "pp/symbols/split_ranges.h"

/* A file that is open, or else zeroed. */
struct op_split_holder {
	struct op_object *object;
	struct op_split_file file;
};

/* Set the first two members and zero the rest. */
struct op_split_search {
	const struct op_search *image_search;
	const struct op_files *files; /* with DWARF */

	struct op_split_holder package, single;
	OP_VEC(struct op_split_origin) used;
	struct op_strings paths; /* of those */
	size_t nr_missing;	 /* units */
	struct op_error *first_miss;
};

/*
 * Sets @ret to a file in which the unit of @skeleton is selected until the next call, or to NULL.
 * It fails only when out of memory.
 */
op_must_check struct op_error *op_split_search_find(struct op_split_search *search,
						    const struct op_skeleton *skeleton,
						    struct op_split_file **ret);

/* As op_object_check_steady(), for the files that are open. */
op_must_check struct op_error *op_split_search_check_steady(const struct op_split_search *search);

/* Warns if a unit was not found. */
void op_split_search_warn(const struct op_split_search *search);

void op_split_search_free(struct op_split_search *search);
