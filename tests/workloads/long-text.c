// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Replaces 4 MiB of its code with an anonymous copy. It runs the function at one end until the file
 * "go" exists, and then that at the other for half a second.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spend.h"

#define PAGE 4096
#define MOVED __attribute__((section("moved"), noinline, aligned(PAGE)))

extern const char moved_start[] __asm__("__start_moved"), moved_end[] __asm__("__stop_moved");

MOVED static void early(void)
{
	spend(0.01);
}

__asm__(".pushsection moved, \"ax\"\n.skip 4 << 20\n.popsection");

MOVED static void late(void)
{
	spend(0.5);
}

__asm__(".pushsection moved, \"ax\"\n.balign 4096\n.popsection");

int main(void)
{
	const size_t size = (unsigned long)moved_end - (unsigned long)moved_start;
	void *volatile text = (void *)moved_start; /* or the compiler may take it for constant */
	void *copy = malloc(size);

	if (!copy)
		err(1, "cannot copy the code");
	memcpy(copy, text, size);
	if (mmap(text, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == MAP_FAILED)
		err(1, "cannot map memory");
	memcpy(text, copy, size);
	free(copy);
	mprotect(text, size, PROT_READ | PROT_EXEC);
	while (access("go", F_OK))
		early();
	late();
	return 0;
}
