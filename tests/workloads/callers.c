// SPDX-License-Identifier: GPL-3.0-or-later
/* Stacks that are hard to walk. The argument picks a case. Build with -fno-optimize-sibling-calls.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/spend.h"

#define SECONDS 0.3
#define COUNT 1000
#define function __attribute__((noinline, used)) static

function int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* In and out of libc: through PLT stubs, assembly, a callback, the vDSO and system calls. */
function void in_libc(void)
{
	char words[COUNT][4];
	struct timespec now;

	repeat_for(SECONDS, 1)
	{
		for (int i = 0; i < COUNT; i++) {
			clock_gettime(CLOCK_MONOTONIC, &now);
			snprintf(words[i], sizeof(words[i]), "%03u", (unsigned)now.tv_nsec % 1000);
		}
		qsort(words, COUNT, sizeof(words[0]), compare);
	}
}

function void handler(int number)
{
	(void)number;
	spend(SECONDS);
}

function void in_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

function void *in_thread(void *unused)
{
	spend(SECONDS);
	return unused;
}

__attribute__((noreturn)) function void last_words(void)
{
	spend(SECONDS);
	exit(0);
}

/* Its return address lies beyond its end. */
function void ends_in_a_call(void)
{
	last_words();
}

function int recurse(int depth)
{
	volatile char ballast[1024] = { 0 };

	if (depth)
		return recurse(depth - 1) + ballast[0];
	spend(SECONDS);
	return 0;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(name, "libc"))
		in_libc();
	else if (!strcmp(name, "signal"))
		in_signal();
	else if (!strcmp(name, "thread"))
		return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
	else if (!strcmp(name, "noreturn"))
		ends_in_a_call();
	else if (!strcmp(name, "deep"))
		return recurse(100);
	else
		return 2;
	return 0;
}
