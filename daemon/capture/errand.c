// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/capture/errand.h"

#include "libutil/file.h"
#include <signal.h>
#include <stdatomic.h>

#define PAUSE_NS (30 * OP_NS_PER_S)
#define MAX_EXTENSIONS 10

struct op_trip {
	const struct op_errand *errand;
	pthread_t thread;
	void *job;
	atomic_int tid;	    /* 0 until it has had a CPU */
	atomic_bool parted; /* set by the first of the two threads to be done with the other */
};

static void discard(struct op_trip *trip)
{
	trip->errand->discard(trip->job);
	free(trip);
}

static void *travel(void *arg)
{
	struct op_trip *trip = arg;

	trip->tid = gettid();
	trip->errand->run(trip->job);
	if (atomic_exchange(&trip->parted, true))
		discard(trip);
	return NULL;
}

bool op_thread_start(void *(*run)(void *arg), void *arg, pthread_t *ret)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool started = pthread_create(ret, NULL, run, arg) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return started;
}

static bool is_runnable(pid_t tid)
{
	op_autobuffer struct op_buffer status = { 0 };
	char path[48];

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", tid);
	return !tid || (!op_failed(op_file_read(AT_FDCWD, path, 1 << 16, &status)) &&
			strstr(op_buffer_text(&status), "\nState:\tR"));
}

struct op_trip *op_errand_begin(const struct op_errand *errand, void *job)
{
	struct op_trip *trip = malloc(sizeof(*trip));

	if (trip)
		*trip = (struct op_trip){ .errand = errand, .job = job };
	if (trip && op_thread_start(travel, trip, &trip->thread))
		return trip;
	errand->discard(job);
	free(trip);
	return NULL;
}

void *op_errand_finish(struct op_trip *trip, uint64_t wait_ns)
{
	struct timespec deadline = op_timespec_of(op_clock_ns(CLOCK_MONOTONIC) + wait_ns);
	void *job = trip->job;

	if (pthread_clockjoin_np(trip->thread, NULL, CLOCK_MONOTONIC, &deadline))
		return NULL;
	free(trip);
	return job;
}

void op_errand_abandon(struct op_trip *trip)
{
	if (!trip)
		return;
	pthread_detach(trip->thread);
	if (atomic_exchange(&trip->parted, true))
		discard(trip);
}

bool op_errand_run(const struct op_errand *errand, void *job, struct op_patience *patience)
{
	if (op_patience_is_out(patience)) {
		errand->discard(job);
		return false;
	}

	struct op_trip *trip = op_errand_begin(errand, job);

	if (!trip)
		return false;
	for (int extensions = 0; extensions <= MAX_EXTENSIONS; extensions++) {
		if (op_errand_finish(trip, errand->limit_ns))
			return true;
		if (!trip->parted && !is_runnable(trip->tid))
			break;
	}
	op_errand_abandon(trip);
	patience->resume_ns = op_clock_ns(CLOCK_MONOTONIC) + PAUSE_NS;
	return false;
}
