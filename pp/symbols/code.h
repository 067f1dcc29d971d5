// SPDX-License-Identifier: GPL-3.0-or-later
/* The machine code of functions that have been named. */
#pragma once

#include "libutil/buffer.h"
#include "pp/symbols/functions.h"
#include "pp/symbols/names.h"

/* Opens the files of @image again, into the zeroed @files. Fails if they have changed. */
op_must_check struct op_error *op_files_reopen(struct op_files *files, const struct op_slice *slice,
					       const struct op_names *names, uint32_t image);

/* The one of @files that has the code, or NULL: a kernel may have only a split debug file. */
const struct op_object *op_files_code(const struct op_files *files);

/* Appends up to @size bytes that were linked at @address, stopping at the end of their section. */
op_must_check struct op_error *op_code_read(const struct op_object *object, uint64_t address,
					    uint64_t size, struct op_buffer *out);

#define OP_NR_OPEN_IMAGES 16

/* The files of the images that were opened last, since opening may mean unpacking. Zero it. */
struct op_open_images {
	struct op_open_image {
		uint32_t image;
		struct op_files files;
	} slots[OP_NR_OPEN_IMAGES];
	size_t nr_opened;
};

void op_open_images_close(struct op_open_images *open);

/* Appends the bytes of @function up to the next symbol; none if no file has them. */
op_must_check struct op_error *op_function_code(const struct op_slice *slice,
						const struct op_names *names, uint32_t function,
						struct op_open_images *open, struct op_buffer *out);
