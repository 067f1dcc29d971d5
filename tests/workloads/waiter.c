// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Waits in known functions, and prints for each its name and the seconds that it was off the CPU.
 *
 *	waiter naps		sleeps in nap_briefly() and nap_long()
 *	waiter stuck		prints "ready" and never returns from stuck()
 *	waiter crowd		two threads spin on one CPU
 *	waiter pool		a thread works and waits in take_lock(), beside 20 that only idle
 *	waiter storm SECONDS	two threads hand a byte back and forth. One waits for it in
 *ask_quick() and ask_slow() in turn, whose frames are alike, and once in nap_long()
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/apart.h"
#include "tests/workloads/spend.h"

#define NR_IDLE_THREADS 20

static double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* It runs only while this thread does not. */
static double off_seconds(void)
{
	return wall_seconds() - cpu_seconds();
}

/* Defines a function that does @what, and adds the time that it has waited to @sum. */
#define WAITS(name, what)                            \
	KEPT_APART void name(double *sum, void *arg) \
	{                                            \
		double before = off_seconds();       \
                                                     \
		(void)arg;                           \
		what;                                \
		*sum += off_seconds() - before;      \
	}

struct pipes {
	int there[2], back[2];
};

/* libc has no frame pointers, so a walk by them skips the function that calls it. */
KEPT_APART void doze(useconds_t us)
{
	usleep(us);
}

KEPT_APART void ask(const struct pipes *pipes, char byte)
{
	if (write(pipes->there[1], &byte, 1) != 1 || read(pipes->back[0], &byte, 1) != 1)
		abort();
}

WAITS(nap_briefly, doze(20000))
WAITS(nap_long, doze(600000))
WAITS(stuck, pause())
WAITS(take_lock, pthread_mutex_lock(arg))
WAITS(ask_quick, ask(arg, 'q'))
WAITS(ask_slow, ask(arg, 's'))
WAITS(spin, spend(0.3))

static void naps(void)
{
	double brief = 0, whole = 0;

	for (int i = 0; i < 10; i++)
		nap_briefly(&brief, NULL);
	nap_long(&whole, NULL);
	printf("nap_briefly %f\nnap_long %f\n", brief, whole);
}

static pthread_t start(void *(*run)(void *), void *arg)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, arg))
		abort();
	return thread;
}

static void *spinner(void *sum)
{
	spin(sum, NULL);
	return NULL;
}

static void crowd(void)
{
	double first = 0, second = 0;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);

	pthread_t other = start(spinner, &second);

	spinner(&first);
	pthread_join(other, NULL);
	printf("spin %f\n", first + second);
}

KEPT_APART void *idler(void *unused)
{
	pause();
	return unused;
}

static void *worker(void *lock)
{
	double waited = 0;

	spend(0.05);
	take_lock(&waited, lock);
	printf("take_lock %f\n", waited);
	return NULL;
}

static void pool(void)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	for (int i = 0; i < NR_IDLE_THREADS; i++)
		start(idler, NULL);
	pthread_mutex_lock(&lock);

	pthread_t thread = start(worker, &lock);

	/* Ten times the worker's time, so that it has to wait however busy the machine is. */
	spend(0.5);
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
}

static void *answer(void *arg)
{
	const struct pipes *pipes = arg;

	pthread_setname_np(pthread_self(), "answerer");
	for (char byte; read(pipes->there[0], &byte, 1) == 1;) {
		for (double end = wall_seconds() + 8e-6; byte == 's' && wall_seconds() < end;)
			continue;
		if (write(pipes->back[1], &byte, 1) != 1)
			break;
	}
	return NULL;
}

static void storm(double seconds)
{
	double quick = 0, slow = 0, nap = 0, begin = wall_seconds();
	struct pipes pipes;
	long rounds = 0;
	cpu_set_t one;

	/* On one CPU each wait is a switch, and none hides in the other CPU's waking up. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(pipes.there) || pipe(pipes.back))
		abort();
	start(answer, &pipes);
	for (; wall_seconds() - nap < begin + seconds; rounds++) {
		ask_quick(&quick, &pipes);
		ask_slow(&slow, &pipes);
		if (nap <= 0 && wall_seconds() > begin + seconds / 2)
			nap_long(&nap, NULL);
	}
	printf("ask_quick %f\nask_slow %f\nnap_long %f\nswitches %ld\n", quick, slow, nap,
	       4 * rounds);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	double never = 0;

	if (!strcmp(mode, "naps"))
		naps();
	else if (!strcmp(mode, "crowd"))
		crowd();
	else if (!strcmp(mode, "pool"))
		pool();
	else if (!strcmp(mode, "storm") && argc > 2)
		storm(atof(argv[2]));
	else if (!strcmp(mode, "stuck") && puts("ready") >= 0 && !fflush(stdout))
		stuck(&never, NULL);
	else
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
