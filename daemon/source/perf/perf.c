// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * When the source wakes. A short-lived process takes its files with it, so its maps and first
 * samples cannot wait for a ring to fill. The first map wakes us at once; while more keep coming
 * they are fetched on a short interval instead, to bound the wake-ups. Then the interval doubles,
 * up to one limit while user space is being sampled and to another when the machine is idle.
 */
#include "daemon/source/perf/perf.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/source/perf/account.h"
#include "daemon/source/perf/intake.h"
#include "daemon/source/perf/kernel.h"
#include "daemon/source/waits/peek.h"
#include "libutil/clock.h"

#define BUSY_INTERVAL_NS (20 * OP_NS_PER_MS)
#define WORKING_INTERVAL_NS (160 * OP_NS_PER_MS)
#define QUIET_INTERVAL_NS OP_NS_PER_S
/* For a change of CPUs that no uevent announces, as after a suspend. */
#define CPU_CHECK_INTERVAL_NS (10 * OP_NS_PER_S)

struct perf_source {
	struct op_source base; /* its fd is the epoll set of the sample rings and the next two */
	int side_band_poll;
	int uevents; /* -1 if there are none to be had */
	const struct op_notifier *notifier;
	struct op_perf_plan plan;
	struct op_perf_cpus cpus;
	struct op_perf_intake intake;
	struct op_perf_account account;
	struct op_waits waits;
	struct op_peeker peeker;
	uint64_t stopped_ns;

	bool running, marked, awaits_exec;
	bool side_band_wakes;
	bool owes_rescan;
	uint64_t next_cpu_check_ns;
};

static struct perf_source *perf_of(const struct op_source *source)
{
	return (struct perf_source *)source;
}

static struct op_account_reading read_account(const struct perf_source *perf)
{
	const struct op_target target = perf->plan.target;

	return op_account_read(
		target, target.kind == OP_TARGET_SYSTEM ? 0 : op_perf_cpus_time(&perf->cpus));
}

static void update_account(struct perf_source *perf)
{
	if (perf->running)
		op_perf_account_update(&perf->account, perf->plan.target.kind, read_account(perf));
}

/* Should we be held up for longer than @away_ns from now, the rescuer sees to the rings. */
static void promise_return(const struct perf_source *perf, uint64_t away_ns)
{
	if (perf->running)
		op_perf_rescuer_expect(perf->cpus.rescuer, away_ns);
}

static struct op_error *perf_stop(struct op_source *source)
{
	struct perf_source *perf = perf_of(source);

	update_account(perf);
	perf->running = false;
	op_perf_rescuer_rest(perf->cpus.rescuer);
	perf->stopped_ns = op_clock_ns(CLOCK_MONOTONIC);
	/* No record could confirm what it finds from now on. */
	op_peeker_cancel(&perf->peeker);
	return op_perf_cpus_enable(&perf->cpus, false);
}

/* Threads that exist already may be waiting, and then no record tells of them. */
static struct op_error *expect_waits(struct perf_source *perf)
{
	const uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);
	op_autovec op_thread_ids threads = { 0 };

	op_waits_clear(&perf->waits);
	OP_TRY(op_list_threads(perf->plan.target, &threads));
	op_vec_each(thread, &threads)
		OP_TRY_ALLOC(op_waits_expect(&perf->waits, thread->pid, thread->tid, now_ns));
	return NULL;
}

static struct op_error *perf_start(struct op_source *source)
{
	struct perf_source *perf = perf_of(source);
	struct op_error *err = perf->awaits_exec ? NULL : op_perf_cpus_enable(&perf->cpus, true);

	if (!err && perf->plan.has_waits && !perf->awaits_exec)
		err = expect_waits(perf);
	if (err) {
		op_error_free(perf_stop(source));
		return err;
	}
	op_perf_account_begin(&perf->account, read_account(perf));
	op_perf_intake_start(&perf->intake);
	perf->awaits_exec = false;
	perf->running = perf->owes_rescan = true;
	perf->next_cpu_check_ns = 0;
	promise_return(perf, 0);
	return NULL;
}

static bool any_ring_is_due(const struct perf_source *perf, bool of_tasks)
{
	op_vec_each(each, &perf->cpus.merger.streams) {
		const struct op_perf_stream *stream = *each;

		/* The kernel counts from its last wake-up, not from our tail, so it may call early.
		 */
		if (op_perf_stream_is_of_tasks(stream) == of_tasks &&
		    stream->origin.waits != OP_RING_OF_STACKS &&
		    op_perf_ring_written(&stream->ring) - stream->ring.tail > stream->watermark / 4)
			return true;
	}
	return false;
}

static bool perf_is_due(const struct op_source *source)
{
	const struct perf_source *perf = perf_of(source);

	return any_ring_is_due(perf, false) ||
	       (perf->side_band_wakes && any_ring_is_due(perf, true));
}

static void forget_wake_ups(int poll)
{
	struct epoll_event events[64];

	while (epoll_wait(poll, events, OP_ARRAY_SIZE(events), 0) == OP_ARRAY_SIZE(events))
		continue;
}

static void perf_mark(struct op_source *source)
{
	struct perf_source *perf = perf_of(source);

	/* Only the events of tasks hang up. Any other wake-up is gone once it has been polled. */
	if (perf->plan.target.kind != OP_TARGET_SYSTEM) {
		forget_wake_ups(perf->side_band_poll);
		forget_wake_ups(source->fd);
	}
	op_perf_merger_mark(&perf->cpus.merger);
	perf->marked = true;
	promise_return(perf, 0);
}

static void let_side_band_wake(struct perf_source *perf, bool wake)
{
	struct epoll_event event = { .events = wake ? EPOLLIN : 0 };

	if (wake != perf->side_band_wakes &&
	    !epoll_ctl(perf->base.fd, EPOLL_CTL_MOD, perf->side_band_poll, &event))
		perf->side_band_wakes = wake;
}

static void choose_next_wake_up(struct perf_source *perf)
{
	uint64_t longest =
		perf->cpus.merger.had_user_sample ? WORKING_INTERVAL_NS : QUIET_INTERVAL_NS;

	/* The copies of stacks at switches come in a batch for each drain, and peeks end at one. */
	if (perf->waits.stack_size || perf->peeker.pending)
		longest = perf->base.interval_ns = BUSY_INTERVAL_NS;
	/* With switches the side band always flows, and has a high watermark instead. */
	if (!perf->plan.nr_events)
		return;
	let_side_band_wake(perf, !perf->cpus.merger.had_side_band);
	/* Changing the set polls it, which swallows the wake-up of a record that has just come. */
	if (!perf->side_band_wakes || any_ring_is_due(perf, true))
		perf->base.interval_ns = BUSY_INTERVAL_NS;
	else
		perf->base.interval_ns = OP_MIN(2 * perf->base.interval_ns, longest);
}

/* The message is only a hint to look at the CPUs, so it is neither parsed nor trusted. */
static bool heard_of_cpu(int uevents)
{
	char message[64];
	bool heard = false;
	ssize_t size;

	while (uevents >= 0 && (size = recv(uevents, message, sizeof(message), 0)) > 0)
		heard |= memmem(message, size, "/cpu/", strlen("/cpu/")) != NULL;
	return heard;
}

static void follow_cpus(struct perf_source *perf, bool heard)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (!perf->running || perf->plan.target.kind != OP_TARGET_SYSTEM ||
	    (!heard && now < perf->next_cpu_check_ns))
		return;
	perf->next_cpu_check_ns = now + CPU_CHECK_INTERVAL_NS;
	/* Tasks may have mapped and forked there before we came. */
	perf->owes_rescan |= op_perf_cpus_follow(&perf->cpus, perf->notifier);
}

static struct op_error *rescan(struct perf_source *perf, const struct op_sink *sink)
{
	struct op_target target = perf->plan.target;
	struct op_record record = { .type = OP_RECORD_RESCAN,
				    .time_ns = op_clock_ns(CLOCK_MONOTONIC) };

	perf->owes_rescan = false;
	for (size_t i = 0; i < OP_MAX(target.nr_pids, 1); i++) {
		record.task.pid = target.nr_pids ? (uint32_t)target.pids[i] : OP_NONE;
		OP_TRY(op_sink_put(sink, &record));
	}
	return NULL;
}

/* Nothing before the mark is ever held back, so every drain is a flush. */
static struct op_error *perf_drain(struct op_source *source, const struct op_sink *sink, bool flush)
{
	struct perf_source *perf = perf_of(source);
	bool heard = heard_of_cpu(perf->uevents);

	(void)flush;
	if (!perf->marked)
		perf_mark(source);
	perf->marked = false;
	if (perf->owes_rescan)
		OP_TRY(rescan(perf, sink));
	if (perf->plan.has_waits)
		OP_TRY(op_peeker_finish(&perf->peeker, &perf->waits, sink));
	OP_TRY(op_perf_intake_drain(&perf->intake, sink, perf->running));
	OP_TRY(op_waits_hand_over(&perf->waits, sink));
	if (perf->plan.has_waits && perf->running)
		OP_TRY(op_peeker_begin(&perf->peeker, &perf->waits, op_clock_ns(CLOCK_MONOTONIC)));
	if (perf->running && perf->cpus.merger.missed_side_band)
		op_map_each(entry, &perf->cpus.by_id)
			op_perf_cpu_ask_witness(entry->value);
	follow_cpus(perf, heard);
	choose_next_wake_up(perf);
	promise_return(perf, source->interval_ns);
	return NULL;
}

static struct op_error *settle_waits(struct perf_source *perf, const struct op_sink *sink)
{
	/* The clock comes before the mark, so that every wait which has ended by then is known to.
	 */
	uint64_t now_ns = perf->running ? op_clock_ns(CLOCK_MONOTONIC) : perf->stopped_ns;

	op_perf_merger_mark(&perf->cpus.merger);
	OP_TRY(op_perf_intake_drain(&perf->intake, sink, perf->running));
	OP_TRY(op_waits_settle(&perf->waits, now_ns, sink));
	if (perf->running)
		op_peek_for_ended(&perf->waits);
	else
		op_waits_clear(&perf->waits);
	return NULL;
}

static struct op_error *tell_of_lacking_cores(const struct op_perf_plan *plan,
					      const struct op_sink *sink)
{
	char text[OP_EVENT_NAME_SIZE + sizeof(plan->codes->lacking) + 128];

	for (size_t i = 0; i < plan->nr_events; i++) {
		if (!*plan->codes[i].lacking)
			continue;
		snprintf(text, sizeof(text),
			 "the %s cannot count %s, so its samples leave out what ran there; "
			 "keep the work on the other cores, with taskset",
			 plan->codes[i].lacking, plan->events[i].name);
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, text, 0));
	}
	return NULL;
}

static struct op_error *perf_settle(struct op_source *source, const struct op_sink *sink)
{
	struct perf_source *perf = perf_of(source);
	uint64_t *parts = perf->account.gained.parts;

	/* The work on the slice comes next, and then a drain. */
	promise_return(perf, 0);
	if (perf->plan.has_waits)
		OP_TRY(settle_waits(perf, sink));
	OP_TRY(tell_of_lacking_cores(&perf->plan, sink));
	update_account(perf);
	parts[OP_ACCOUNT_ENDED] += perf->intake.ended;
	parts[OP_ACCOUNT_ENDED_UNSEEN] += perf->intake.ended_unseen;
	perf->intake.ended = perf->intake.ended_unseen = 0;
	return op_perf_account_hand_over(&perf->account, sink);
}

static void perf_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct op_perf_cpus *cpus = &perf_of(source)->cpus;

	op_buffer_printf(
		out, "perf buffers: %u KiB for samples and %u KiB for tasks, on each of %zu CPUs\n",
		cpus->sizes.samples.size / 1024, cpus->sizes.side_band.size / 1024,
		cpus->by_id.entries.count);
}

static void perf_close(struct op_source *source)
{
	struct perf_source *perf = perf_of(source);

	op_peeker_cancel(&perf->peeker);
	op_waits_clear(&perf->waits);
	op_perf_account_free(&perf->account);
	op_perf_intake_close(&perf->intake);
	op_perf_cpus_close(&perf->cpus);
	op_perf_rescuer_stop(perf->cpus.rescuer);
	op_closep(&perf->uevents);
	op_closep(&perf->side_band_poll);
	op_closep(&source->fd);
	free(perf);
}

static const struct op_source_ops perf_ops = {
	.kind = OP_SOURCE_PERF,
	.follows_tasks = true,
	.start = perf_start,
	.stop = perf_stop,
	.is_due = perf_is_due,
	.mark = perf_mark,
	.drain = perf_drain,
	.settle = perf_settle,
	.describe = perf_describe,
	.close = perf_close,
};

static int listen_for_uevents(int poll)
{
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	op_autoclose int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				     NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&kernel, sizeof(kernel)) ||
	    epoll_ctl(poll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }))
		return -1;
	return op_steal_fd(&fd);
}

static struct op_error *open_polls(struct perf_source *perf)
{
	perf->cpus.samples_poll = perf->base.fd = epoll_create1(EPOLL_CLOEXEC);
	perf->cpus.side_band_poll = perf->side_band_poll = epoll_create1(EPOLL_CLOEXEC);
	if (perf->base.fd < 0 || perf->side_band_poll < 0 ||
	    epoll_ctl(perf->base.fd, EPOLL_CTL_ADD, perf->side_band_poll,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return op_error_from_errno(errno, "cannot watch perf's buffers");
	perf->side_band_wakes = true;
	if (perf->plan.target.kind == OP_TARGET_SYSTEM)
		perf->uevents = listen_for_uevents(perf->base.fd);
	return NULL;
}

/* If this fails, the open that runs out of descriptors says so. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static const char *find_blind_spots(const struct op_perf_plan *plan)
{
	if (plan->kernel_denied)
		return "perf sampled user space only, as kernel.perf_event_paranoid requires";
	for (size_t i = 0; i < plan->nr_events; i++)
		if (plan->events[i].unit == OP_UNIT_NANOSECONDS && plan->events[i].kernel)
			return OP_INTERRUPTS_OFF_NOTE;
	return NULL;
}

struct op_error *op_perf_open(const struct op_perf_request *request,
			      const struct op_notifier *notifier, struct op_source **ret)
{
	struct perf_source *perf = calloc(1, sizeof(*perf));

	OP_TRY_ALLOC(perf);
	perf->base =
		(struct op_source){ .ops = &perf_ops, .fd = -1, .interval_ns = QUIET_INTERVAL_NS };
	perf->side_band_poll = perf->uevents = -1;
	perf->notifier = notifier;
	perf->cpus.plan = &perf->plan;
	perf->awaits_exec = request->target.kind == OP_TARGET_COMMAND;

	op_cleanup(op_source_closep) struct op_source *source = &perf->base;

	raise_file_limit();
	OP_TRY(op_perf_plan(request, notifier, &perf->plan));
	OP_TRY(open_polls(perf));
	OP_TRY(op_perf_rescuer_start(&perf->cpus.rescuer));
	OP_TRY(op_perf_cpus_open(&perf->cpus, request, notifier));
	OP_TRY(op_perf_intake_open(&perf->intake, &perf->cpus, op_clock_ns(CLOCK_MONOTONIC)));
	if (perf->plan.kernel_denied)
		op_notify(notifier, OP_NOTICE,
			  "Sampling user space only: kernel.perf_event_paranoid is %ld, and the "
			  "kernel needs 1 or root.",
			  op_perf_sysctl("perf_event_paranoid", 2));
	if (perf->plan.has_waits) {
		perf->waits = (struct op_waits){ .event = perf->plan.switches.format.event,
						 .stack_size = perf->plan.stack_size,
						 .separates_cpus = request->settings->separate &
								   OP_SEPARATE_CPU };
		perf->cpus.merger.waits = &perf->waits;
	}
	source->events = perf->plan.events;
	source->nr_events = perf->plan.nr_events + perf->plan.has_waits;
	source->blind_spots = find_blind_spots(&perf->plan);
	*ret = op_steal(source);
	return NULL;
}
