// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <stdio.h>

#include "libutil/buffer.h"

/* Writes @bytes as a gzip file, with no time or name in it. The caller checks @out for errors. */
op_must_check struct op_error *op_gzip_write(const struct op_buffer *bytes, FILE *out);
