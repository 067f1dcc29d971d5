// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Calls through the PLT: to libc, or with -DINDIRECT to an indirect function of its own.
 * -DTAKE_ADDRESS makes the linker put the stub into .plt.got.
 */
#include <stdlib.h>
#include <time.h>

#ifdef INDIRECT
static long chosen(long number)
{
	return number;
}

static long (*choose(void))(long)
{
	return chosen;
}

long indirect(long number) __attribute__((ifunc("choose")));
#define CALLEE indirect
#else
#define CALLEE labs
#endif

int main(void)
{
	long sum = 0;

#ifdef TAKE_ADDRESS
	long (*volatile pointer)(long) = CALLEE;

	sum += pointer(1);
#endif
	while (clock() < CLOCKS_PER_SEC / 4)
		for (long i = 0; i < 200000; i++)
			sum += CALLEE(i & 1);
	return sum == 0;
}
