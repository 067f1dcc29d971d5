// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Spends equal CPU time, for ever, in each place where a program's code can be: a static function,
 * libc's random(), the vDSO and anonymous memory. For x86-64.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/workloads/apart.h"

#include "tests/workloads/spend.h"

#define TURN_SECONDS 0.05

/* Puts the symbol table so far behind the code that reading ahead does not bring it to memory. */
__asm__(".pushsection .padding; .fill 4 << 20, 1, 1; .popsection");

KEPT_APART static void in_static_function(void)
{
	for (volatile unsigned left = 1000000; left > 0; left--) /* The busy line. */
		continue;
}

KEPT_APART static void call_libc(void)
{
	for (int left = 20000; left > 0; left--)
		random();
}

KEPT_APART static void call_vdso(void)
{
	struct timespec now;

	/* The vDSO answers for a coarse clock by itself, whatever the kernel's clock source. */
	for (int left = 20000; left > 0; left--)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

int main(void)
{
	/* 1: dec %edi; jnz 1b; ret */
	static const unsigned char count_down[] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };
	void *page = mmap(NULL, sizeof(count_down), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");

	void (*anonymous)(unsigned) = memcpy(page, count_down, sizeof(count_down));

	for (;;) {
		repeat_for(TURN_SECONDS, 1) in_static_function();
		repeat_for(TURN_SECONDS, 1) call_libc();
		repeat_for(TURN_SECONDS, 1) call_vdso();
		repeat_for(TURN_SECONDS, 1) anonymous(2000000);
	}
}
