// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The bounds-checked reader for bytes from outside. Failure is sticky: a read past the end yields
 * zero, empties the cursor and sets @failed, so read a whole record and check once before using
 * it. Integers are little-endian and may be unaligned.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct op_cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct op_cursor op_cursor_of(const void *bytes, size_t size)
{
	return (struct op_cursor){ bytes ? bytes : "", bytes ? size : 0, false };
}

/* For a value that was in bounds but is not valid. */
static inline void op_cursor_fail(struct op_cursor *cursor)
{
	cursor->left = 0;
	cursor->failed = true;
}

/* The next @size bytes in place, or NULL. */
static inline const void *op_cursor_bytes(struct op_cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->at;

	if (size > cursor->left) {
		op_cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return bytes;
}

static inline void op_cursor_skip(struct op_cursor *cursor, uint64_t size)
{
	op_cursor_bytes(cursor, size);
}

static inline void op_cursor_copy(struct op_cursor *cursor, void *to, size_t size)
{
	const void *bytes = op_cursor_bytes(cursor, size);

	if (bytes)
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
}

/* Takes the next @size bytes as a cursor of their own. If they are not there, both fail. */
static inline struct op_cursor op_cursor_take(struct op_cursor *cursor, uint64_t size)
{
	struct op_cursor part = op_cursor_of(op_cursor_bytes(cursor, size), size);

	part.failed = cursor->failed;
	return part;
}

/* A copy of @cursor, @offset bytes on. */
static inline struct op_cursor op_cursor_at(struct op_cursor cursor, uint64_t offset)
{
	op_cursor_skip(&cursor, offset);
	return cursor;
}

static inline uint8_t op_cursor_u8(struct op_cursor *cursor)
{
	uint8_t value;

	op_cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint16_t op_cursor_u16(struct op_cursor *cursor)
{
	uint16_t value;

	op_cursor_copy(cursor, &value, sizeof(value));
	return le16toh(value);
}

static inline uint32_t op_cursor_u32(struct op_cursor *cursor)
{
	uint32_t value;

	op_cursor_copy(cursor, &value, sizeof(value));
	return le32toh(value);
}

static inline uint64_t op_cursor_u64(struct op_cursor *cursor)
{
	uint64_t value;

	op_cursor_copy(cursor, &value, sizeof(value));
	return le64toh(value);
}

/* Unsigned LEB128. */
static inline uint64_t op_cursor_varint(struct op_cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = op_cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return cursor->failed ? 0 : value;
	}
	op_cursor_fail(cursor);
	return 0;
}

/* Signed LEB128. */
static inline int64_t op_cursor_signed_varint(struct op_cursor *cursor)
{
	const size_t before = cursor->left;
	const uint64_t value = op_cursor_varint(cursor);
	const size_t bits = 7 * (before - cursor->left);

	if (cursor->failed || bits >= 64 || !(value >> (bits - 1)))
		return (int64_t)value;
	return (int64_t)(value | UINT64_MAX << bits);
}

/* A string whose NUL lies in bounds, in place; "" on failure. */
static inline const char *op_cursor_string(struct op_cursor *cursor)
{
	const char *start = (const char *)cursor->at;

	return op_cursor_bytes(cursor, strnlen(start, cursor->left) + 1) ? start : "";
}
