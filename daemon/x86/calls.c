// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/x86/calls.h"

#include "libutil/cursor.h"

#define DIRECT_CALL 0xe8
#define DIRECT_CALL_SIZE 5
#define INDIRECT_CALL 0xff

static bool ends_in_indirect_call(struct op_cursor code)
{
	/* Patching a retpoline into a plain call pads it, so the call can begin anywhere here. */
	for (uint8_t byte = op_cursor_u8(&code); code.left;) {
		uint8_t opcode = byte;

		byte = op_cursor_u8(&code);
		if (opcode == INDIRECT_CALL && (byte >> 3 & 7) == 2)
			return true;
	}
	return false;
}

struct op_x86_call op_x86_call_before(const uint8_t code[OP_X86_LONGEST_CALL])
{
	struct op_cursor all = op_cursor_of(code, OP_X86_LONGEST_CALL);
	struct op_cursor direct = op_cursor_at(all, OP_X86_LONGEST_CALL - DIRECT_CALL_SIZE);
	struct op_x86_call call = { .may_be_indirect = ends_in_indirect_call(all) };

	call.may_be_direct = op_cursor_u8(&direct) == DIRECT_CALL;
	call.distance = (int32_t)op_cursor_u32(&direct);
	return call;
}
