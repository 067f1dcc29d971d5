// SPDX-License-Identifier: GPL-3.0-or-later
/* What the search for an image's files goes by, and what it has tried. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/notifier.h"
#include "pp/symbols/debuginfod.h"
#include "pp/symbols/guest_root.h"
#include "pp/symbols/naming.h"

#define OP_DEBUG_FOLDER "/usr/lib/debug"

/* Code that is placed by its distance from a start, and not by an offset in a file. */
static inline bool op_image_is_kernel_code(const struct op_image *image)
{
	return image->kind == OP_IMAGE_KERNEL || image->kind == OP_IMAGE_XEN ||
	       image->kind == OP_IMAGE_MODULE;
}

/* The search for one image. Set the first six members and zero the rest. */
struct op_search {
	const struct op_naming *naming;
	const struct op_image *image;
	const struct op_notifier *notifier;
	struct op_debuginfod *debuginfod; /* NULL unless it was asked for */
	bool inside_guest;		  /* a guest has chosen the image's path and identity */
	const struct op_guest_root *root; /* of the image's guest; NULL if none is at hand */

	struct op_strings tried; /* paths, in order */
	/* Why the first file that was there could not be used. Finding the binary clears it. */
	struct op_error *rejection;
	bool is_captured; /* the binary that was found is the profile's copy */
	/* The CRC in the debug link of the file at the image's path, if that link has changed. */
	uint32_t later_link_crc;
};
