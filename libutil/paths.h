// SPDX-License-Identifier: GPL-3.0-or-later
/* Files below an output folder, at paths that profiles and binaries supply. */
#pragma once

#include "libutil/buffer.h"

/* Appends @folder and then @path, whose ".." is resolved as text and cannot lead out of @folder. */
void op_path_below(struct op_buffer *out, const char *folder, const char *path);

/* Creates the folders above the file @path. */
op_must_check struct op_error *op_make_parents(const char *path);
