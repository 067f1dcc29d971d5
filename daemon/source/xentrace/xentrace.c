// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xentrace/xentrace.h"

#include <inttypes.h>

#include "daemon/source/xentrace/rings.h"
#include "daemon/source/xentrace/samples.h"

/* Short, so that the process behind a user address is most often still there to be read. */
#define DRAIN_INTERVAL_NS (50 * OP_NS_PER_MS)
#define UPKEEP_INTERVAL_NS OP_NS_PER_S

#define BLIND_SPOTS                                                                          \
	"xentrace has no duration for a PV domain's entries into Xen, and does not see its " \
	"system calls and interrupts"
#define MASK_NOTE                                                                                 \
	"another program changed which events Xen traces, so some are lost; do not run xentrace " \
	"beside --xen-trace"
#define CORE_NOTE                                                                              \
	"Xen schedules by core or socket, and its trace then does not tell which guest a CPU " \
	"runs, so exits and waits are lost; boot it with sched-gran=cpu"
#define UNSWITCHED_NOTE                                                                        \
	"some exits are lost, as their CPU never switched guests and so never named its own; " \
	"the pauses of --source=xen-timer make it do so"
#define NO_BUFFER_NOTE                                                                       \
	"some CPUs came online after Xen had made its trace buffers, so exits and waits on " \
	"them are missing until the host reboots"

/* By then each CPU has named the vCPU that it runs, under any scheduler but null. */
#define LEARNING_NS (200 * OP_NS_PER_MS)

struct xentrace {
	struct op_source source;
	struct op_event events[2];
	struct op_xen_trace *trace;
	uint32_t mask;
	struct op_trace_rings rings;
	struct op_follower follower;
	struct op_trace_sampler sampler;

	bool started;
	uint64_t started_ns;
	uint64_t drained_ns; /* when the last drain began */
	uint64_t upkeep_due_ns;
	uint64_t nr_records;
};

static bool is_followed(void *sampler, uint32_t domain)
{
	return domain == OP_IDLE_DOMAIN || op_trace_sampler_find(sampler, domain);
}

/* Xen cannot be asked which CPUs it traces, so that is set again in case it was changed. */
static struct op_error *keep_up(struct xentrace *self, uint64_t now_ns)
{
	self->upkeep_due_ns = now_ns + UPKEEP_INTERVAL_NS;
	OP_TRY_ALLOC(op_trace_sampler_update(&self->sampler, self->trace));
	OP_TRY_ALLOC(
		op_follower_count_long_waits(&self->follower, UPKEEP_INTERVAL_NS / OP_NS_PER_MS));
	op_follower_prune(&self->follower, is_followed, &self->sampler);
	return self->started ? op_xen_trace_start(self->trace, self->mask) : NULL;
}

/* Under another mask the switches between guests may be missing, so no record can be believed. */
static struct op_error *write_off(struct xentrace *self, const struct op_sink *sink)
{
	struct op_trace_counts *counts = &self->rings.counts;

	OP_TRY(op_xen_trace_stop(self->trace));
	OP_TRY_ALLOC(op_trace_rings_drain(&self->rings, &self->follower) &&
		     op_follower_end(&self->follower));
	op_follower_clear(&self->follower);
	counts->lost += OP_MAX(counts->records, 1);
	self->upkeep_due_ns = 0;
	self->started_ns = self->drained_ns;
	return op_sink_note(sink, OP_NOTE_WARNING, MASK_NOTE, 0);
}

static uint64_t count_of(const struct op_trace_sums *sums)
{
	uint64_t count = 0;

	op_vec_each(sum, &sums->list)
		count += sum->count;
	return count;
}

/* Takes from the follower what it could not place, and says why. */
static struct op_error *drop_unplaced(struct xentrace *self, uint64_t since_ns,
				      const struct op_sink *sink)
{
	struct op_follower *follower = &self->follower;
	struct op_trace_counts *counts = &self->rings.counts;

	if (self->trace->lacks_buffers)
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, NO_BUFFER_NOTE, 0));
	if (follower->schedules_by_core) {
		counts->lost += count_of(&follower->exits) + count_of(&follower->waits) +
				follower->nr_unidentified;
		op_follower_clear(follower);
		return op_sink_note(sink, OP_NOTE_WARNING, CORE_NOTE, 0);
	}
	if (!follower->nr_unidentified || since_ns < self->started_ns + LEARNING_NS)
		return NULL;
	counts->lost += follower->nr_unidentified;
	follower->nr_unidentified = 0;
	return op_sink_note(sink, OP_NOTE_WARNING, UNSWITCHED_NOTE, 0);
}

/* Records are of no domain until they are read, so the host answers for those that are not. */
static struct op_error *put_counts(struct xentrace *self, const struct op_sink *sink)
{
	const struct op_trace_counts counts = self->rings.counts;

	self->rings.counts = (struct op_trace_counts){ 0 };
	self->nr_records += counts.records;
	OP_TRY(op_sink_tally(sink, OP_SOURCE_XENTRACE, OP_LOCAL_DOMAIN, OP_LOST_TRACE,
			     counts.lost));
	return op_sink_tally(sink, OP_SOURCE_XENTRACE, OP_LOCAL_DOMAIN, OP_LOST_MALFORMED,
			     counts.malformed);
}

static struct op_error *xentrace_drain(struct op_source *source, const struct op_sink *sink,
				       bool flush)
{
	struct xentrace *self = (struct xentrace *)source;
	const uint64_t since_ns = self->drained_ns, now_ns = op_clock_ns(CLOCK_MONOTONIC);
	uint32_t mask = 0;

	(void)flush;
	self->drained_ns = now_ns;
	op_xen_trace_acknowledge(self->trace);
	OP_TRY_ALLOC(op_trace_rings_drain(&self->rings, &self->follower));
	OP_TRY_ALLOC(self->started || op_follower_end(&self->follower));
	OP_TRY(op_xen_trace_mask(self->trace, &mask));
	if (mask != self->mask && (self->started || self->rings.counts.records))
		OP_TRY(write_off(self, sink));
	if (now_ns >= self->upkeep_due_ns ||
	    self->sampler.generation != self->sampler.tracker->generation)
		OP_TRY(keep_up(self, now_ns));
	OP_TRY(drop_unplaced(self, since_ns, sink));
	OP_TRY(op_trace_sampler_put(&self->sampler, &self->follower, since_ns, now_ns, sink));
	op_follower_clear(&self->follower);
	return put_counts(self, sink);
}

static struct op_error *xentrace_start(struct op_source *source)
{
	struct xentrace *self = (struct xentrace *)source;

	op_trace_rings_discard(&self->rings);
	OP_TRY_ALLOC(op_follower_end(&self->follower));
	self->started_ns = self->drained_ns = op_clock_ns(CLOCK_MONOTONIC);
	self->upkeep_due_ns = 0;
	OP_TRY(op_xen_trace_start(self->trace, self->mask));
	self->started = true;
	return NULL;
}

static struct op_error *xentrace_stop(struct op_source *source)
{
	struct xentrace *self = (struct xentrace *)source;

	self->started = false;
	return op_xen_trace_stop(self->trace);
}

static void xentrace_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct xentrace *self = (const struct xentrace *)source;
	const struct op_xen_trace *trace = self->trace;

	op_buffer_printf(out, "xentrace: %" PRIu64 " records read from %zu buffers of %zu KB\n",
			 self->nr_records, trace->buffers.count,
			 trace->buffers.count ? trace->buffers.items[0].size >> 10 : 0);
}

static void xentrace_close(struct op_source *source)
{
	struct xentrace *self = (struct xentrace *)source;

	op_vec_free(&self->sampler.domains);
	op_follower_free(&self->follower);
	op_trace_rings_free(&self->rings);
	op_xen_trace_close(self->trace);
	free(self);
}

static const struct op_source_ops xentrace_ops = {
	.kind = OP_SOURCE_XENTRACE,
	.start = xentrace_start,
	.stop = xentrace_stop,
	.drain = xentrace_drain,
	.describe = xentrace_describe,
	.close = xentrace_close,
};

static const struct op_event *add_event(struct xentrace *self, const char *name,
					const char *description, enum op_measure measure)
{
	struct op_event *event = &self->events[self->source.nr_events++];

	*event = (struct op_event){ .count = 1,
				    .unit = OP_UNIT_NANOSECONDS,
				    .kernel = true,
				    .user = true,
				    .measure = measure };
	snprintf(event->name, sizeof(event->name), "%s", name);
	snprintf(event->description, sizeof(event->description), "%s", description);
	return event;
}

struct op_error *op_xentrace_open(const struct op_guest_tracker *tracker,
				  const struct op_linux_guests *linux_guests, unsigned what,
				  struct op_source **ret)
{
	struct xentrace *self = malloc(sizeof(*self));

	OP_TRY_ALLOC(self);
	*self = (struct xentrace){
		.source = { .ops = &xentrace_ops,
			    .events = self->events,
			    .blind_spots = what & OP_WANT_EXITS ? BLIND_SPOTS : NULL,
			    .interval_ns = DRAIN_INTERVAL_NS },
		.mask = op_trace_mask(what & OP_WANT_EXITS),
		.sampler = { .tracker = tracker, .linux_guests = linux_guests },
	};

	op_cleanup(op_source_closep) struct op_source *source = &self->source;

	if (what & OP_WANT_EXITS)
		self->sampler.exits =
			add_event(self, OP_XEN_EXITS_EVENT, "Entries of a domain into Xen",
				  OP_MEASURE_OCCURRENCES);
	if (what & OP_WANT_WAITS)
		self->sampler.waits =
			add_event(self, OP_XEN_WAIT_EVENT, "Time for which a vCPU waited for a CPU",
				  OP_MEASURE_WAITING_TIME);
	OP_TRY(op_xen_trace_open(&self->trace));

	const struct op_xen_trace *trace = self->trace;

	source->fd = trace->fd;
	OP_TRY_ALLOC(op_trace_rings_init(&self->rings, trace->buffers.items, trace->buffers.count,
					 trace->is_amd) &&
		     op_follower_init(&self->follower, trace->nr_cpus, trace->tsc_khz,
				      what & OP_WANT_WAITS));
	op_trace_rings_discard(&self->rings);
	*ret = op_steal(source);
	return NULL;
}
