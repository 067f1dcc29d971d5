// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * many-names COUNT LENGTH SECONDS: a JIT compiler with COUNT functions, which call each other at
 * random, 64 deep. Its map gives each a name of LENGTH random letters, which do not compress.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/apart.h"
#include "tests/workloads/jit-map.h"
#include "tests/workloads/spend.h"

#define DEPTH 64
#define SIZE 16

/* Calls the next of a list: push %rbp; mov %rsp,%rbp; add $8,%rdi; call *(%rdi); pop %rbp; ret */
static const char call_next[] = "\x55\x48\x89\xe5\x48\x83\xc7\x08\xff\x17\x5d\xc3";

KEPT_APART static void innermost(void)
{
	for (volatile int i = 0; i < 20000; i++)
		continue;
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return *state >> 33;
}

static void write_map(const char *code, size_t count, size_t length, uint64_t *state)
{
	FILE *map = create_map();

	for (size_t i = 0; i < count; i++) {
		fprintf(map, "%p %x ", code + i * SIZE, SIZE);
		for (size_t j = 0; j < length; j++)
			putc_unlocked((int)('a' + next_random(state) % 26), map);
		putc_unlocked('\n', map);
	}
	if (fclose(map))
		err(1, "cannot write the JIT map");
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(1, "usage: many-names COUNT LENGTH SECONDS");

	size_t count = strtoul(argv[1], NULL, 10);
	uint64_t state = getpid();
	char *code = mmap(NULL, count * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	void *list[DEPTH + 1] = { [DEPTH] = innermost };

	if (!count || code == MAP_FAILED)
		err(1, "cannot map memory");
	for (size_t i = 0; i < count; i++)
		memcpy(code + i * SIZE, call_next, sizeof(call_next));
	if (mprotect(code, count * SIZE, PROT_READ | PROT_EXEC))
		err(1, "cannot make memory executable");
	write_map(code, count, strtoul(argv[2], NULL, 10), &state);
	repeat_for(strtod(argv[3], NULL), 10)
	{
		for (int i = 0; i < DEPTH; i++)
			list[i] = code + next_random(&state) % count * SIZE;
		((void (*)(void **))list[0])(list);
	}
	return 0;
}
