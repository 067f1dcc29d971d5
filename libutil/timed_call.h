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

#define OP_MAX_STRAYS 8

/*
 * After a call has stalled, none is run for a while, so that stalls cannot add up. Nor is any while
 * OP_MAX_STRAYS of those that were left behind have yet to return. A zeroed one is off.
 */
struct op_backoff {
	uint64_t resume_ns;
	uint64_t blocked_ns; /* about how long the last call waited for other things than a CPU */
	struct op_strays *strays;
};

bool op_backoff_is_on(const struct op_backoff *backoff);
/* It does not wait for the strays. */
void op_backoff_free(struct op_backoff *backoff);

/*
 * True if @call returned within its limit, and @job is the caller's again. Otherwise @job is
 * discarded, now or when the call returns. @backoff is NULL for a call that is not repeated.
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
