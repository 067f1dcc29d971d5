// SPDX-License-Identifier: GPL-3.0-or-later
/* Where the names of an image came from, or why there are none. */
#pragma once

#include "pp/symbols/guest_root.h"

/* Any pointer may be NULL. */
struct op_image_origin {
	struct op_rooted_path file;	  /* the binary that was read, which is the one recorded */
	struct op_rooted_path debug_file; /* its split debug file */
	struct op_rooted_path shared_dwarf;	 /* dwz's file for that, if lines were asked for */
	const struct op_guest_root *source_root; /* the one that its DWARF came from */
	const char *cause, *remedy;		 /* of its unnamed samples */
	const char *const *searched;		 /* the paths tried, ending with NULL */
};
