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

/* As pthread_create(), for a thread that takes no signals. */
bool op_thread_start(void *(*run)(void *arg), void *arg, pthread_t *ret);
