// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A growable run of bytes. A zeroed buffer is empty. Running out of memory is sticky, so write
 * everything and call op_buffer_check() once. A NUL, not counted in @size, follows the bytes.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "libutil/error.h"

struct op_buffer {
	char *data; /* NULL until something is written */
	size_t size, capacity;
	bool failed;
};

/* Room for @size more bytes, to fill and then claim with op_buffer_resize(). NULL on failure. */
void *op_buffer_reserve(struct op_buffer *buffer, size_t size);
/* Sets the size, within what is written or reserved. */
void op_buffer_resize(struct op_buffer *buffer, size_t size);

void op_buffer_put(struct op_buffer *buffer, const void *bytes, size_t size);
void op_buffer_puts(struct op_buffer *buffer, const char *text);
op_printf_like(2) void op_buffer_printf(struct op_buffer *buffer, const char *format, ...);
/* The low @size bytes of @value, little-endian. */
void op_buffer_put_le(struct op_buffer *buffer, uint64_t value, size_t size);
/* Unsigned LEB128. */
void op_buffer_put_varint(struct op_buffer *buffer, uint64_t value);

/* The contents as a string; never NULL. */
static inline const char *op_buffer_text(const struct op_buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

op_must_check static inline struct op_error *op_buffer_check(const struct op_buffer *buffer)
{
	return buffer->failed ? op_error_no_memory() : NULL;
}

void op_buffer_free(struct op_buffer *buffer);
#define op_autobuffer op_cleanup(op_buffer_free)
