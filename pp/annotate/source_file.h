// SPDX-License-Identifier: GPL-3.0-or-later
/* Finds and reads the source files that DWARF names. */
#pragma once

#include "libutil/file.h"
#include "pp/annotate/annotate.h"

/* A zeroed one has no lines. */
struct op_source_file {
	struct op_buffer text;
	OP_VEC(struct op_span) lines;
	struct stat status;
};

/* OP_ERR_NOT_FOUND, with the remedy, if it is in none of the places that @options allow. */
op_must_check struct op_error *op_source_file_read(struct op_source_file *file,
						   const struct op_annotate_options *options,
						   struct op_rooted_path where);
void op_source_file_free(struct op_source_file *file);

/* Appends line @number, counted from 1, escaped but for its tabs. Nothing if there is none. */
void op_put_source_line(const struct op_source_file *file, size_t number, struct op_buffer *out);
