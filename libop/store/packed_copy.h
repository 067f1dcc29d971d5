// SPDX-License-Identifier: GPL-3.0-or-later
/* A captured binary as it is stored: one zstd frame, with its size and a checksum. */
#pragma once

#include <stdint.h>

#include "libutil/error.h"

/* Packs the first @size bytes of @from, and appends them to @to. False with errno set on failure.
 */
op_must_check bool op_packed_copy_write(int from, int to, uint64_t size);

/* False for the plain copies of format 1, and for those in archives. */
bool op_is_packed_copy(int fd);

/* Appends what is packed in @from to @to. Over @limit bytes is OP_ERR_LIMIT. @name is for errors.
 */
op_must_check struct op_error *op_packed_copy_read(int from, const char *name, uint64_t limit,
						   int to);
