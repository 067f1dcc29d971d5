// SPDX-License-Identifier: GPL-3.0-or-later
/* A slice as bytes, before compression. doc/store-format.md gives the layout. */
#pragma once

#include "libop/store/slice.h"
#include "libutil/buffer.h"

/* Appends to @out. */
op_must_check struct op_error *op_slice_encode(const struct op_slice *slice, struct op_buffer *out);

/*
 * In the result every position is in range, every sample has a stack and a domain, and no stack is
 * deeper than OP_MAX_STACK_DEPTH. It is for reading: to add to it, merge it into a new slice.
 */
op_must_check struct op_error *op_slice_decode(const void *bytes, size_t size,
					       struct op_slice **ret);
