// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * cpuid-loop COUNT [SECONDS] runs CPUID just so many times in ask_the_cpu(), which is an exit each
 * time in an HVM or PVH guest. For SECONDS it is busy before that, and asleep after it.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/apart.h"

KEPT_APART static void ask_the_cpu(unsigned long count)
{
	while (count--) {
		unsigned leaf = 0, subleaf = 0;

		__asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "rbx", "rdx");
	}
}

int main(int argc, char **argv)
{
	const unsigned seconds = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;

	while (clock() < (clock_t)seconds * CLOCKS_PER_SEC)
		for (volatile int i = 0; i < 100000; i++)
			;
	ask_the_cpu(argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
	sleep(seconds);
	return 0;
}
