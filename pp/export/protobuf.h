// SPDX-License-Identifier: GPL-3.0-or-later
/* As much of the Protocol Buffers wire format as pprof needs. */
#pragma once

#include "libutil/buffer.h"

enum op_wire_type {
	OP_WIRE_VARINT = 0,
	OP_WIRE_BYTES = 2,
};

/* Zero is every field's default, and is left out. */
static inline void op_proto_number(struct op_buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	op_buffer_put_varint(out, field << 3 | OP_WIRE_VARINT);
	op_buffer_put_varint(out, value);
}

/* Moves the contents of @part, a string, a message or packed numbers, into a field of @out. */
static inline void op_proto_move(struct op_buffer *out, unsigned field, struct op_buffer *part)
{
	op_buffer_put_varint(out, field << 3 | OP_WIRE_BYTES);
	op_buffer_put_varint(out, part->size);
	op_buffer_put(out, op_buffer_text(part), part->size);
	out->failed |= part->failed;
	op_buffer_resize(part, 0);
}
