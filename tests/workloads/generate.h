// SPDX-License-Identifier: GPL-3.0-or-later
/* Generates a loop for x86-64, which takes the number of its rounds. */
#pragma once

#include <err.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

/* In the file @fd, or in anonymous memory if that is -1. */
static inline void *generate(int fd)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
			  fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (code == MAP_FAILED || (fd >= 0 && ftruncate(fd, PAGE)))
		err(1, "cannot map memory");
	memcpy(code, loop, sizeof(loop));
	if (mprotect(code, PAGE, PROT_READ | PROT_EXEC))
		err(1, "cannot make memory executable");
	return code;
}
