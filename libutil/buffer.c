// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/buffer.h"

#include <endian.h>
#include <stdarg.h>
#include <string.h>

#include "libutil/vec.h"

#define MAX_VARINT_SIZE 10

void *op_buffer_reserve(struct op_buffer *buffer, size_t size)
{
	if (buffer->failed)
		return NULL;
	if (size >= buffer->capacity - buffer->size) {
		buffer->failed =
			size >= SIZE_MAX / 2 ||
			!op_vec_grow(&buffer->data, &buffer->capacity, 1, buffer->size + size + 1);
		if (buffer->failed)
			return NULL;
		buffer->data[buffer->size] = '\0';
	}
	return buffer->data + buffer->size;
}

void op_buffer_resize(struct op_buffer *buffer, size_t size)
{
	if (size >= buffer->capacity)
		return;
	buffer->size = size;
	buffer->data[size] = '\0';
}

void op_buffer_put(struct op_buffer *buffer, const void *bytes, size_t size)
{
	void *room = op_buffer_reserve(buffer, size);

	if (!room || !size)
		return;
	memcpy(room, bytes, size);
	op_buffer_resize(buffer, buffer->size + size);
}

void op_buffer_puts(struct op_buffer *buffer, const char *text)
{
	op_buffer_put(buffer, text, strlen(text));
}

void op_buffer_printf(struct op_buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);

	char *room = op_buffer_reserve(buffer, length < 0 ? SIZE_MAX : (size_t)length);

	if (!room)
		return;
	va_start(args, format);
	vsnprintf(room, (size_t)length + 1, format, args);
	va_end(args);
	buffer->size += length;
}

void op_buffer_put_le(struct op_buffer *buffer, uint64_t value, size_t size)
{
	uint64_t little = htole64(value);

	op_buffer_put(buffer, &little, OP_MIN(size, sizeof(little)));
}

void op_buffer_put_varint(struct op_buffer *buffer, uint64_t value)
{
	uint8_t *room = op_buffer_reserve(buffer, MAX_VARINT_SIZE);
	size_t size = 0;

	if (!room)
		return;
	for (; value >= 0x80; value >>= 7)
		room[size++] = value | 0x80;
	room[size++] = value;
	op_buffer_resize(buffer, buffer->size + size);
}

void op_buffer_free(struct op_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct op_buffer){ 0 };
}
