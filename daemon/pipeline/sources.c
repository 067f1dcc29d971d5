// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/sources.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "daemon/source/perf/perf.h"
#include "libop/store/tally.h"
#include "libutil/clock.h"

#define SYSTEM_WIDE_HZ 1000
#define PROCESS_HZ 10000

/* A set of sources has a bit for each position in the list, and one for the timer. */
#define TIMER_BIT (1u << OP_MAX_SOURCES)

static struct op_error *watch(const struct op_sources *sources, int fd, uint32_t bit)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = bit };

	if (fd >= 0 && epoll_ctl(sources->poll, EPOLL_CTL_ADD, fd, &event))
		return op_error_from_errno(errno, "cannot watch a source");
	return NULL;
}

static void summarise(struct op_sources *sources, const char *reason,
		      const struct op_settings *settings, struct op_target target)
{
	op_autobuffer struct op_buffer names = { 0 };

	for (size_t i = 0; i < sources->count; i++)
		if (sources->list[i]->nr_events && !sources->list[i]->only_describes)
			op_buffer_printf(&names, "%s%s", names.size ? " and " : "",
					 op_source_name(sources->list[i]->ops->kind));
	if (!*reason && settings->source != OP_CHOOSE_AUTO)
		reason = "chosen by --source";
	else if (!*reason)
		reason = target.kind == OP_TARGET_SYSTEM ? "there is no Xen to profile"
							 : "only it can follow one process";
	snprintf(sources->summary, sizeof(sources->summary), "%s (%s)", op_buffer_text(&names),
		 reason);
}

static struct op_error *choose(struct op_sources *sources, const struct op_settings *settings,
			       struct op_target target, double mhz,
			       const struct op_notifier *notifier)
{
	bool system_wide = target.kind == OP_TARGET_SYSTEM;
	struct op_event_spec cycles =
		op_event_spec_default(mhz, system_wide ? SYSTEM_WIDE_HZ : PROCESS_HZ);
	struct op_xen_plan plan = { 0 };

	OP_TRY(op_xen_plan(settings, settings->nr_events ? settings->events : &cycles,
			   OP_MAX(settings->nr_events, 1), system_wide, notifier, &plan));
	sources->count = 1 + plan.nr_sources;
	memcpy(sources->list + 1, plan.sources, plan.nr_sources * sizeof(*plan.sources));

	struct op_perf_request request = {
		.settings = settings,
		.target = target,
		.events = plan.perf_events,
		.nr_events = plan.perf_role == OP_PERF_COUNT ? plan.nr_perf_events : 0,
		.mhz = mhz,
	};

	OP_TRY(op_perf_open(&request, notifier, &sources->list[0]));
	summarise(sources, plan.reason, settings, target);
	if (settings->source == OP_CHOOSE_AUTO)
		op_notify(notifier, OP_NOTICE, "Source: %s.", sources->summary);
	return NULL;
}

struct op_error *op_sources_open(const struct op_settings *settings, struct op_target target,
				 double mhz, const struct op_notifier *notifier,
				 struct op_sources **ret)
{
	op_cleanup(op_sources_closep) struct op_sources *sources = calloc(1, sizeof(*sources));

	OP_TRY_ALLOC(sources);
	sources->poll = epoll_create1(EPOLL_CLOEXEC);
	sources->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (sources->poll < 0 || sources->timer < 0)
		return op_error_from_errno(errno, "cannot set up the recorder's timer");
	OP_TRY(watch(sources, sources->timer, TIMER_BIT));
	OP_TRY(choose(sources, settings, target, mhz, notifier));
	*ret = op_steal(sources);
	return NULL;
}

void op_sources_close(struct op_sources *sources)
{
	if (!sources)
		return;
	for (size_t i = sources->count; i--;)
		if (sources->list[i])
			op_source_close(sources->list[i]);
	op_closep(&sources->timer);
	op_closep(&sources->poll);
	free(sources);
}

/* Setting the timer also clears its expiry. */
static void set_alarm(struct op_sources *sources, uint64_t alarm_ns)
{
	struct itimerspec when = { .it_value = op_timespec_of(alarm_ns) };

	timerfd_settime(sources->timer, TFD_TIMER_ABSTIME, &when, NULL);
	sources->alarm_ns = alarm_ns;
}

/* The first @count, last first: perf must go on explaining the others' samples to the end. */
static struct op_error *stop_first(struct op_sources *sources, size_t count)
{
	struct op_error *first = NULL;

	while (count--) {
		struct op_source *source = sources->list[count];
		struct op_error *err = source->ops->stop(source);

		if (source->fd >= 0)
			epoll_ctl(sources->poll, EPOLL_CTL_DEL, source->fd, NULL);
		if (first)
			op_error_free(err);
		else
			first = err;
	}
	return first;
}

struct op_error *op_sources_start(struct op_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->list[i]->ops->prepare)
			OP_TRY(sources->list[i]->ops->prepare(sources->list[i]));
	for (size_t i = 0; i < sources->count; i++) {
		struct op_source *source = sources->list[i];
		struct op_error *err = source->ops->start(source);
		size_t started = err ? i : i + 1;

		if (!err)
			err = watch(sources, source->fd, 1u << i);
		if (err) {
			op_error_free(stop_first(sources, started));
			return err;
		}
		sources->due_ns[i] = 0;
	}
	sources->running = true;
	set_alarm(sources, op_clock_ns(CLOCK_MONOTONIC));
	return NULL;
}

struct op_error *op_sources_stop(struct op_sources *sources)
{
	sources->running = false;
	set_alarm(sources, 0);
	return stop_first(sources, sources->count);
}

static struct op_error *drain(struct op_sources *sources, uint32_t which, uint32_t flush,
			      const struct op_sink *sink, uint64_t now)
{
	/* perf is marked last, so that it has every switch up to the others' marks. */
	for (size_t i = sources->count; i--;)
		if (which & 1u << i && sources->list[i]->ops->mark)
			sources->list[i]->ops->mark(sources->list[i]);
	for (size_t i = 0; i < sources->count; i++) {
		struct op_source *source = sources->list[i];

		if (!(which & 1u << i))
			continue;
		OP_TRY(source->ops->drain(source, sink, flush & 1u << i));
		if (!source->interval_ns ||
		    __builtin_add_overflow(now, source->interval_ns, &sources->due_ns[i]))
			sources->due_ns[i] = UINT64_MAX;
	}
	return NULL;
}

static uint32_t find_due(const struct op_sources *sources, uint64_t now)
{
	struct epoll_event events[OP_MAX_SOURCES + 1];
	int count = epoll_wait(sources->poll, events, OP_ARRAY_SIZE(events), 0);
	uint32_t due = 0;

	for (int i = 0; i < count; i++)
		due |= events[i].data.u32;
	for (size_t i = 0; i < sources->count; i++) {
		const struct op_source *source = sources->list[i];

		if (now >= sources->due_ns[i] ||
		    (source->ops->is_due && source->ops->is_due(source)))
			due |= 1u << i;
	}
	return due;
}

/* An early alarm is left alone unless it has rung, which spares most steps a system call. */
static void wake_by(struct op_sources *sources, uint64_t wake_ns, bool has_rung)
{
	for (size_t i = 0; i < sources->count; i++)
		wake_ns = OP_MIN(wake_ns, sources->due_ns[i]);
	if (has_rung || wake_ns < sources->alarm_ns)
		set_alarm(sources, OP_MAX(wake_ns, 1));
}

struct op_error *op_sources_step(struct op_sources *sources, const struct op_sink *sink,
				 uint64_t now_ns, uint64_t wake_ns)
{
	if (!sources->running)
		return NULL;

	uint32_t due = find_due(sources, now_ns);
	bool round = false;

	for (size_t i = 0; i < sources->count; i++)
		round |= due & 1u << i && sources->list[i]->needs_round;
	OP_TRY(round ? drain(sources, UINT32_MAX, 1, sink, now_ns)
		     : drain(sources, due, 0, sink, now_ns));
	wake_by(sources, wake_ns, due & TIMER_BIT);
	return NULL;
}

struct op_error *op_sources_flush(struct op_sources *sources, const struct op_sink *sink)
{
	/* Just after a start: this domain must be described before its first sample. */
	for (size_t i = 0; i < sources->count; i++)
		if (sources->list[i]->only_describes && !sources->due_ns[i])
			OP_TRY(drain(sources, 1u << i, 0, sink, op_clock_ns(CLOCK_MONOTONIC)));
	OP_TRY(drain(sources, UINT32_MAX, UINT32_MAX, sink, op_clock_ns(CLOCK_MONOTONIC)));
	if (sources->running)
		wake_by(sources, UINT64_MAX, false);
	return NULL;
}
