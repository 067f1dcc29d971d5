// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * sixty-thirty-ten MS [THREADS [FIFO]] spends MS milliseconds of CPU time, split 60/30/10 among
 * three functions. With THREADS the work is done by that many threads. With FIFO they say "ready"
 * once they exist, and begin when its writer has closed it.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 64

struct job {
	long ms;
	pthread_barrier_t begin;
};

/* The same loop at the same alignment, so that a turn costs the same in each. */
#define DEFINE_SHARE(name)                                                                      \
	__attribute__((noinline, aligned(64))) static unsigned name(unsigned x, unsigned turns) \
	{                                                                                       \
		while (turns--)                                                                 \
			x = x * x + 1;                                                          \
		return x;                                                                       \
	}

DEFINE_SHARE(sixty)
DEFINE_SHARE(thirty)
DEFINE_SHARE(ten)

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *work(void *arg)
{
	struct job *job = arg;
	unsigned seed = gettid();
	volatile unsigned x = 0;

	pthread_barrier_wait(&job->begin);
	for (long end = cpu_ms() + job->ms; cpu_ms() < end;) {
		/* Rounds of uneven length, which cannot fall into step with the timer. */
		for (int round = 0; round < 20; round++) {
			unsigned tenth = 1000 + rand_r(&seed) % 4000;

			x = ten(thirty(sixty(x, 6 * tenth), 3 * tenth), tenth);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct job job = { .ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0 };
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS];
	char byte;

	if (count < 0 || count > MAX_THREADS || pthread_barrier_init(&job.begin, NULL, count + 1))
		return 1;
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, &job))
			return 1;
	if (argc > 3 &&
	    (puts("ready") < 0 || fflush(stdout) || read(open(argv[3], O_RDONLY), &byte, 1) < 0))
		return 1;
	if (count)
		pthread_barrier_wait(&job.begin);
	else
		work(&job);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
