// SPDX-License-Identifier: GPL-3.0-or-later
/* x86's general registers, as unwind tables number them and as perf hands them over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* x86-64's sixteen and its return address, as DWARF numbers them. i386 has fewer. */
#define OP_X86_NR_REGISTERS 17

/* In perf's numbering: the sixteen general registers, and the instruction pointer. */
#define OP_X86_PERF_REGISTERS UINT64_C(0xff01ff)
#define OP_X86_PERF_BP_SP_IP UINT64_C(0x1c0)

struct op_x86_abi {
	unsigned word_size;
	uint8_t bp, sp, ip; /* DWARF's numbers for them */
};

const struct op_x86_abi *op_x86_abi(bool is_64_bit);

/*
 * Puts perf's @values, one for each bit of @mask, where DWARF's numbers say. False if one of the
 * three registers without which no stack can be walked is missing.
 */
bool op_x86_registers_from_perf(bool is_64_bit, uint64_t mask, const uint64_t *values,
				uint64_t ret[OP_X86_NR_REGISTERS]);

/* The other way, from x86-64's numbers. Gives a value for each bit of OP_X86_PERF_REGISTERS. */
void op_x86_registers_to_perf(const uint64_t registers[OP_X86_NR_REGISTERS],
			      uint64_t ret[OP_X86_NR_REGISTERS]);
