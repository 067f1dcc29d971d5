// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * An interpreter that enters each of its functions through a copy of one trampoline, so that a JIT
 * map can name them, as Python's -X perf does. The copies have no unwind table and make no frame.
 * The outermost is reached by a tail call. It prints its pid. Build with -O2.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/apart.h"
#include "tests/workloads/spend.h"

#define function KEPT_APART static
#define forbid_tail_call() __asm__ volatile("")
#define NR_FUNCTIONS 3

struct interpreter {
	unsigned char *copies;
	size_t depth;
};

typedef void evaluator(struct interpreter *state);
typedef void trampoline(struct interpreter *state, evaluator *evaluate);

static const unsigned char code[] = {
	0x48, 0x83, 0xec, 0x08, /* sub $8, %rsp */
	0xff, 0xd6,		/* call *%rsi */
	0x48, 0x83, 0xc4, 0x08, /* add $8, %rsp */
	0xc3,			/* ret */
};

static void evaluate(struct interpreter *state);

function void jump(struct interpreter *state)
{
	((trampoline *)(state->copies + state->depth * sizeof(code)))(state, evaluate);
}

function void enter(struct interpreter *state)
{
	((trampoline *)(state->copies + state->depth * sizeof(code)))(state, evaluate);
	forbid_tail_call();
}

function void evaluate(struct interpreter *state)
{
	if (++state->depth < NR_FUNCTIONS)
		enter(state);
	else
		spend(0.1);
	forbid_tail_call();
}

int main(void)
{
	static const char *const names[NR_FUNCTIONS] = { "outer", "middle", "inner" };
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	unsigned char *copies =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map = fopen(path, "w");

	if (!map || copies == MAP_FAILED)
		return 1;
	for (size_t i = 0; i < NR_FUNCTIONS; i++)
		fprintf(map, "%lx %zx py::%s\n",
			(unsigned long)memcpy(copies + i * sizeof(code), code, sizeof(code)),
			sizeof(code), names[i]);
	if (fclose(map) || mprotect(copies, 4096, PROT_READ | PROT_EXEC))
		return 1;
	printf("%d\n", getpid());
	jump(&(struct interpreter){ copies, 0 });
	return 0;
}
