// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Runs a call that may never return, such as a read from a stalled network or FUSE mount, on a
 * thread that can be left behind.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libutil/clock.h"

struct op_timed_call {
	/* May use only what @job owns, since it can outlive everything else. */
	void (*run)(void *job);
	void (*discard)(void *job);
	uint64_t limit_ns; /* extended a few times for a call that only waits for a CPU */
};

/* After a call has stalled, none is run for a while, so that stalls cannot add up. */
struct op_backoff {
	uint64_t resume_ns;
};

static inline bool op_backoff_is_on(const struct op_backoff *backoff)
{
	return op_clock_ns(CLOCK_MONOTONIC) < backoff->resume_ns;
}

/*
 * True if @call returned within its limit, and @job is the caller's again. Otherwise @job is
 * discarded, now or when the call returns.
 */
bool op_timed_call_run(const struct op_timed_call *call, void *job, struct op_backoff *backoff);

/* A call under way, for a caller that goes on meanwhile. */
struct op_pending_call;

/* Takes @job, which is not NULL. NULL if no thread could be started. */
struct op_pending_call *op_timed_call_begin(const struct op_timed_call *call, void *job);
/* If the call is done within @wait_ns, frees @pending and gives the job back. Else NULL. */
void *op_timed_call_finish(struct op_pending_call *pending, uint64_t wait_ns);
/* The job is discarded, now or when the call returns. Accepts NULL. */
void op_timed_call_abandon(struct op_pending_call *pending);
