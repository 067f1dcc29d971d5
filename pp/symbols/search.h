// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the files of an image. A file is never taken on the strength of its path alone. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/notifier.h"
#include "pp/symbols/debuginfod.h"
#include "pp/symbols/functions.h"
#include "pp/symbols/naming.h"

#define OP_DEBUG_FOLDER "/usr/lib/debug"
#define OP_MODULES_FOLDER "/lib/modules"

/* Code that is placed by its distance from a start, and not by an offset in a file. */
static inline bool op_image_is_kernel_code(const struct op_image *image)
{
	return image->kind == OP_IMAGE_KERNEL || image->kind == OP_IMAGE_XEN ||
	       image->kind == OP_IMAGE_MODULE;
}

/* An old profile does not say which kernel that was. */
static inline bool op_image_is_old_kallsyms(const struct op_image *image)
{
	return (image->flags & OP_IMAGE_OLD) && !strcmp(image->path, "/proc/kallsyms");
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
	/* The first file that was there and could not be used, and why. */
	struct op_error *rejection;
};

void op_search_free(struct op_search *search);

/* Each sets @ret to NULL if it finds nothing, and fails only when out of memory. */

/* The file that was recorded. For a kernel or a module it may be a split debug file. */
op_must_check struct op_error *op_search_binary(struct op_search *search, struct op_object **ret);

/* A file of the same build as @binary (which may be NULL) with a symbol table, or with DWARF. */
op_must_check struct op_error *op_search_debug(struct op_search *search,
					       const struct op_object *binary, bool needs_dwarf,
					       struct op_object **ret);

/* The file in which dwz has put the DWARF that @debug shares with others. */
op_must_check struct op_error *op_search_shared_dwarf(struct op_search *search,
						      const struct op_object *debug,
						      struct op_object **ret);
