// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/recorder.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>

#include "daemon/pipeline/choose.h"
#include "daemon/pipeline/slicer.h"
#include "daemon/pipeline/sources.h"
#include "daemon/pipeline/status.h"
#include "libop/store/codec.h"
#include "libutil/clock.h"
#include "libutil/escape.h"

#define SLICE_NS (10 * OP_NS_PER_S)
#define COPIER_POLL_MS 5
#define COUNTED_AS_LOST "samples are counted as lost until it can be written"

struct op_recorder {
	struct op_settings settings; /* a shallow copy, with what one setting implies of another */
	const struct op_session *session;
	const struct op_notifier *notifier;
	struct op_sources *sources;
	struct op_slicer *slicer;
	uint64_t next_cut_ns;
	bool has_started;
};

/*
 * Left alone, glibc raises this limit once a large block is freed. The arrays of later slices then
 * grow by copying, and the holes that they leave cost a fifth more memory.
 */
void op_recorder_tune_malloc(void)
{
	mallopt(M_MMAP_THRESHOLD, 256 * 1024);
}

static struct op_error *open_sources(struct op_recorder *recorder, struct op_target target)
{
	struct op_plan_request request = {
		.settings = &recorder->settings,
		.target = target,
		.platform = op_platform_detect(),
		.mhz = recorder->slicer->cpu.mhz,
		.notifier = recorder->notifier,
	};
	struct op_plan plan;

	OP_TRY(op_choose_sources(&request, &plan));
	return op_sources_open(&plan, &recorder->sources);
}

struct op_error *op_recorder_open(const struct op_settings *settings, struct op_target target,
				  const struct op_session *session,
				  const struct op_notifier *notifier, struct op_recorder **ret)
{
	op_cleanup(op_recorder_closep) struct op_recorder *recorder = calloc(1, sizeof(*recorder));

	OP_TRY_ALLOC(recorder);
	*recorder = (struct op_recorder){ .settings = *settings,
					  .session = session,
					  .notifier = notifier };
	recorder->settings.callgraph = op_settings_depth(settings);
	recorder->settings.unwind = op_settings_unwinder(settings, target.kind == OP_TARGET_SYSTEM);

	/* The slicer first: a bad image must be refused before the hypervisor is touched. */
	OP_TRY(op_slicer_open(&recorder->settings, session, notifier, &recorder->slicer));
	OP_TRY(open_sources(recorder, target));
	OP_TRY(op_slicer_begin(recorder->slicer, recorder->sources->plan.sources,
			       recorder->sources->plan.nr_sources));
	*ret = op_steal(recorder);
	return NULL;
}

void op_recorder_close(struct op_recorder *recorder)
{
	if (!recorder)
		return;
	/* The attributor borrows kernels from the describers. */
	op_slicer_close(recorder->slicer);
	op_sources_close(recorder->sources);
	free(recorder);
}

int op_recorder_fd(const struct op_recorder *recorder)
{
	return recorder->sources->poll;
}

bool op_recorder_is_running(const struct op_recorder *recorder)
{
	return recorder->sources->running;
}

/* A stop has flushed all that there is. */
static struct op_error *catch_up(struct op_recorder *recorder)
{
	if (!op_recorder_is_running(recorder))
		return NULL;
	return op_sources_flush(recorder->sources, &recorder->slicer->sink);
}

static struct op_error *cut(struct op_recorder *recorder)
{
	recorder->next_cut_ns = op_clock_ns(CLOCK_MONOTONIC) + SLICE_NS;
	OP_TRY(catch_up(recorder));
	return op_slicer_cut(recorder->slicer);
}

/* For the slices that no one waits for. Of a run of failures, only the first is told. */
static struct op_error *collect(struct op_recorder *recorder)
{
	op_autoerror struct op_error *unwritten = NULL;
	bool has_warned = recorder->slicer->cannot_write;

	OP_TRY(op_slicer_collect(recorder->slicer, false, &unwritten));
	if (unwritten && !has_warned)
		op_warn(recorder->notifier, op_error_advise(op_steal(unwritten), COUNTED_AS_LOST));
	return NULL;
}

struct op_error *op_recorder_step(struct op_recorder *recorder)
{
	struct op_slicer *slicer = recorder->slicer;

	if (!op_recorder_is_running(recorder))
		return NULL;

	/* Read once: in a PV dom0 the clock can be a system call, which passes through Xen. */
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	OP_TRY(op_sources_step(recorder->sources, &slicer->sink, now_ns, recorder->next_cut_ns));
	OP_TRY(collect(recorder));
	return now_ns < recorder->next_cut_ns && !op_slicer_is_full(slicer) ? NULL : cut(recorder);
}

/*
 * Drains the sources until @fd is readable, or once if @timeout_ms is not -1. It cuts no slice,
 * since the caller may be moving the profile: a slice that is full stops the draining instead.
 */
static struct op_error *drain_until(struct op_recorder *recorder, int fd, int timeout_ms)
{
	do {
		bool drains =
			op_recorder_is_running(recorder) && !op_slicer_is_full(recorder->slicer);
		struct pollfd waits[] = { { fd, POLLIN, 0 },
					  { drains ? op_recorder_fd(recorder) : -1, POLLIN, 0 } };

		if (TEMP_FAILURE_RETRY(poll(waits, OP_ARRAY_SIZE(waits), timeout_ms)) < 0)
			return op_error_from_errno(errno, "cannot wait for the disk");

		uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

		if (waits[1].revents)
			OP_TRY(op_sources_step(
				recorder->sources, &recorder->slicer->sink, now_ns,
				OP_MAX(recorder->next_cut_ns, now_ns + OP_NS_PER_S)));
		if (waits[0].revents)
			return NULL;
	} while (timeout_ms < 0);
	return NULL;
}

struct op_error *op_recorder_await(struct op_recorder *recorder, int fd)
{
	return drain_until(recorder, fd, -1);
}

/* Returns when the copies and the orders so far are done, and leaves their receipts. */
static struct op_error *await_disk(struct op_recorder *recorder)
{
	while (op_slicer_is_copying(recorder->slicer))
		OP_TRY(drain_until(recorder, -1, COPIER_POLL_MS));
	return op_recorder_await(recorder, op_scribe_idle_fd(recorder->slicer->scribe));
}

/* What was under way has no bearing on a request's outcome, so it is finished first. */
static struct op_error *clear_the_way(struct op_recorder *recorder)
{
	OP_TRY(await_disk(recorder));
	return collect(recorder);
}

/*
 * Returns when @order is done. The first failure among it and those before it goes to @ret_failure.
 * If the sources break meanwhile, it waits without them.
 */
static struct op_error *have_done(struct op_recorder *recorder, struct op_order order,
				  struct op_error **ret_failure)
{
	OP_TRY(op_scribe_order(recorder->slicer->scribe, order));
	op_warn(recorder->notifier, await_disk(recorder));
	return op_slicer_collect(recorder->slicer, true, ret_failure);
}

struct op_error *op_recorder_start(struct op_recorder *recorder)
{
	if (op_recorder_is_running(recorder))
		return NULL;
	if (!recorder->has_started)
		OP_TRY(op_session_apply_group(recorder->session));
	OP_TRY(op_sources_start(recorder->sources));
	recorder->has_started = true;
	recorder->next_cut_ns = op_clock_ns(CLOCK_MONOTONIC) + SLICE_NS;
	op_slicer_set_sampling(recorder->slicer, true);

	/* The caller may count on this: whatever runs now is known, even if it ends at once. */
	struct op_error *err = catch_up(recorder);

	if (err) {
		op_error_free(op_sources_stop(recorder->sources));
		op_slicer_set_sampling(recorder->slicer, false);
	}
	return err;
}

static struct op_error *dump(struct op_recorder *recorder, const char *consequence)
{
	op_autoerror struct op_error *failure = NULL;

	OP_TRY(clear_the_way(recorder));
	OP_TRY(cut(recorder));
	OP_TRY(have_done(recorder, (struct op_order){ .kind = OP_ORDER_SYNC }, &failure));
	if (failure && recorder->slicer->cannot_write)
		return op_error_advise(op_steal(failure), "%s", consequence);
	return op_steal(failure);
}

struct op_error *op_recorder_dump(struct op_recorder *recorder)
{
	return dump(recorder, COUNTED_AS_LOST);
}

static struct op_error *stop(struct op_recorder *recorder, const char *consequence)
{
	op_autoerror struct op_error *err = NULL;

	if (op_recorder_is_running(recorder)) {
		op_slicer_set_sampling(recorder->slicer, false);
		err = op_sources_stop(recorder->sources);
		/* One broken source is no reason to drop what the others gave. */
		op_warn(recorder->notifier,
			op_sources_flush(recorder->sources, &recorder->slicer->sink));
	}

	struct op_error *unwritten = dump(recorder, consequence);

	op_machines_forget_tasks(&recorder->slicer->machines);
	return unwritten ? unwritten : op_steal(err);
}

struct op_error *op_recorder_stop(struct op_recorder *recorder)
{
	return stop(recorder, COUNTED_AS_LOST);
}

struct op_error *op_recorder_finish(struct op_recorder *recorder)
{
	return stop(recorder, "the last samples are lost, and the profile does not count them");
}

static struct op_error *end_profile(struct op_recorder *recorder, struct op_order order)
{
	op_autoerror struct op_error *failure = NULL;

	OP_TRY(clear_the_way(recorder));
	OP_TRY(have_done(recorder, order, &failure));
	return failure ? op_steal(failure) : op_slicer_forget_profile(recorder->slicer);
}

struct op_error *op_recorder_save(struct op_recorder *recorder, const char *name)
{
	OP_TRY(op_recorder_dump(recorder));
	return end_profile(recorder, (struct op_order){ OP_ORDER_SAVE, .name = name });
}

struct op_error *op_recorder_rotate(struct op_recorder *recorder)
{
	return end_profile(recorder, (struct op_order){ .kind = OP_ORDER_ROTATE });
}

/* The open slice is not written first, so that this can make room on a full disk. */
struct op_error *op_recorder_reset(struct op_recorder *recorder)
{
	OP_TRY(end_profile(recorder, (struct op_order){ .kind = OP_ORDER_RESET }));
	OP_TRY(catch_up(recorder));
	op_slicer_set_sampling(recorder->slicer, op_recorder_is_running(recorder));
	return op_slicer_forget_all(recorder->slicer);
}

size_t op_recorder_events(const struct op_recorder *recorder,
			  const struct op_event *ret[OP_MAX_EVENTS])
{
	size_t count = 0;

	op_vec_each(event, &recorder->slicer->slice->events)
		if (!event->guide && op_event_is_sampled(event) && count < OP_MAX_EVENTS)
			ret[count++] = event;
	return count;
}

struct op_error *op_recorder_status(struct op_recorder *recorder, struct op_buffer *out)
{
	const struct op_sources *sources = recorder->sources;
	op_cleanup(op_slice_freep) struct op_slice *totals = NULL;

	OP_TRY(catch_up(recorder));
	OP_TRY(collect(recorder));
	OP_TRY(op_slicer_totals(recorder->slicer, &totals));
	op_buffer_puts(out, "Source: ");
	op_escape(out, sources->plan.summary);
	op_buffer_puts(out, "\n");
	op_status_describe(totals, out);
	op_sources_status(sources, out);
	return op_buffer_check(out);
}

struct op_error *op_recorder_warn_of_losses(struct op_recorder *recorder)
{
	op_cleanup(op_slice_freep) struct op_slice *totals = NULL;

	OP_TRY(op_slicer_totals(recorder->slicer, &totals));
	op_status_warn(totals, recorder->notifier);
	return NULL;
}

struct op_error *op_recorder_peek(struct op_recorder *recorder, struct op_buffer *out)
{
	OP_TRY(catch_up(recorder));
	OP_TRY(op_slicer_settle(recorder->slicer));
	return op_slice_encode(recorder->slicer->slice, out);
}
