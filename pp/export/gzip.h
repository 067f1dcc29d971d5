// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "libutil/buffer.h"

/* Appends @bytes to @out as a gzip file, with no time or name in it. */
op_must_check struct op_error *op_gzip(const struct op_buffer *bytes, struct op_buffer *out);
