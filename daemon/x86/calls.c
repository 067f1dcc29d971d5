// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/x86/calls.h"

#include "libutil/cleanup.h"
#include "libutil/cursor.h"

#define DIRECT_CALL 0xe8
#define DIRECT_CALL_SIZE 5
#define INDIRECT_CALL 0xff
#define RETURN 0xc3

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

static const struct stub_instruction {
	const char *opcode;
	uint8_t size;
	int8_t pops; /* in bytes */
} stub_instructions[] = {
	{ "\x51", 1, -8 },	  /* push %rcx */
	{ "\x41\x53", 2, -8 },	  /* push %r11 */
	{ "\xb8", 5, 0 },	  /* mov $NUMBER, %eax */
	{ "\x0f\x05", 2, 0 },	  /* syscall */
	{ "\x0f\x01\xc1", 3, 0 }, /* vmcall */
	{ "\x0f\x01\xd9", 3, 0 }, /* vmmcall */
	{ "\x41\x5b", 2, 8 },	  /* pop %r11 */
	{ "\x59", 1, 8 },	  /* pop %rcx */
};

static const struct stub_instruction *take_stub_instruction(struct op_cursor *code)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(stub_instructions); i++) {
		const struct stub_instruction *known = &stub_instructions[i];
		struct op_cursor rest = *code;
		const void *bytes = op_cursor_bytes(&rest, known->size);

		if (bytes && !memcmp(bytes, known->opcode, strlen(known->opcode))) {
			*code = rest;
			return known;
		}
	}
	return NULL;
}

bool op_x86_stub_depth(const uint8_t *code, size_t size, uint32_t *ret)
{
	struct op_cursor rest = op_cursor_of(code, size);
	int depth = 0;

	for (const struct stub_instruction *next; (next = take_stub_instruction(&rest));)
		depth += next->pops;
	*ret = depth;
	return depth >= 0 && op_cursor_u8(&rest) == RETURN;
}
