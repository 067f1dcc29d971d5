// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Runs a call that may never return, such as a read from a stalled network or FUSE mount, on a
 * thread that can be left behind.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "libutil/clock.h"

struct op_errand {
	/* May use only what @job owns, since it can outlive everything else. */
	void (*run)(void *job);
	void (*discard)(void *job);
	uint64_t limit_ns; /* extended a few times for an errand that only waits for a CPU */
};

/* After an errand has stalled, none is run for a while, so that stalls cannot add up. */
struct op_patience {
	uint64_t resume_ns;
};

static inline bool op_patience_is_out(const struct op_patience *patience)
{
	return op_clock_ns(CLOCK_MONOTONIC) < patience->resume_ns;
}

/*
 * True if the errand ran within its limit, and @job is the caller's again. Otherwise @job is
 * discarded, now or when the errand returns.
 */
bool op_errand_run(const struct op_errand *errand, void *job, struct op_patience *patience);

/* An errand under way, for a caller that goes on meanwhile. */
struct op_trip;

/* Takes @job, which is not NULL. NULL if no thread could be started. */
struct op_trip *op_errand_begin(const struct op_errand *errand, void *job);
/* If the errand is done within @wait_ns, frees @trip and gives the job back. Else NULL. */
void *op_errand_finish(struct op_trip *trip, uint64_t wait_ns);
/* The job is discarded, now or when the errand returns. Accepts NULL. */
void op_errand_abandon(struct op_trip *trip);

/* As pthread_create(), for a thread that takes no signals. */
bool op_thread_start(void *(*run)(void *arg), void *arg, pthread_t *ret);
