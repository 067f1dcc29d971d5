// SPDX-License-Identifier: GPL-3.0-or-later
/* Recognises x86's call instructions from their end, which is what a return address points to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OP_X86_LONGEST_CALL 7

/* Reading backwards is ambiguous, so the same bytes can be both kinds, or neither. */
struct op_x86_call {
	bool may_be_direct, may_be_indirect;
	int32_t distance; /* of a direct call's target from the return address */
};

/* @code is the bytes just before a return address. */
struct op_x86_call op_x86_call_before(const uint8_t code[OP_X86_LONGEST_CALL]);

/*
 * For the stubs through which a guest calls its hypervisor: a few pushes, the call, as many pops,
 * and a return. Tells how far above the stack pointer the return address lies when @code is next
 * to run. False for any other code.
 */
bool op_x86_stub_depth(const uint8_t *code, size_t size, uint32_t *ret);
