// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/x86/saved_registers.h"

#include "libutil/cursor.h"

#define PRIVILEGE_MASK 3
#define USER_PRIVILEGE 3
#define USER_32_BIT_CODE 0x23 /* Linux's selector */

/* r15 to r12, bp, bx, r11 to r8, ax, cx, dx, si, di. The system call's number follows. */
static const uint8_t pushed[] = { 15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5 };

static bool restore_interrupt_frame(struct op_cursor frame, struct op_x86_context *context)
{
	uint64_t ip = op_cursor_u64(&frame);
	uint16_t code_segment = op_cursor_u64(&frame);

	op_cursor_u64(&frame); /* the flags */

	uint64_t sp = op_cursor_u64(&frame);
	uint16_t stack_segment = op_cursor_u64(&frame);
	bool is_user = !op_x86_is_kernel_address(ip);

	if (!code_segment || (code_segment & PRIVILEGE_MASK) != (is_user ? USER_PRIVILEGE : 0) ||
	    (is_user && (stack_segment & PRIVILEGE_MASK) != USER_PRIVILEGE))
		return false;
	context->registers[OP_X86_IP] = ip;
	context->registers[OP_X86_SP] = sp;
	context->is_user = is_user;
	context->is_64_bit = code_segment != USER_32_BIT_CODE;
	return true;
}

bool op_x86_restore(const void *saved, size_t size, struct op_x86_context *context)
{
	struct op_cursor all = op_cursor_of(saved, size);

	if (!restore_interrupt_frame(op_cursor_at(all, size - OP_X86_INTERRUPT_FRAME_SIZE),
				     context))
		return false;
	if (size == OP_X86_SAVED_REGISTERS_SIZE) {
		for (size_t i = 0; i < sizeof(pushed); i++)
			context->registers[pushed[i]] = op_cursor_u64(&all);
		context->known = OP_X86_ALL_KNOWN;
	}
	return true;
}
