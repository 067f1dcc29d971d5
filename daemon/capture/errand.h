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

/* How long the draining thread waits for a file system. */
#define OP_ERRAND_PATIENCE_NS OP_NS_PER_S

struct op_errand {
	/* May use only what @job owns, since it can outlive everything else. */
	void (*run)(void *job);
	void (*discard)(void *job);
};

/*
 * True if the errand ran within @patience_ns, and @job is the caller's again. Otherwise @job is
 * discarded, now or when the errand returns.
 */
bool op_errand_run(const struct op_errand *errand, void *job, uint64_t patience_ns);

/* As pthread_create(), for a thread that takes no signals. */
bool op_thread_start(void *(*run)(void *arg), void *arg, pthread_t *ret);
