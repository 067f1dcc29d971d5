// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * from-archive HOW ARCHIVE SECONDS OFFSET...: calls the functions at those offsets in turn, for
 * that much CPU time. HOW is "whole" to map all of the archive at once, or "pages" to map the code
 * of each alone.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spend.h"

#define PAGE 4096
#define MAX_FUNCTIONS 8

static char *map(int fd, off_t offset, size_t size)
{
	void *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, offset);

	if (code == MAP_FAILED)
		err(1, "cannot map the archive");
	return code;
}

int main(int argc, char **argv)
{
	void (*functions[MAX_FUNCTIONS])(void);
	int count = argc - 4;

	if (count < 1 || count > MAX_FUNCTIONS)
		errx(2, "wrong number of arguments");

	int fd = open(argv[2], O_RDONLY);
	char *whole = strcmp(argv[1], "whole") ? NULL : map(fd, 0, lseek(fd, 0, SEEK_END));

	for (int i = 0; i < count; i++) {
		off_t offset = strtol(argv[4 + i], NULL, 0);

		functions[i] =
			(void *)(whole ? whole + offset
				       : map(fd, offset / PAGE * PAGE, PAGE) + offset % PAGE);
	}
	repeat_for(strtod(argv[3], NULL), 10)
	{
		for (int i = 0; i < count; i++)
			functions[i]();
	}
	return 0;
}
