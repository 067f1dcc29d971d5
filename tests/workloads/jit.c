// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * jit SECONDS [memfd]: generates a loop for x86-64, names it "stale" and then "generated loop" in
 * its JIT map, prints its pid, and runs the loop.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/generate.h"
#include "tests/workloads/jit-map.h"
#include "tests/workloads/spend.h"

static void write_map(const void *code)
{
	FILE *map = create_map();

	fprintf(map, "%lx %x stale\n", (unsigned long)code, PAGE);
	fprintf(map, "%lx %zx generated loop\n", (unsigned long)code, sizeof(loop));
	fclose(map);
}

/*
 * The map's time is known to within two of the kernel's ticks, which take at most 10 ms each. Until
 * they have passed, a sample could belong to either name, and so gets none.
 */
static void outwait_renaming(void)
{
	usleep(2 * 10000);
}

int main(int argc, char **argv)
{
	void *code = generate(argc > 2 ? memfd_create("code", 0) : -1);

	write_map(code);
	outwait_renaming();
	printf("%d\n", getpid());
	fflush(stdout);
	repeat_for(argc > 1 ? strtod(argv[1], NULL) : FOR_EVER, 1)((void (*)(long))code)(3000000);
	return 0;
}
