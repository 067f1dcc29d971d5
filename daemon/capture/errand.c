// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/capture/errand.h"

#include "libutil/file.h"
#include <signal.h>
#include <stdatomic.h>

#define PAUSE_NS (30 * OP_NS_PER_S)
#define MAX_EXTENSIONS 10

struct trip {
	const struct op_errand *errand;
	void *job;
	atomic_int tid;	    /* 0 until it has had a CPU */
	atomic_bool parted; /* set by the first of the two threads to be done with the other */
};

static void discard(struct trip *trip)
{
	trip->errand->discard(trip->job);
	free(trip);
}

static void *travel(void *arg)
{
	struct trip *trip = arg;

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

static bool join_in_time(struct trip *trip, pthread_t thread)
{
	for (int extensions = 0;; extensions++) {
		struct timespec deadline =
			op_timespec_of(op_clock_ns(CLOCK_MONOTONIC) + trip->errand->limit_ns);

		if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
			return true;
		if (extensions == MAX_EXTENSIONS || !is_runnable(trip->tid))
			return false;
	}
}

bool op_errand_run(const struct op_errand *errand, void *job, struct op_patience *patience)
{
	struct trip *trip = op_patience_is_out(patience) ? NULL : malloc(sizeof(*trip));
	pthread_t thread;

	if (trip)
		*trip = (struct trip){ .errand = errand, .job = job };
	if (!trip || !op_thread_start(travel, trip, &thread)) {
		errand->discard(job);
		free(trip);
		return false;
	}
	if (!join_in_time(trip, thread)) {
		if (!atomic_exchange(&trip->parted, true)) {
			pthread_detach(thread);
			patience->resume_ns = op_clock_ns(CLOCK_MONOTONIC) + PAUSE_NS;
			return false;
		}
		pthread_join(thread, NULL);
	}
	free(trip);
	return true;
}
