// SPDX-License-Identifier: GPL-3.0-or-later
/* Spins under an unwind program that says "register 2^26 is undefined". */
#include <time.h>

int main(void)
{
	__asm__ volatile(".cfi_escape 0x07, 0x80, 0x80, 0x80, 0x20" ::: "memory");
	while (clock() < CLOCKS_PER_SEC / 4)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	return 0;
}
