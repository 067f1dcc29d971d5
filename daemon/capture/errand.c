// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/capture/errand.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PAUSE_NS (30 * OP_NS_PER_S)

struct trip {
	const struct op_errand *errand;
	void *job;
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

bool op_errand_run(const struct op_errand *errand, void *job, struct op_patience *patience)
{
	struct timespec deadline = op_timespec_of(op_clock_ns(CLOCK_REALTIME) + errand->limit_ns);
	bool may_wait = op_clock_ns(CLOCK_MONOTONIC) >= patience->resume_ns;
	struct trip *trip = may_wait ? malloc(sizeof(*trip)) : NULL;
	pthread_t thread;

	if (trip)
		*trip = (struct trip){ .errand = errand, .job = job };
	if (!trip || !op_thread_start(travel, trip, &thread)) {
		errand->discard(job);
		free(trip);
		return false;
	}
	if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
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
