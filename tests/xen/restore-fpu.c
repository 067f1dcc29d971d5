// SPDX-License-Identifier: GPL-3.0-or-later
/* Restores the FPU's state without end, which provokes the race that mend-qemu.c removes. */
#include <immintrin.h>

int main(void)
{
	_Alignas(16) char state[512];

	_fxsave(state);
	for (;;)
		_fxrstor(state);
}
