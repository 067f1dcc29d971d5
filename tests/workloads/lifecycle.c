// SPDX-License-Identifier: GPL-3.0-or-later
/* Processes that change while they run. The first argument picks a case. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/spend.h"

#define SECONDS 0.15

__attribute__((noinline)) static void *survivor(void *unused)
{
	spend(FOR_EVER);
	return unused;
}

__attribute__((noinline)) static void before_exec(void)
{
	spend(SECONDS);
}

/* The main thread ends, after which /proc/PID/maps is empty. */
static void outlive_main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, NULL);
	pthread_exit(NULL);
}

static void *exec_from_thread(void *arguments)
{
	char **argv = arguments;

	before_exec();
	execv(argv[0], argv);
	err(1, "%s", argv[0]);
}

/* A child works in its parent's code, and then one of its threads runs another program. */
static void fork_and_exec(char **argv)
{
	pthread_t thread;

	if (fork()) {
		wait(NULL);
		return;
	}
	pthread_create(&thread, NULL, exec_from_thread, argv);
	pause();
}

/* Calls each library's function in turn, and prints where it was. */
static void load_in_turn(char **argv)
{
	for (; argv[0] && argv[1]; argv += 2) {
		void *library = dlopen(argv[0], RTLD_NOW);
		void (*function)(double) = library ? dlsym(library, argv[1]) : NULL;

		if (!function)
			errx(1, "%s", dlerror());
		printf("%p\n", (void *)function);
		function(SECONDS);
		dlclose(library);
	}
}

static void exec_from_memory(char **argv)
{
	int from = open(argv[0], O_RDONLY), to = memfd_create("payload", MFD_CLOEXEC);

	while (sendfile(to, from, NULL, 1 << 20) > 0)
		continue;
	fexecve(to, argv, environ);
	err(1, "%s", argv[0]);
}

static void ask_the_time(void)
{
	struct timespec now;

	repeat_for(2 * SECONDS, 100000) clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	if (!strcmp(name, "leader"))
		outlive_main();
	else if (!strcmp(name, "exec"))
		fork_and_exec(argv + 2);
	else if (!strcmp(name, "dlopen"))
		load_in_turn(argv + 2);
	else if (!strcmp(name, "memfd"))
		exec_from_memory(argv + 2);
	else if (!strcmp(name, "vdso"))
		ask_the_time();
	else
		errx(2, "no such case: %s", name);
	return 0;
}
