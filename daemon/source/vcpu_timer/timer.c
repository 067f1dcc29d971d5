// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/vcpu_timer/timer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>

#include "daemon/source/vcpu_timer/credit.h"
#include "daemon/vmm/xen/shim.h"
#include "libutil/clock.h"

#define NO_GUESTS_DELAY_NS (200 * OP_NS_PER_MS)

#define BLIND_SPOTS                                                                              \
	"xen-timer charges Xen's time to the guest instruction that trapped, and names nothing " \
	"in guests' user space or modules"
#define SLOW_NOTE                                                                                \
	"the timer looked at guests less than half as often as asked, so their samples came in " \
	"groups; a longer period, or more CPU for dom0, lets it keep up"

/* With more vCPUs than this, it pays to ask first which domains have run at all. */
#define MAX_VCPUS_ASKED_BLINDLY 16

/* A query takes the same lock as a reading, but waits for no vCPU. So many count as one. */
#define QUERIES_PER_READ 8

struct watch {
	struct op_guest *guest;
	uint64_t cpu_ns; /* the whole domain's, at the last look */
	bool has_run;	 /* since then, for all we know */
	struct op_credit *credits;
};

struct timer {
	struct op_source source;
	struct op_guest_tracker *tracker;
	struct op_event event;
	OP_VEC(struct watch) watches;
	uint64_t generation; /* of the tracker, when the watches last matched it */
	size_t nr_vcpus;     /* of all watches */
	op_domain_states states;
	OP_VEC(struct op_vcpu_query) queries;
	OP_VEC(struct op_vcpu_reading) readings;
	uint64_t random;

	bool started;
	uint64_t last_ns, due_ns;
	uint64_t rounds, sampled_ns; /* for the rate reached */
	uint64_t reads, paused_ns;
};

/* One pass over all vCPUs. */
struct round {
	const struct op_sink *sink;
	uint64_t time_ns, since_last_ns;
	unsigned reads;
};

static void drop_watch(struct timer *timer, size_t at)
{
	struct watch *watch = &timer->watches.items[at];
	uint64_t look_ns = timer->rounds ? timer->sampled_ns / timer->rounds : 0;

	for (uint32_t vcpu = 0; vcpu < watch->guest->domain.vcpus; vcpu++)
		watch->guest->missed +=
			op_credit_forfeit(&watch->credits[vcpu], timer->event.count, look_ns);
	watch->guest->users--;
	timer->nr_vcpus -= watch->guest->domain.vcpus;
	free(watch->credits);
	op_vec_swap_remove(&timer->watches, at);
}

static bool is_watched(const struct timer *timer, const struct op_guest *guest)
{
	op_vec_each(watch, &timer->watches)
		if (watch->guest == guest)
			return true;
	return false;
}

static struct op_error *follow_tracker(struct timer *timer)
{
	bool complete = true;

	if (timer->generation == timer->tracker->generation)
		return NULL;
	for (size_t i = timer->watches.count; i-- > 0;)
		if (timer->watches.items[i].guest->ended)
			drop_watch(timer, i);
	op_vec_each(item, &timer->tracker->guests) {
		struct op_guest *guest = *item;

		if (guest->ended || (timer->event.guide && guest->domain.type == OP_DOMAIN_PV) ||
		    is_watched(timer, guest))
			continue;
		complete &= guest->announced;
		if (!guest->announced)
			continue;

		op_autofree struct op_credit *credits =
			calloc(guest->domain.vcpus + 1, sizeof(*credits));

		OP_TRY_ALLOC(credits &&
			     op_vec_push(&timer->watches,
					 (struct watch){ .guest = guest, .credits = credits }));
		credits = NULL;
		guest->users++;
		timer->nr_vcpus += guest->domain.vcpus;
	}
	if (complete)
		timer->generation = timer->tracker->generation;
	return NULL;
}

/* A vCPU that was woken but has not run again still stands where it went to sleep. */
static bool is_idle(const struct op_guest *guest, const struct op_vcpu_registers *registers)
{
	if (registers->mode != OP_MODE_KERNEL || registers->yielded)
		return registers->yielded;

	const struct op_symbol *function = op_guest_function(guest, registers->ip);

	return function &&
	       (strstr(function->name, "safe_halt") || !strcmp(function->name, "default_idle"));
}

/* Adds callers to @chain, and returns its new depth. */
static size_t add_callers(struct op_guest *guest, const struct op_vcpu_registers *registers,
			  size_t most, uint64_t *chain, uint8_t *flags)
{
	struct op_guest_space space = op_guest_space(&guest->ref, registers);
	size_t found = 1, kept = 1;

	if (guest->has_callers) {
		found +=
			op_guest_walk_frames(&space, registers->sp, registers->bp, chain + 1, most);
		kept = op_callers_check(&guest->call_sites, &space, guest->kernel, chain, found);
	}

	if (found == 1 || kept < found || kept > most)
		*flags |= OP_SAMPLE_TRUNCATED;
	return kept;
}

static struct op_error *take_sample(struct timer *timer, const struct round *round,
				    struct op_guest *guest, uint32_t vcpu,
				    const struct op_vcpu_registers *registers, uint32_t count)
{
	size_t most_callers = OP_MIN(timer->tracker->settings->callgraph, OP_MAX_STACK_DEPTH - 1);
	bool in_shim = guest->under_shim && op_is_shim_address(registers->ip);
	uint64_t chain[OP_MAX_STACK_DEPTH];
	struct op_record record = {
		.type = OP_RECORD_SAMPLE,
		.time_ns = round->time_ns,
		.sample = {
			.source = OP_SOURCE_XEN_TIMER,
			.event = &timer->event,
			.domain = guest->domain.id,
			.cpu = vcpu,
			.pid = OP_NONE,
			.tid = OP_NONE,
			.count = count,
			.weight = count * timer->event.count,
			.flags = in_shim ? OP_SAMPLE_SHIM : 0,
			.chains = { { registers->mode, 1, chain } },
			.nr_chains = 1,
		},
	};

	chain[0] = registers->ip;
	if (most_callers && registers->mode == OP_MODE_KERNEL && !in_shim)
		record.sample.chains[0].depth =
			add_callers(guest, registers, most_callers, chain, &record.sample.flags);
	return op_sink_put(round->sink, &record);
}

/* Gives what the vCPU has earned to the place where it was caught. */
static struct op_error *take_reading(struct timer *timer, const struct round *round,
				     const struct watch *watch,
				     const struct op_vcpu_reading *reading)
{
	const struct op_vcpu_registers *registers = &reading->registers;
	struct op_guest *guest = watch->guest;

	if (reading->found && is_idle(guest, registers))
		return NULL;

	uint32_t count = op_credit_take(&watch->credits[reading->vcpu], timer->event.count);

	if (!reading->found)
		return op_sink_tally(round->sink, OP_SOURCE_XEN_TIMER, guest->domain.id,
				     OP_LOST_UNREADABLE, count);
	if (!(registers->mode == OP_MODE_USER ? timer->event.user : timer->event.kernel))
		return op_sink_tally(round->sink, OP_SOURCE_XEN_TIMER, guest->domain.id,
				     OP_DISCARDED_FILTER, count);
	return take_sample(timer, round, guest, reading->vcpu, registers, count);
}

/* Lists the guest's vCPUs that are at work in timer->readings. @queries has one for each vCPU. */
static struct op_error *choose_vcpus(struct timer *timer, const struct round *round,
				     const struct watch *watch, const struct op_vcpu_query *queries)
{
	const struct op_domain *domain = &watch->guest->domain;

	timer->readings.count = 0;
	for (uint32_t vcpu = 0; vcpu < domain->vcpus; vcpu++) {
		uint64_t missed = 0;

		if (queries[vcpu].found &&
		    op_credit_look(&watch->credits[vcpu], &queries[vcpu].state, timer->event.count,
				   round->since_last_ns, &missed))
			OP_TRY_ALLOC(op_vec_push(&timer->readings,
						 (struct op_vcpu_reading){ .vcpu = vcpu }));
		OP_TRY(op_sink_tally(round->sink, OP_SOURCE_XEN_TIMER, domain->id,
				     OP_LOST_UNREADABLE, missed));
	}
	return NULL;
}

/* Each guest has a hypercall of its own, whose length bounds the time for which it was paused. */
static struct op_error *read_vcpus(struct timer *timer, struct round *round,
				   const struct watch *watch)
{
	uint64_t before_ns = op_clock_ns(CLOCK_MONOTONIC);

	op_vcpus_read(&watch->guest->ref, timer->readings.items, timer->readings.count);

	uint64_t paused_ns = op_clock_ns(CLOCK_MONOTONIC) - before_ns;

	watch->guest->domain.paused_ns += paused_ns;
	timer->paused_ns += paused_ns;
	round->reads += timer->readings.count;
	op_vec_each(reading, &timer->readings)
		OP_TRY(take_reading(timer, round, watch, reading));
	return NULL;
}

static struct op_error *find_guests_that_ran(struct timer *timer)
{
	bool asks_all = timer->nr_vcpus <= MAX_VCPUS_ASKED_BLINDLY;

	timer->states.count = 0;
	if (!asks_all)
		OP_TRY(op_hypervisor_domains(timer->tracker->hypervisor, &timer->states));
	op_vec_each(watch, &timer->watches) {
		const struct op_domain_state *state =
			op_domain_states_find(&timer->states, watch->guest->domain.id);

		watch->has_run = asks_all || (state && state->cpu_ns != watch->cpu_ns);
		if (state)
			watch->cpu_ns = state->cpu_ns;
	}
	return NULL;
}

static struct op_error *look_at_guests(struct timer *timer, struct round *round)
{
	OP_TRY(find_guests_that_ran(timer));
	timer->queries.count = 0;
	op_vec_each(watch, &timer->watches) {
		struct op_vcpu_query query = { .domain = watch->guest->domain.id };

		for (; watch->has_run && query.vcpu < watch->guest->domain.vcpus; query.vcpu++)
			OP_TRY_ALLOC(op_vec_push(&timer->queries, query));
	}
	op_vcpus_query(timer->tracker->hypervisor, timer->queries.items, timer->queries.count);

	size_t first = 0;

	op_vec_each(watch, &timer->watches) {
		if (!watch->has_run || !watch->guest->domain.vcpus)
			continue;
		OP_TRY(choose_vcpus(timer, round, watch, &timer->queries.items[first]));
		first += watch->guest->domain.vcpus;
		if (timer->readings.count)
			OP_TRY(read_vcpus(timer, round, watch));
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
	return timer->sampled_ns ? 1e9 * timer->rounds / timer->sampled_ns : 0;
}

static struct op_error *timer_drain(struct op_source *source, const struct op_sink *sink,
				    bool flush)
{
	struct timer *timer = (struct timer *)source;
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);
	struct round round = { sink, now_ns, now_ns - timer->last_ns, 0 };

	if (flush && timer->rounds && rate_reached(timer) * timer->event.count < 0.5e9)
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, SLOW_NOTE, 0));
	if (!timer->started || now_ns < timer->due_ns)
		return NULL;
	timer->last_ns = now_ns;
	OP_TRY(follow_tracker(timer));
	if (!timer->watches.count)
		return arm(timer, now_ns, NO_GUESTS_DELAY_NS);

	OP_TRY(look_at_guests(timer, &round));
	timer->rounds++;
	timer->reads += round.reads;
	timer->sampled_ns += round.since_last_ns;

	uint64_t end_ns = op_clock_ns(CLOCK_MONOTONIC);
	unsigned reads = round.reads + timer->queries.count / QUERIES_PER_READ;

	return arm(timer, end_ns, op_look_delay(timer->event.count, reads, end_ns - now_ns));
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

	while (timer->watches.count)
		drop_watch(timer, 0);
	timer->generation = 0;
	timer->started = false;
	return arm(timer, 0, 0);
}

static void timer_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct timer *timer = (const struct timer *)source;

	op_buffer_printf(out,
			 "xen-timer: %.0f of %.0f looks a second reached; %" PRIu64
			 " register reads paused vCPUs for at most %.3f s\n",
			 rate_reached(timer), 1e9 / timer->event.count, timer->reads,
			 timer->paused_ns / 1e9);
}

static void timer_close(struct op_source *source)
{
	struct timer *timer = (struct timer *)source;

	op_error_free(timer_stop(source));
	op_vec_free(&timer->watches);
	op_vec_free(&timer->states);
	op_vec_free(&timer->queries);
	op_vec_free(&timer->readings);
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

struct op_error *op_vcpu_timer_open(struct op_guest_tracker *tracker, const struct op_event *event,
				    struct op_source **ret)
{
	op_autoclose int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	if (fd < 0)
		return op_error_from_errno(errno, "cannot create the sampling timer");

	struct timer *timer = malloc(sizeof(*timer));

	OP_TRY_ALLOC(timer);
	*timer = (struct timer){
		.source = {
			.ops = &timer_ops,
			.events = &timer->event,
			.nr_events = 1,
			.blind_spots = event->guide ? NULL : BLIND_SPOTS,
			.fd = op_steal_fd(&fd),
			.interval_ns = OP_NS_PER_S,
		},
		.tracker = tracker,
		.event = *event,
		.random = op_clock_ns(CLOCK_MONOTONIC),
	};
	*ret = &timer->source;
	return NULL;
}
