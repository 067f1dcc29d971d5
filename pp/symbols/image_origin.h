// SPDX-License-Identifier: GPL-3.0-or-later
/* Where the names of an image came from, or why there are none. */
#pragma once

#include "libop/image/build_id.h"
#include "pp/symbols/guest_root.h"

/* A file of split DWARF that was read. In a .build-id folder it is looked for by @key and @suffix.
 */
struct op_split_origin {
	struct op_rooted_path file;
	struct op_build_id key;
	const char *suffix;
};

/* Any pointer may be NULL. */
struct op_image_origin {
	struct op_rooted_path file;	  /* the binary that was read, which is the one recorded */
	struct op_rooted_path debug_file; /* its split debug file */
	struct op_rooted_path shared_dwarf; /* dwz's file for that, if lines were asked for */
	const struct op_split_origin *split_files;
	size_t nr_split_files;
	const struct op_guest_root *source_root; /* the one that its DWARF came from */
	const char *cause, *remedy;		 /* of its unnamed samples */
	const char *const *searched;		 /* the paths tried, ending with NULL */
};
