// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Work that fools a sampler with a fixed period. Each mode prints the CPU seconds that it took.
 *
 *	rhythms halves PERIOD_US SECONDS   half of each period in first_half, half in second_half
 *	rhythms wakes PERIOD_US SECONDS    sleeps until each period begins, and works for 30 % of it
 *	rhythms jobs JOB_US SECONDS        a new thread for each job
 *	rhythms forks JOB_US SECONDS       a new process for each job
 *	rhythms faults COUNT               takes page faults in first_fault and second_fault in turn
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "apart.h"

#define PAGE 4096

static inline __attribute__((always_inline)) uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* With that of the children that have ended. */
static double cpu_seconds(void)
{
	struct rusage children;

	getrusage(RUSAGE_CHILDREN, &children);
	return (double)now_ns(CLOCK_PROCESS_CPUTIME_ID) / 1e9 +
	       (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
	       (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6;
}

static inline __attribute__((always_inline)) void spin_until(uint64_t end_ns)
{
	while (now_ns(CLOCK_MONOTONIC) < end_ns)
		for (volatile int round = 0; round < 1000; round++)
			continue;
}

KEPT_APART void first_half(uint64_t end_ns)
{
	spin_until(end_ns);
}

KEPT_APART void second_half(uint64_t end_ns)
{
	spin_until(end_ns);
}

KEPT_APART void *job(void *length_ns)
{
	spin_until(now_ns(CLOCK_MONOTONIC) + *(const uint64_t *)length_ns);
	return NULL;
}

KEPT_APART void first_fault(volatile char *page)
{
	*page = 1;
}

KEPT_APART void second_fault(volatile char *page)
{
	*page = 2;
}

static void take_half(uint64_t period_ns)
{
	uint64_t half_ns = period_ns / 2, half = now_ns(CLOCK_MONOTONIC) / half_ns;

	(half % 2 ? second_half : first_half)((half + 1) * half_ns);
}

static void wake(uint64_t period_ns)
{
	uint64_t at_ns = (now_ns(CLOCK_MONOTONIC) / period_ns + 1) * period_ns;
	uint64_t length_ns = period_ns * 3 / 10;
	struct timespec at = { (time_t)(at_ns / 1000000000), (long)(at_ns % 1000000000) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
	job(&length_ns);
}

static void start_thread(uint64_t length_ns)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, job, &length_ns) || pthread_join(thread, NULL))
		exit(1);
}

static void start_process(uint64_t length_ns)
{
	pid_t child = fork();

	if (!child)
		_exit(job(&length_ns) != NULL);
	if (child < 0 || waitpid(child, NULL, 0) != child)
		exit(1);
}

static void take_faults(long count)
{
	for (long i = 0; i < count; i += 2) {
		char *pages = mmap(NULL, 2 * (size_t)PAGE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (pages == MAP_FAILED)
			exit(1);
		first_fault(pages);
		second_fault(pages + PAGE);
		munmap(pages, 2 * (size_t)PAGE);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*step)(uint64_t ns);
	} modes[] = { { "halves", take_half },
		      { "wakes", wake },
		      { "jobs", start_thread },
		      { "forks", start_process } };

	if (argc == 3 && !strcmp(argv[1], "faults"))
		take_faults(strtol(argv[2], NULL, 10));
	for (size_t i = 0; argc == 4 && i < sizeof(modes) / sizeof(*modes); i++)
		while (!strcmp(argv[1], modes[i].name) && cpu_seconds() < strtod(argv[3], NULL))
			for (int step = 0; step < 16; step++)
				modes[i].step((uint64_t)(strtod(argv[2], NULL) * 1000));
	printf("%.3f\n", cpu_seconds());
	return 0;
}
