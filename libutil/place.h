// SPDX-License-Identifier: GPL-3.0-or-later
/* The place that a path to be written leads to: a folder, and a name in it. */
#pragma once

#include "libutil/error.h"

/* What is in the place. */
enum op_occupant {
	OP_OCCUPANT_NONE,
	OP_OCCUPANT_FILE,	/* anything but a link */
	OP_OCCUPANT_DESCRIPTOR, /* a link of /proc to an open file, which may have no name */
};

/*
 * Follows the links at the end of @path, even to a file that is not there yet. One that a stranger
 * has put in a folder like /tmp is refused. @ret_dir is to be closed, and @ret_name to be freed.
 */
op_must_check struct op_error *op_place_find(const char *path, int *ret_dir, char **ret_name,
					     enum op_occupant *ret_occupant);
