// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/timed_call.h"

#include <stdatomic.h>

#include "libutil/file.h"
#include "libutil/thread.h"

#define BACKOFF_NS (30 * OP_NS_PER_S)
#define MAX_EXTENSIONS 10

struct op_pending_call {
	const struct op_timed_call *call;
	pthread_t thread;
	void *job;
	atomic_int tid;		   /* 0 until it has had a CPU */
	atomic_bool half_released; /* one of the two threads is done, so the other one frees this */
};

static void discard(struct op_pending_call *pending)
{
	pending->call->discard(pending->job);
	free(pending);
}

static void *run_call(void *arg)
{
	struct op_pending_call *pending = arg;

	pending->tid = gettid();
	pending->call->run(pending->job);
	if (atomic_exchange(&pending->half_released, true))
		discard(pending);
	return NULL;
}

static bool is_runnable(pid_t tid)
{
	op_autobuffer struct op_buffer status = { 0 };
	char path[48];

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", tid);
	return !tid || (!op_failed(op_file_read(AT_FDCWD, path, 1 << 16, &status)) &&
			strstr(op_buffer_text(&status), "\nState:\tR"));
}

struct op_pending_call *op_timed_call_begin(const struct op_timed_call *call, void *job)
{
	struct op_pending_call *pending = malloc(sizeof(*pending));

	if (pending)
		*pending = (struct op_pending_call){ .call = call, .job = job };
	if (pending && op_thread_start(run_call, pending, &pending->thread) == 0)
		return pending;
	call->discard(job);
	free(pending);
	return NULL;
}

void *op_timed_call_finish(struct op_pending_call *pending, uint64_t wait_ns)
{
	struct timespec deadline = op_timespec_of(op_clock_ns(CLOCK_MONOTONIC) + wait_ns);
	void *job = pending->job;

	if (pthread_clockjoin_np(pending->thread, NULL, CLOCK_MONOTONIC, &deadline))
		return NULL;
	free(pending);
	return job;
}

void op_timed_call_abandon(struct op_pending_call *pending)
{
	if (!pending)
		return;
	pthread_detach(pending->thread);
	if (atomic_exchange(&pending->half_released, true))
		discard(pending);
}

bool op_timed_call_run(const struct op_timed_call *call, void *job, struct op_backoff *backoff)
{
	if (op_backoff_is_on(backoff)) {
		call->discard(job);
		return false;
	}

	struct op_pending_call *pending = op_timed_call_begin(call, job);

	if (!pending)
		return false;
	for (int extensions = 0; extensions <= MAX_EXTENSIONS; extensions++) {
		if (op_timed_call_finish(pending, call->limit_ns))
			return true;
		if (!pending->half_released && !is_runnable(pending->tid))
			break;
	}
	op_timed_call_abandon(pending);
	backoff->resume_ns = op_clock_ns(CLOCK_MONOTONIC) + BACKOFF_NS;
	return false;
}
