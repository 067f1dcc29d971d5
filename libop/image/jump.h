// SPDX-License-Identifier: GPL-3.0-or-later
/* Where an x86 function leads if it begins with a direct jump. */
#pragma once

#include "libutil/cursor.h"

#define OP_MAX_JUMP_SIZE 9

/* @code is what lies at @address. False if that is no such jump. */
static inline bool op_jump_target(struct op_cursor code, uint64_t address, uint64_t *ret)
{
	const size_t size = code.left;
	int32_t displacement;

	if (size >= 4 && !memcmp(code.at, "\xf3\x0f\x1e", 3)) /* endbr */
		op_cursor_skip(&code, 4);
	switch (op_cursor_u8(&code)) {
	case 0xe9:
		displacement = (int32_t)op_cursor_u32(&code);
		break;
	case 0xeb:
		displacement = (op_cursor_u8(&code) ^ 0x80) - 0x80;
		break;
	default:
		return false;
	}
	*ret = address + (size - code.left) + displacement;
	return !code.failed;
}
