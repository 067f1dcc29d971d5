// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/pipeline/sources.h"

#include <assert.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "libutil/clock.h"

/* A set of sources has a bit for each position in the plan, and one for the timer. */
#define TIMER_BIT (1u << OP_MAX_SOURCES)
#define ALL_SOURCES (TIMER_BIT - 1)
static_assert(OP_MAX_SOURCES < 32, "a set of sources is 32 bits");

static struct op_error *watch(const struct op_sources *sources, int fd, uint32_t bit)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = bit };

	if (fd >= 0 && epoll_ctl(sources->poll, EPOLL_CTL_ADD, fd, &event))
		return op_error_from_errno(errno, "cannot watch a source");
	return NULL;
}

struct op_error *op_sources_open(struct op_plan *plan, struct op_sources **ret)
{
	op_cleanup(op_sources_closep) struct op_sources *sources = calloc(1, sizeof(*sources));

	if (!sources) {
		op_plan_free(plan);
		return op_error_no_memory();
	}
	sources->plan = *plan;
	*plan = (struct op_plan){ 0 };
	sources->poll = epoll_create1(EPOLL_CLOEXEC);
	sources->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (sources->poll < 0 || sources->timer < 0)
		return op_error_from_errno(errno, "cannot set up the recorder's timer");
	OP_TRY(watch(sources, sources->timer, TIMER_BIT));
	*ret = op_steal(sources);
	return NULL;
}

void op_sources_close(struct op_sources *sources)
{
	if (!sources)
		return;
	op_plan_free(&sources->plan);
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

static struct op_error *set_started(struct op_describer *describer, bool started)
{
	return describer->ops->set_started ? describer->ops->set_started(describer, started) : NULL;
}

static struct op_error *start_sources_up_to(struct op_sources *sources, size_t count)
{
	while (sources->nr_started < count) {
		size_t place = sources->nr_started;
		struct op_source *source = sources->plan.sources[place];

		OP_TRY(source->ops->start(source));
		sources->nr_started++;
		sources->due_ns[place] = 0;
		OP_TRY(watch(sources, source->fd, 1u << place));
	}
	return NULL;
}

/*
 * Tasks are followed from first to last, so that every other source's samples can be explained.
 * Describers count CPU time, so they start just before those other sources do.
 */
static struct op_error *start_all(struct op_sources *sources)
{
	const struct op_plan *plan = &sources->plan;

	op_vec_each(describer, &plan->describers)
		if ((*describer)->ops->prepare)
			OP_TRY((*describer)->ops->prepare(*describer));
	OP_TRY(start_sources_up_to(sources, plan->nr_following_tasks));
	for (; sources->nr_describers_started < plan->describers.count;
	     sources->nr_describers_started++)
		OP_TRY(set_started(plan->describers.items[sources->nr_describers_started], true));
	return start_sources_up_to(sources, plan->nr_sources);
}

static void keep_first(struct op_error **first, struct op_error *err)
{
	if (*first)
		op_error_free(err);
	else
		*first = err;
}

static void stop_sources_down_to(struct op_sources *sources, size_t count, struct op_error **first)
{
	while (sources->nr_started > count) {
		struct op_source *source = sources->plan.sources[--sources->nr_started];

		keep_first(first, source->ops->stop(source));
		if (source->fd >= 0)
			epoll_ctl(sources->poll, EPOLL_CTL_DEL, source->fd, NULL);
	}
}

/* Undoes as much of start_all() as was done, in reverse. */
static struct op_error *stop_all(struct op_sources *sources)
{
	const struct op_plan *plan = &sources->plan;
	struct op_error *first = NULL;

	stop_sources_down_to(sources, plan->nr_following_tasks, &first);
	while (sources->nr_describers_started)
		keep_first(&first,
			   set_started(plan->describers.items[--sources->nr_describers_started],
				       false));
	stop_sources_down_to(sources, 0, &first);
	return first;
}

struct op_error *op_sources_start(struct op_sources *sources)
{
	struct op_error *err = start_all(sources);

	if (err) {
		op_error_free(stop_all(sources));
		return err;
	}
	sources->running = true;
	sources->describers_due_ns = 0;
	set_alarm(sources, op_clock_ns(CLOCK_MONOTONIC));
	return NULL;
}

struct op_error *op_sources_stop(struct op_sources *sources)
{
	sources->running = false;
	set_alarm(sources, 0);
	return stop_all(sources);
}

/* An @interval_ns of 0 means never. */
static uint64_t next_due(uint64_t now_ns, uint64_t interval_ns)
{
	uint64_t due_ns;

	return !interval_ns || __builtin_add_overflow(now_ns, interval_ns, &due_ns) ? UINT64_MAX
										    : due_ns;
}

static struct op_error *update_describers(struct op_sources *sources, const struct op_sink *sink,
					  uint64_t now_ns)
{
	uint64_t due_ns = UINT64_MAX;

	op_vec_each(describer, &sources->plan.describers) {
		OP_TRY((*describer)->ops->update(*describer, sink));
		due_ns = OP_MIN(due_ns, next_due(now_ns, (*describer)->interval_ns));
	}
	sources->describers_due_ns = due_ns;
	return NULL;
}

static struct op_error *drain(struct op_sources *sources, uint32_t which, uint32_t flush,
			      const struct op_sink *sink, uint64_t now_ns)
{
	const struct op_plan *plan = &sources->plan;

	/* Those that follow tasks are marked last, to have every switch up to the others' marks. */
	for (size_t i = plan->nr_sources; i--;)
		if (which & 1u << i && plan->sources[i]->ops->mark)
			plan->sources[i]->ops->mark(plan->sources[i]);
	for (size_t i = 0; i < plan->nr_sources; i++) {
		struct op_source *source = plan->sources[i];

		if (!(which & 1u << i))
			continue;
		OP_TRY(source->ops->drain(source, sink, flush & 1u << i));
		sources->due_ns[i] = next_due(now_ns, source->interval_ns);
	}
	return NULL;
}

static uint32_t find_due(const struct op_sources *sources, uint64_t now_ns)
{
	struct epoll_event events[OP_MAX_SOURCES + 1];
	int count = epoll_wait(sources->poll, events, OP_ARRAY_SIZE(events), 0);
	uint32_t due = 0;

	for (int i = 0; i < count; i++)
		due |= events[i].data.u32;
	for (size_t i = 0; i < sources->plan.nr_sources; i++) {
		const struct op_source *source = sources->plan.sources[i];

		if (now_ns >= sources->due_ns[i] ||
		    (source->ops->is_due && source->ops->is_due(source)))
			due |= 1u << i;
	}
	return due;
}

/* An early alarm is left alone unless it has rung, which spares most steps a system call. */
static void wake_by(struct op_sources *sources, uint64_t wake_ns, bool has_rung)
{
	wake_ns = OP_MIN(wake_ns, sources->describers_due_ns);
	for (size_t i = 0; i < sources->plan.nr_sources; i++)
		wake_ns = OP_MIN(wake_ns, sources->due_ns[i]);
	if (has_rung || wake_ns < sources->alarm_ns)
		set_alarm(sources, OP_MAX(wake_ns, 1));
}

struct op_error *op_sources_step(struct op_sources *sources, const struct op_sink *sink,
				 uint64_t now_ns, uint64_t wake_ns)
{
	if (!sources->running)
		return NULL;

	const struct op_plan *plan = &sources->plan;
	uint32_t following_tasks = (1u << plan->nr_following_tasks) - 1;
	uint32_t due = find_due(sources, now_ns);
	bool round = false;

	if (now_ns >= sources->describers_due_ns)
		OP_TRY(update_describers(sources, sink, now_ns));
	for (size_t i = 0; i < plan->nr_sources; i++)
		round |= due & 1u << i && plan->sources[i]->needs_round;
	OP_TRY(round ? drain(sources, ALL_SOURCES, following_tasks, sink, now_ns)
		     : drain(sources, due, 0, sink, now_ns));
	wake_by(sources, wake_ns, due & TIMER_BIT);
	return NULL;
}

struct op_error *op_sources_flush(struct op_sources *sources, const struct op_sink *sink)
{
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);
	op_autoerror struct op_error *undescribed = update_describers(sources, sink, now_ns);

	/* The sources that follow tasks need no describer, so their samples are kept even then. */
	uint32_t which = undescribed ? (1u << sources->plan.nr_following_tasks) - 1 : ALL_SOURCES;

	OP_TRY(drain(sources, which, which, sink, now_ns));
	for (size_t i = 0; i < sources->plan.nr_sources; i++) {
		struct op_source *source = sources->plan.sources[i];

		if (!(which & 1u << i) || !source->ops->settle)
			continue;
		OP_TRY(source->ops->settle(source, sink));
		if (source->ops->follows_tasks)
			sources->due_ns[i] = 0;
	}
	if (sources->running)
		wake_by(sources, UINT64_MAX, false);
	return op_steal(undescribed);
}

static void describe_sources(const struct op_plan *plan, size_t from, size_t to,
			     struct op_buffer *out)
{
	for (size_t i = from; i < to; i++)
		if (plan->sources[i]->ops->describe)
			plan->sources[i]->ops->describe(plan->sources[i], out);
}

void op_sources_status(const struct op_sources *sources, struct op_buffer *out)
{
	const struct op_plan *plan = &sources->plan;

	describe_sources(plan, 0, plan->nr_following_tasks, out);
	op_vec_each(describer, &plan->describers)
		if ((*describer)->ops->status)
			(*describer)->ops->status(*describer, out);
	describe_sources(plan, plan->nr_following_tasks, plan->nr_sources, out);
}
