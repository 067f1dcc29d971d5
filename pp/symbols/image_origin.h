// SPDX-License-Identifier: GPL-3.0-or-later
/* Where the names of an image came from, or why there are none. */
#pragma once

/* Any pointer may be NULL. */
struct op_image_origin {
	const char *file;	     /* the binary that was read, which is the one recorded */
	const char *debug_file;	     /* its split debug file */
	const char *shared_dwarf;    /* dwz's file for that, if lines were asked for */
	const char *cause, *remedy;  /* of its unnamed samples */
	const char *const *searched; /* the paths tried, ending with NULL */
};
