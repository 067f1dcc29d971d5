// SPDX-License-Identifier: GPL-3.0-or-later
/* Recognises x86's call instructions from their end, which is what a return address points to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define OP_X86_LONGEST_CALL 7

/* Reading backwards is ambiguous, so the same bytes can be both kinds, or neither. */
struct op_x86_call {
	bool may_be_direct, may_be_indirect;
	int32_t distance; /* of a direct call's target from the return address */
};

/* @code is the bytes just before a return address. */
struct op_x86_call op_x86_call_before(const uint8_t code[OP_X86_LONGEST_CALL]);
