// SPDX-License-Identifier: GPL-3.0-or-later
/* Renames the functions in its own vDSO, and then spends argv[1] seconds there. */
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "tests/workloads/spend.h"

static void overwrite(const char *word)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	const char *end = (const char *)header + header->e_shoff;
	int memory = open("/proc/self/mem", O_RDWR);

	for (const char *at = (const char *)header;
	     (at = memmem(at, end - at, word, strlen(word)));)
		if (pwrite64(memory, "wrong", 5, (uintptr_t)at) != 5)
			err(77, "cannot write to the vDSO");
}

int main(int argc, char **argv)
{
	struct timespec now;

	overwrite("clock_gettime");
	overwrite("vsyscall");
	repeat_for(argc > 1 ? atof(argv[1]) : 0, 100000) clock_gettime(CLOCK_MONOTONIC, &now);
	return 0;
}
