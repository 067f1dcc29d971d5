// SPDX-License-Identifier: GPL-3.0-or-later
/* Compressed kernels: an x86 vmlinuz, or a bare gzip, xz or zstd stream. */
#pragma once

#include "libutil/buffer.h"
#include "libutil/cursor.h"

/* Whether @file is one of these, or a vmlinuz that is packed in some other way. */
bool op_kernel_is_packed(struct op_cursor file);

/* Appends what is in it to @out. More than @limit bytes is OP_ERR_LIMIT. */
op_must_check struct op_error *op_kernel_unpack(struct op_cursor file, size_t limit,
						struct op_buffer *out);
