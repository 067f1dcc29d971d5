// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/vcpu_timer/timer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>

#include "daemon/source/vcpu_timer/credit.h"
#include "daemon/source/vcpu_timer/reader.h"
#include "libutil/clock.h"

#define NO_GUESTS_DELAY_NS (200 * OP_NS_PER_MS)

#define BLIND_SPOTS "xen-timer charges Xen's time to the guest instruction that trapped"
#define KERNEL_BLIND_SPOTS BLIND_SPOTS ", and names nothing in guests' user space or modules"
#define SLOW_NOTE                                                                                \
	"the timer looked at guests less than half as often as asked, so their samples came in " \
	"groups; a longer period, or more CPU for dom0, lets it keep up"

/* With more vCPUs than this, it pays to ask first which domains have run at all. */
#define MAX_VCPUS_ASKED_BLINDLY 16

/* A query takes the same lock as a reading, but waits for no vCPU. So many count as one. */
#define QUERIES_PER_READ 8

/* A guest that is being sampled, and is held for that. */
struct watch {
	const struct op_guest *guest;
	uint64_t cpu_ns;	   /* the whole domain's, at the last look */
	bool has_run;		   /* since then, for all we know */
	uint64_t waited_ns;	   /* in the looks that have passed it by since then */
	uint64_t gap_ns;	   /* between its last two looks */
	uint64_t paused_ns;	   /* that the sink has yet to be told of */
	struct op_credit *credits; /* one for each vCPU */
};

struct timer {
	struct op_source source;
	const struct op_guest_tracker *tracker;
	struct op_event event;
	struct op_vcpu_reader reader;
	bool (*wants)(enum op_domain_type type);

	OP_VEC(struct watch) watches;
	uint64_t generation; /* of the tracker, when the watches last matched it */
	size_t nr_vcpus;     /* of all watches */
	op_domain_states states;
	OP_VEC(struct op_vcpu_query) queries;
	uint64_t random;

	bool started;
	bool run_has_ended; /* the watches are of an earlier run, and await a sink */
	uint64_t last_ns, due_ns;
	uint64_t looks, sampled_ns; /* for the rate reached */
	uint64_t reads, paused_ns;
};

/* One pass over all vCPUs. */
struct look {
	const struct op_sink *sink;
	uint64_t time_ns, since_last_ns;
	unsigned reads;
	uint64_t inspecting_ns; /* which each guest pays for itself */
};

static void free_watch(struct timer *timer, size_t at)
{
	struct watch *watch = &timer->watches.items[at];

	timer->nr_vcpus -= watch->guest->domain.vcpus;
	op_guest_release(watch->guest);
	free(watch->credits);
	op_vec_swap_remove(&timer->watches, at);
}

static struct op_error *tell_paused_time(struct watch *watch, const struct op_sink *sink)
{
	struct op_domain domain = watch->guest->domain;

	if (!watch->paused_ns)
		return NULL;
	domain.paused_ns = watch->paused_ns;
	watch->paused_ns = 0;
	return op_sink_put(sink,
			   &(struct op_record){ .type = OP_RECORD_DOMAIN, .domain = &domain });
}

/* What its vCPUs have earned, and were never caught for, is counted as lost. */
static struct op_error *end_watch(struct timer *timer, size_t at, const struct op_sink *sink)
{
	struct watch *watch = &timer->watches.items[at];
	const struct op_domain *domain = &watch->guest->domain;
	uint64_t look_ns = timer->looks ? timer->sampled_ns / timer->looks : 0;
	uint64_t missed = 0;

	for (uint32_t vcpu = 0; vcpu < domain->vcpus; vcpu++)
		missed += op_credit_forfeit(&watch->credits[vcpu], timer->event.count,
					    OP_MAX(look_ns, watch->gap_ns));
	OP_TRY(tell_paused_time(watch, sink));
	OP_TRY(op_sink_tally(sink, OP_SOURCE_XEN_TIMER, domain->id, OP_LOST_UNREADABLE, missed));
	free_watch(timer, at);
	return NULL;
}

static bool is_watched(const struct timer *timer, const struct op_guest *guest)
{
	op_vec_each(watch, &timer->watches)
		if (watch->guest == guest)
			return true;
	return false;
}

static struct op_error *begin_watch(struct timer *timer, const struct op_guest *guest)
{
	op_autofree struct op_credit *credits = calloc(guest->domain.vcpus + 1, sizeof(*credits));

	OP_TRY_ALLOC(credits && op_vec_push(&timer->watches,
					    (struct watch){ .guest = guest, .credits = credits }));
	credits = NULL;
	op_guest_hold(guest);
	timer->nr_vcpus += guest->domain.vcpus;
	return NULL;
}

static struct op_error *follow_tracker(struct timer *timer, const struct op_sink *sink)
{
	if (timer->generation == timer->tracker->generation)
		return NULL;
	for (size_t i = timer->watches.count; i-- > 0;)
		if (timer->watches.items[i].guest->ended)
			OP_TRY(end_watch(timer, i, sink));
	op_vec_each(guest, &timer->tracker->guests)
		if (!(*guest)->ended && (!timer->wants || timer->wants((*guest)->domain.type)) &&
		    !is_watched(timer, *guest))
			OP_TRY(begin_watch(timer, *guest));
	timer->generation = timer->tracker->generation;
	return NULL;
}

/* Gives what the vCPU has earned to the place where it was caught. */
static struct op_error *take_reading(struct timer *timer, const struct look *look,
				     const struct watch *watch,
				     const struct op_vcpu_reading *reading)
{
	const struct op_vcpu_registers *registers = &reading->registers;
	const struct op_guest *guest = watch->guest;

	if (reading->found && op_vcpu_reader_is_idle(&timer->reader, guest, registers))
		return NULL;

	uint32_t count = op_credit_take(&watch->credits[reading->vcpu], timer->event.count);

	if (!reading->found)
		return op_sink_tally(look->sink, OP_SOURCE_XEN_TIMER, guest->domain.id,
				     OP_LOST_UNREADABLE, count);
	if (!(registers->mode == OP_MODE_USER ? timer->event.user : timer->event.kernel))
		return op_sink_tally(look->sink, OP_SOURCE_XEN_TIMER, guest->domain.id,
				     OP_DISCARDED_FILTER, count);
	return op_vcpu_reader_put(&timer->reader, guest, reading, count, look->time_ns, look->sink);
}

/* Lists the guest's vCPUs that are at work in timer->reader.readings. @queries has one for each
 * vCPU. */
static struct op_error *choose_vcpus(struct timer *timer, const struct look *look,
				     const struct watch *watch, const struct op_vcpu_query *queries)
{
	const struct op_domain *domain = &watch->guest->domain;

	timer->reader.readings.count = 0;
	for (uint32_t vcpu = 0; vcpu < domain->vcpus; vcpu++) {
		uint64_t missed = 0;

		if (queries[vcpu].found &&
		    op_credit_look(&watch->credits[vcpu], &queries[vcpu].state, timer->event.count,
				   watch->gap_ns, &missed))
			OP_TRY_ALLOC(op_vec_push(&timer->reader.readings,
						 (struct op_vcpu_reading){ .vcpu = vcpu }));
		OP_TRY(op_sink_tally(look->sink, OP_SOURCE_XEN_TIMER, domain->id,
				     OP_LOST_UNREADABLE, missed));
	}
	return NULL;
}

/* Each guest has a call of its own, whose length bounds the time for which it was paused. */
static struct op_error *read_vcpus(struct timer *timer, struct look *look, struct watch *watch)
{
	OP_TRY(op_vcpu_reader_read(&timer->reader, watch->guest));
	watch->paused_ns += timer->reader.paused_ns;
	timer->paused_ns += timer->reader.paused_ns;
	look->reads += timer->reader.readings.count;
	op_vec_each(reading, &timer->reader.readings)
		OP_TRY(take_reading(timer, look, watch, reading));
	look->inspecting_ns += op_vcpu_reader_finish(&timer->reader, watch->guest);
	return NULL;
}

static struct op_error *find_guests_that_ran(struct timer *timer, const struct look *look)
{
	struct op_vmm *vmm = timer->tracker->vmm;
	bool asks_all = timer->nr_vcpus <= MAX_VCPUS_ASKED_BLINDLY;

	timer->states.count = 0;
	if (!asks_all)
		OP_TRY(vmm->ops->list_domains(vmm, &timer->states));
	op_vec_each(watch, &timer->watches) {
		const struct op_domain_state *state =
			op_domain_states_find(&timer->states, watch->guest->domain.id);

		watch->has_run = false;
		watch->waited_ns += look->since_last_ns;
		if (!op_vcpu_reader_is_due(&timer->reader, watch->guest, look->time_ns))
			continue;
		watch->gap_ns = watch->waited_ns;
		watch->waited_ns = 0;
		watch->has_run = asks_all || (state && state->cpu_ns != watch->cpu_ns);
		if (state)
			watch->cpu_ns = state->cpu_ns;
	}
	return NULL;
}

static struct op_error *look_at_guests(struct timer *timer, struct look *look)
{
	struct op_vmm *vmm = timer->tracker->vmm;

	OP_TRY(find_guests_that_ran(timer, look));
	timer->queries.count = 0;
	op_vec_each(watch, &timer->watches) {
		struct op_vcpu_query query = { .domain = watch->guest->domain.id };

		for (; watch->has_run && query.vcpu < watch->guest->domain.vcpus; query.vcpu++)
			OP_TRY_ALLOC(op_vec_push(&timer->queries, query));
	}
	vmm->ops->query_vcpus(vmm, timer->queries.items, timer->queries.count);

	size_t first = 0;

	op_vec_each(watch, &timer->watches) {
		if (!watch->has_run || !watch->guest->domain.vcpus)
			continue;
		OP_TRY(choose_vcpus(timer, look, watch, &timer->queries.items[first]));
		first += watch->guest->domain.vcpus;
		if (timer->reader.readings.count)
			OP_TRY(read_vcpus(timer, look, watch));
	}
	return NULL;
}

/* A fixed period could beat with the guests' own timers. 0 disarms. */
static struct op_error *arm(struct timer *timer, uint64_t now_ns, uint64_t mean_delay_ns)
{
	timer->random = op_hash(timer->random, 1);
	timer->due_ns =
		mean_delay_ns ? now_ns + mean_delay_ns / 2 + timer->random % mean_delay_ns : 0;
	if (timerfd_settime(timer->source.fd, TFD_TIMER_ABSTIME,
			    &(struct itimerspec){ .it_value = op_timespec_of(timer->due_ns) },
			    NULL))
		return op_error_from_errno(errno, "cannot set the sampling timer");
	return NULL;
}

static double rate_reached(const struct timer *timer)
{
	return timer->sampled_ns ? 1e9 * timer->looks / timer->sampled_ns : 0;
}

/* Hands over the sums that are kept from one look to the next. */
static struct op_error *flush_sums(struct timer *timer, const struct op_sink *sink)
{
	if (timer->looks && rate_reached(timer) * timer->event.count < 0.5e9)
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, SLOW_NOTE, 0));
	op_vec_each(watch, &timer->watches)
		OP_TRY(tell_paused_time(watch, sink));
	return NULL;
}

static struct op_error *timer_drain(struct op_source *source, const struct op_sink *sink,
				    bool flush)
{
	struct timer *timer = (struct timer *)source;
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);
	struct look look = { sink, now_ns, now_ns - timer->last_ns, 0, 0 };

	while (timer->run_has_ended && timer->watches.count)
		OP_TRY(end_watch(timer, 0, sink));
	timer->run_has_ended = false;
	if (flush)
		OP_TRY(flush_sums(timer, sink));
	if (!timer->started || now_ns < timer->due_ns)
		return NULL;
	timer->last_ns = now_ns;
	OP_TRY(follow_tracker(timer, sink));
	if (!timer->watches.count)
		return arm(timer, now_ns, NO_GUESTS_DELAY_NS);

	OP_TRY(look_at_guests(timer, &look));
	timer->looks++;
	timer->reads += look.reads;
	timer->sampled_ns += look.since_last_ns;

	uint64_t end_ns = op_clock_ns(CLOCK_MONOTONIC);
	unsigned reads = look.reads + timer->queries.count / QUERIES_PER_READ;
	uint64_t busy_ns = end_ns - now_ns - OP_MIN(look.inspecting_ns, end_ns - now_ns);

	return arm(timer, end_ns, op_look_delay(timer->event.count, reads, busy_ns));
}

static struct op_error *timer_start(struct op_source *source)
{
	struct timer *timer = (struct timer *)source;

	timer->last_ns = op_clock_ns(CLOCK_MONOTONIC);
	OP_TRY(arm(timer, timer->last_ns, timer->event.count));
	timer->started = true;
	return NULL;
}

static struct op_error *timer_stop(struct op_source *source)
{
	struct timer *timer = (struct timer *)source;

	timer->run_has_ended = true;
	timer->generation = 0;
	timer->started = false;
	return arm(timer, 0, 0);
}

static void timer_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct timer *timer = (const struct timer *)source;
	const struct op_vcpu_reader *reader = &timer->reader;

	op_buffer_printf(out,
			 "xen-timer: %.0f of %.0f looks a second reached; %" PRIu64
			 " register reads paused vCPUs for at most %.3f s\n",
			 rate_reached(timer), 1e9 / timer->event.count, timer->reads,
			 timer->paused_ns / 1e9);
	if (reader->holds)
		op_buffer_printf(out,
				 "xen-timer: %" PRIu64
				 " pauses of a whole guest for its stacks; the "
				 "mean was at most %.0f us, and the longest %.0f us\n",
				 reader->holds, reader->held_ns / 1e3 / reader->holds,
				 reader->longest_hold_ns / 1e3);
}

static void timer_close(struct op_source *source)
{
	struct timer *timer = (struct timer *)source;

	while (timer->watches.count)
		free_watch(timer, 0);
	op_vec_free(&timer->watches);
	op_vec_free(&timer->states);
	op_vec_free(&timer->queries);
	op_vec_free(&timer->reader.readings);
	close(source->fd);
	free(timer);
}

static const struct op_source_ops timer_ops = {
	.kind = OP_SOURCE_XEN_TIMER,
	.start = timer_start,
	.stop = timer_stop,
	.drain = timer_drain,
	.describe = timer_describe,
	.close = timer_close,
};

struct op_error *op_vcpu_timer_open(const struct op_vcpu_timer_request *request,
				    struct op_source **ret)
{
	op_autoclose int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	if (fd < 0)
		return op_error_from_errno(errno, "cannot create the sampling timer");

	const char *blind_spots =
		request->detail == OP_DETAIL_KERNEL ? KERNEL_BLIND_SPOTS : BLIND_SPOTS;
	struct timer *timer = malloc(sizeof(*timer));

	OP_TRY_ALLOC(timer);
	*timer = (struct timer){
		.source = {
			.ops = &timer_ops,
			.events = &timer->event,
			.nr_events = 1,
			.blind_spots = request->event.guide ? NULL : blind_spots,
			.fd = op_steal_fd(&fd),
			.interval_ns = OP_NS_PER_S,
		},
		.tracker = request->tracker,
		.event = request->event,
		.reader = {
			.linux_guests = request->linux_guests,
			.event = &timer->event,
			.detail = request->detail,
			.max_callers = OP_MIN(request->callgraph, OP_MAX_STACK_DEPTH - 1),
		},
		.wants = request->wants,
		.random = op_clock_ns(CLOCK_MONOTONIC),
	};
	*ret = &timer->source;
	return NULL;
}
