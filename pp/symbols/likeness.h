// SPDX-License-Identifier: GPL-3.0-or-later
/* Whether a file is of the build that was recorded, and what may be left in doubt. */
#pragma once

#include "libutil/buffer.h"
#include "pp/symbols/files.h"
#include "pp/symbols/search_state.h"

/* Why @candidate is not what ran, a copy of it or a stripped twin; or NULL. */
op_must_check struct op_error *op_object_to_binary(const struct op_search *search,
						   const struct op_object *candidate);

/* Whether @candidate is what ran, in all that the recorder has noted. */
bool op_is_unchanged(const struct op_search *search, const struct op_object *candidate);

/*
 * Why the debug file @candidate, which has the right build-id, is of another build than the
 * recorded file or than @binary (which may be NULL); or NULL.
 */
op_must_check struct op_error *op_object_to_debug_file(const struct op_search *search,
						       const struct op_object *binary,
						       const struct op_object *candidate);

/* Appends a warning if the @files that passed may yet be of another build. */
void op_put_doubt(const struct op_search *search, const struct op_files *files,
		  struct op_buffer *out);
