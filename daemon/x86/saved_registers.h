// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The registers that lie on an x86-64 kernel's stack after an entry. The CPU pushes an interrupt
 * frame, and Linux adds the general registers below it. Together they are its struct pt_regs, whose
 * order ptrace() has made permanent.
 */
#pragma once

#include <stddef.h>

#include "daemon/x86/registers.h"

#define OP_X86_INTERRUPT_FRAME_SIZE 40
#define OP_X86_SAVED_REGISTERS_SIZE 168 /* with that frame at their end */
/* A kernel that is built for FRED leaves this much free between them and the top of the stack. */
#define OP_X86_FRED_PADDING 16

/* As DWARF numbers them. */
enum {
	OP_X86_AX = 0,
	OP_X86_DX = 1,
	OP_X86_DI = 5,
	OP_X86_BP = 6,
	OP_X86_SP = 7,
	OP_X86_R10 = 10,
	OP_X86_R13 = 13,
	OP_X86_IP = 16,
};

#define OP_X86_ALL_KNOWN ((UINT32_C(1) << OP_X86_NR_REGISTERS) - 1)

struct op_x86_context {
	uint64_t registers[OP_X86_NR_REGISTERS];
	uint32_t known; /* a bit for each */
	bool is_user, is_64_bit;
};

static inline bool op_x86_is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/*
 * Puts into @context what the @size bytes at @saved hold, which is one of the two sizes above.
 * False, with @context as it was, if no entry to the kernel can have left them.
 */
bool op_x86_restore(const void *saved, size_t size, struct op_x86_context *context);
