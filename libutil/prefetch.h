// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

/* Asks the CPU to fetch the memory at @address, which need not be there. */
static inline void op_prefetch(const void *address)
{
	__builtin_prefetch(address);
	/* GCC takes a function that only prefetches to have no effect, and drops the calls to it.
	 */
	__asm__ volatile("");
}
