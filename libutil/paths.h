// SPDX-License-Identifier: GPL-3.0-or-later
/* Files below an output folder, at paths that profiles and binaries supply. */
#pragma once

#include "libutil/buffer.h"
#include "libutil/output.h"

/* Appends @folder and then @path, whose ".." is resolved as text and cannot lead out of @folder. */
void op_path_below(struct op_buffer *out, const char *folder, const char *path);

/*
 * Begins the file that op_path_below() names, and creates the folders above it.
 * Others may own what lies below @folder, so no link there is followed: one in the file's place is
 * replaced, as an old file is, and one in a folder's place is an error.
 */
op_must_check struct op_error *op_create_below(const char *folder, const char *path, mode_t mode,
					       struct op_output_file **ret);
