// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/x86/registers.h"

#define NR_PERF_REGISTERS 24
#define ABSENT UINT8_MAX

/* perf has ax, bx, cx, dx, si, di, bp, sp, ip, the flags, six segments, and r8 to r15. */
/* clang-format off */
static const uint8_t x86_64_of_perf[NR_PERF_REGISTERS] = {
	0, 3, 2, 1, 4, 5, 6, 7, 16, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT,
	8, 9, 10, 11, 12, 13, 14, 15 };
static const uint8_t i386_of_perf[NR_PERF_REGISTERS] = {
	0, 3, 1, 2, 6, 7, 5, 4, 8, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT,
	ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT };
/* clang-format on */

const struct op_x86_abi *op_x86_abi(bool is_64_bit)
{
	static const struct op_x86_abi x86_64_abi = { .word_size = 8, .bp = 6, .sp = 7, .ip = 16 };
	static const struct op_x86_abi i386_abi = { .word_size = 4, .bp = 5, .sp = 4, .ip = 8 };

	return is_64_bit ? &x86_64_abi : &i386_abi;
}

bool op_x86_registers_from_perf(bool is_64_bit, uint64_t mask, const uint64_t *values,
				uint64_t ret[OP_X86_NR_REGISTERS])
{
	const uint8_t *of_perf = is_64_bit ? x86_64_of_perf : i386_of_perf;

	if ((mask & OP_X86_PERF_BP_SP_IP) != OP_X86_PERF_BP_SP_IP)
		return false;
	for (unsigned bit = 0; bit < NR_PERF_REGISTERS; bit++) {
		if (!(mask >> bit & 1))
			continue;
		if (of_perf[bit] != ABSENT)
			ret[of_perf[bit]] = is_64_bit ? *values : (uint32_t)*values;
		values++;
	}
	return true;
}

void op_x86_registers_to_perf(const uint64_t registers[OP_X86_NR_REGISTERS],
			      uint64_t ret[OP_X86_NR_REGISTERS])
{
	for (unsigned bit = 0; bit < NR_PERF_REGISTERS; bit++)
		if (OP_X86_PERF_REGISTERS >> bit & 1)
			*ret++ = registers[x86_64_of_perf[bit]];
}
