// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Keeps the kernel busy in getrandom(), for ever, by way of main(), outer() and inner(). Built with
 * frame pointers it has a whole chain of them, since it does not go through libc. For x86-64.
 */
#include <sys/random.h>
#include <sys/syscall.h>

#include "tests/workloads/apart.h"

KEPT_APART static long inner(void)
{
	char noise[131072];
	long result = SYS_getrandom;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(noise), "S"(sizeof(noise)), "d"(GRND_INSECURE)
			 : "rcx", "r11", "memory");
	return result;
}

KEPT_APART static int outer(void)
{
	return inner() > 0;
}

int main(void)
{
	while (outer())
		continue;
	return 1;
}
