// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds the files of an image. A file is never taken on the strength of its path alone. */
#pragma once

#include "pp/symbols/files.h"
#include "pp/symbols/search_state.h"

/* An old profile does not say which kernel that was. */
static inline bool op_image_is_old_kallsyms(const struct op_image *image)
{
	return (image->flags & OP_IMAGE_OLD) && !strcmp(image->path, "/proc/kallsyms");
}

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
