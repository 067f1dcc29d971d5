// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Xen's lists of domains can change only while the counters are released. So every stop releases
 * everything, and every start lists the domains afresh: a paused recorder holds nothing in Xen.
 */
#include "daemon/source/xenoprof/xenoprof.h"

#include <errno.h>

#include "daemon/source/xenoprof/counters.h"
#include "daemon/source/xenoprof/handshake.h"
#include "daemon/source/xenoprof/hazards.h"
#include "daemon/source/xenoprof/invite.h"
#include "daemon/source/xenoprof/lock.h"
#include "daemon/source/xenoprof/mapped_rings.h"
#include "daemon/source/xenoprof/recover.h"
#include "libutil/clock.h"
#include "libutil/escape.h"

#define RESTART_INTERVAL_NS (10 * OP_NS_PER_S)

#define BLIND_SPOTS                                                                               \
	"xenoprof does not see idle time or unlisted domains, and cannot tell a passive guest's " \
	"programs apart"
#define GAP_NOTE "xenoprof's counters were restarted, because a guest came or went"
#define CROWD_NOTE \
	"xenoprof takes 25 passive domains, so later ones were left out; use --source=xen-timer"
#define NO_CALLGRAPHS_NOTE                                                      \
	OP_BACKTRACE_HAZARD                                                     \
	", so they were switched off; for call graphs, use --source=xen-timer " \
	"or list only PV guests"
#define REFUSED_NOTE                                                                              \
	"xenoprof could not list a passive domain, so it has no samples; the log says which and " \
	"why"

typedef OP_VEC(const struct op_guest *) guest_list; /* each is held */

struct xenoprof {
	struct op_source source;
	const struct op_guest_tracker *tracker;
	const struct op_linux_guests *linux_guests;
	const struct op_notifier *notifier;
	struct op_xenstore *store; /* NULL without active guests */
	struct op_xenoprof *xen;
	int lock;
	struct op_xenoprof_cpu cpu;
	struct op_program program;
	struct op_mapped_rings mapped;
	double mhz;
	bool kernel_callers;
	bool dropped_callgraphs;

	bool started; /* the user wants samples */
	bool taken, counting;
	guest_list passive; /* listed now */
	guest_list retired; /* listed before, with samples that may still be in the batch */
	OP_VEC(struct op_named_domain) listed_active;
	uint64_t generation;	    /* of the tracker, when the domains were listed */
	uint64_t listed_ns, gap_ns; /* when that was; since when a restart has left a gap */
	const char *left_out;	    /* why a passive guest is not listed, or NULL */
	size_t nr_invited;
	uint32_t absent; /* a bit for each active guest that is left out until the next start */
};

bool op_xenoprof_can_backtrace_all(const struct op_guest_tracker *tracker)
{
	op_vec_each(guest, &tracker->guests)
		if (!(*guest)->ended && !op_xenoprof_can_backtrace((*guest)->domain.type))
			return false;
	return true;
}

/*
 * For the rest of the recording, once a guest makes them unsafe. Active guests that were invited
 * with call graphs could not read rings without them, so then that guest is left out instead.
 */
static void drop_unsafe_callgraphs(struct xenoprof *self)
{
	if (!self->program.callgraph || self->nr_invited ||
	    op_xenoprof_can_backtrace_all(self->tracker))
		return;
	self->program.callgraph = 0;
	self->dropped_callgraphs = true;
	op_notify(self->notifier, OP_WARNING, NO_CALLGRAPHS_NOTE);
}

/*
 * Asks the active guests to leave, the last listed first. Xen forgets its list when the last guest
 * that has joined leaves, and would keep one that had not yet joined as a zombie.
 */
static void dismiss_active(struct xenoprof *self)
{
	bool all_left = true;

	while (self->listed_active.count) {
		struct op_named_domain guest =
			self->listed_active.items[--self->listed_active.count];

		if (!op_is_invited(self->store, guest.id) ||
		    op_failed(op_request(self->store, guest, OP_VERB_LEAVE)))
			all_left = false;
	}
	if (!all_left)
		op_counters_unlist_active(self->xen);
}

static void release(struct xenoprof *self)
{
	if (!self->taken)
		return;
	if (self->counting)
		op_xenoprof_step(self->xen, OP_XENOPROF_STOP);
	op_mapped_rings_read(&self->mapped);
	op_mapped_rings_unmap(&self->mapped);
	dismiss_active(self);
	op_counters_release(self->xen);
	self->taken = self->counting = false;

	op_vec_each(guest, &self->passive)
		self->retired.items[self->retired.count++] = *guest;
	self->passive.count = 0;
}

static struct op_error *list_active(struct xenoprof *self, struct op_named_domain guest)
{
	struct op_ring_area area;

	OP_TRY_ALLOC(op_vec_reserve(&self->listed_active, self->listed_active.count + 1));
	OP_TRY(op_request(self->store, guest, OP_VERB_PREPARE));
	/*
	 * Xen crashes if a listed guest gives back rings that it never took, so the guest's answer
	 * is checked. Xen refuses to list a guest as passive exactly when it has taken its rings.
	 */
	if (op_xenoprof_set_passive(self->xen, guest.id, &area) != EBUSY)
		return op_error_new(OP_ERR_DENIED,
				    "the active domain %u (%s) has answered without taking its "
				    "rings; give it to --passive-domains",
				    guest.id, guest.name);
	OP_TRY(op_counters_error(op_xenoprof_set_active(self->xen, guest.id),
				 "list an active domain"));
	self->listed_active.items[self->listed_active.count++] = guest;
	return op_request(self->store, guest, OP_VERB_JOIN);
}

static struct op_error *list_all_active(struct xenoprof *self)
{
	for (size_t i = 0; i < self->nr_invited; i++) {
		struct op_named_domain guest = self->tracker->active.items[i].named;

		if (self->absent >> i & 1)
			continue;
		self->absent |= 1u << i;
		if (!op_is_invited(self->store, guest.id)) {
			op_notify(self->notifier, OP_WARNING, "the active domain %u (%s) has ended",
				  guest.id, guest.name);
			continue;
		}
		OP_TRY(list_active(self, guest));
		self->absent &= ~(1u << i);
	}
	return NULL;
}

static struct op_error *list_passive(struct xenoprof *self, const struct op_guest *guest)
{
	struct op_ring_area area;

	if (self->program.callgraph && !op_xenoprof_can_backtrace(guest->domain.type))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "domain %u (%s) is left out: " OP_BACKTRACE_HAZARD
				    "; record without --callgraph",
				    guest->domain.id, guest->domain.name);
	/* Room is made now, so that release() cannot fail when it moves the guest to @retired. */
	OP_TRY_ALLOC(
		op_vec_reserve(&self->retired, self->retired.count + self->passive.count + 1) &&
		op_vec_reserve(&self->passive, self->passive.count + 1));

	int errnum = op_xenoprof_set_passive(self->xen, guest->domain.id, &area);

	if (errnum == EBUSY)
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"domain %u (%s) holds its own xenoprof rings until it reboots, or is "
			"active in a run that dom0 stops first",
			guest->domain.id, guest->domain.name);
	if (errnum == EINVAL) /* it has just been destroyed */
		return NULL;
	OP_TRY(op_counters_error(errnum, "list a passive domain"));
	self->passive.items[self->passive.count++] = guest;
	op_guest_hold(guest);
	return op_mapped_rings_add(&self->mapped, &area,
				   (struct op_ring){
					   .domain = guest->domain.id,
					   .is_hvm = guest->domain.type != OP_DOMAIN_PV,
					   .stale = op_xenoprof_logs_stale_addresses(&self->cpu) &&
						    op_xenoprof_can_be_stale(guest->domain.type),
				   });
}

/* With @strict, a passive guest that cannot be listed is an error; else it is left out. */
static struct op_error *list_domains(struct xenoprof *self, bool strict)
{
	struct op_ring_area area;

	drop_unsafe_callgraphs(self);
	OP_TRY(op_counters_error(op_xenoprof_get_buffer(self->xen, &area), "get the counters"));
	OP_TRY(op_mapped_rings_add(&self->mapped, &area,
				   (struct op_ring){ .domain = OP_LOCAL_DOMAIN,
						     .kernel_callers = self->kernel_callers }));
	OP_TRY(op_counters_error(op_xenoprof_step(self->xen, OP_XENOPROF_RESET_ACTIVE_LIST),
				 "clear its list"));
	OP_TRY(op_counters_error(op_xenoprof_set_active(self->xen, 0), "list dom0"));

	OP_TRY(list_all_active(self));

	self->generation = self->tracker->generation;
	self->left_out = NULL;
	op_vec_each(guest, &self->tracker->guests) {
		if ((*guest)->ended)
			continue;
		if (self->passive.count == OP_XENOPROF_MAX_DOMAINS) {
			self->left_out = CROWD_NOTE;
			break;
		}

		struct op_error *err = list_passive(self, *guest);

		if (err && strict)
			return err;
		if (err)
			self->left_out = REFUSED_NOTE;
		op_warn(self->notifier, err);
	}
	return NULL;
}

/* A guest can be listed while it boots, before its kernel is known. */
static void update_rings(struct xenoprof *self)
{
	op_vec_each(guest, &self->passive) {
		struct op_kernel_traits traits = op_linux_guest_traits(self->linux_guests, *guest);

		op_vec_each(ring, &self->mapped.rings) {
			if (ring->domain != (*guest)->domain.id)
				continue;
			ring->kernel_callers = traits.keeps_frame_pointers;
			ring->under_shim = traits.under_shim;
		}
	}
}

static struct op_error *take(struct xenoprof *self)
{
	OP_TRY(op_counters_take(self->xen, &self->cpu));
	self->taken = true;
	return NULL;
}

static struct op_error *try_counting(struct xenoprof *self)
{
	OP_TRY(take(self));
	OP_TRY(list_domains(self, false));
	update_rings(self);
	OP_TRY(op_counters_arm(self->xen, &self->program));
	op_mapped_rings_read(&self->mapped);
	OP_TRY(op_counters_error(op_xenoprof_step(self->xen, OP_XENOPROF_START), "start"));
	self->counting = true;
	self->source.interval_ns = op_mapped_rings_interval(&self->mapped, self->mhz);
	return NULL;
}

static struct op_error *begin_counting(struct xenoprof *self)
{
	struct op_error *err = try_counting(self);

	self->listed_ns = op_clock_ns(CLOCK_MONOTONIC);
	if (err)
		release(self);
	return err;
}

static struct op_error *xenoprof_start(struct op_source *source)
{
	struct xenoprof *self = (struct xenoprof *)source;

	self->absent = 0;
	OP_TRY(begin_counting(self));
	self->started = true;
	return NULL;
}

static struct op_error *xenoprof_stop(struct op_source *source)
{
	struct xenoprof *self = (struct xenoprof *)source;

	release(self);
	self->started = false;
	return NULL;
}

static bool needs_restart(const struct xenoprof *self)
{
	if (!self->started || op_clock_ns(CLOCK_MONOTONIC) - self->listed_ns < RESTART_INTERVAL_NS)
		return false;
	return !self->counting || self->generation != self->tracker->generation;
}

static void xenoprof_mark(struct op_source *source)
{
	struct xenoprof *self = (struct xenoprof *)source;

	update_rings(self);
	/*
	 * A restart begins here and not in the drain. The last samples of the old lists are then
	 * read before perf is marked, so the switches that explain them are in the same round.
	 */
	if (self->counting && needs_restart(self)) {
		self->gap_ns = op_clock_ns(CLOCK_MONOTONIC);
		release(self);
	}
	op_mapped_rings_read(&self->mapped);
}

/* Tries again without each active guest that fails, so that none keeps the others from counting. */
static void restart(struct xenoprof *self)
{
	uint32_t absent;

	do {
		absent = self->absent;
		op_warn(self->notifier, begin_counting(self));
	} while (!self->counting && self->absent != absent);
}

static void forget_retired(struct xenoprof *self)
{
	op_vec_each(guest, &self->retired)
		op_guest_release(*guest);
	self->retired.count = 0;
}

static struct op_error *xenoprof_drain(struct op_source *source, const struct op_sink *sink,
				       bool flush)
{
	struct xenoprof *self = (struct xenoprof *)source;

	OP_TRY(op_mapped_rings_hand_over(&self->mapped, sink));
	forget_retired(self);
	if (flush && self->left_out)
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, self->left_out, 0));
	if (flush && self->dropped_callgraphs)
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, NO_CALLGRAPHS_NOTE, 0));
	if (!self->counting && needs_restart(self))
		restart(self);
	if (!self->gap_ns)
		return NULL;

	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC), gap_ns = now_ns - self->gap_ns;

	self->gap_ns = self->started && !self->counting ? now_ns : 0;
	return op_sink_note(sink, OP_NOTE_GAP, GAP_NOTE, gap_ns);
}

static void xenoprof_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct xenoprof *self = (const struct xenoprof *)source;

	op_buffer_printf(out, "xenoprof: CPU type %s, %u counters\n", self->cpu.type,
			 self->cpu.nr_counters);
	op_vec_each(active, &self->tracker->active) {
		const struct op_named_domain *guest = &active->named;

		op_buffer_printf(out, "Active domain %u (", guest->id);
		op_escape(out, guest->name);
		op_buffer_printf(out, "): %s\n",
				 op_xenstore_holds(self->store, guest->id, OP_KEY_PRESENT, "1")
					 ? "present"
					 : "awaited; run `opcontrol --start` there");
	}
}

static void xenoprof_close(struct op_source *source)
{
	struct xenoprof *self = (struct xenoprof *)source;

	release(self);
	forget_retired(self);
	for (size_t i = 0; i < self->nr_invited; i++)
		op_uninvite(self->store, self->tracker->active.items[i].named.id);
	if (self->nr_invited)
		op_mark_clear(OP_MARK_INVITATIONS);
	op_mapped_rings_free(&self->mapped);
	op_vec_free(&self->passive);
	op_vec_free(&self->retired);
	op_vec_free(&self->listed_active);
	op_xenoprof_disconnect(self->xen);
	op_xenstore_close(self->store);
	op_closep(&self->lock);
	free(self);
}

static const struct op_source_ops xenoprof_ops = {
	.kind = OP_SOURCE_XENOPROF,
	.start = xenoprof_start,
	.stop = xenoprof_stop,
	.mark = xenoprof_mark,
	.drain = xenoprof_drain,
	.describe = xenoprof_describe,
	.close = xenoprof_close,
};

/* Lists the domains once and releases them, so that a failure leaves time for another source. */
static struct op_error *try_out(struct xenoprof *self, const struct op_program_request *request)
{
	const struct op_guest_tracker *tracker = self->tracker;

	if (tracker->guests.count > OP_XENOPROF_MAX_DOMAINS ||
	    tracker->active.count >= OP_XENOPROF_MAX_DOMAINS)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "xenoprof takes at most %d passive and %d active guests",
				    OP_XENOPROF_MAX_DOMAINS, OP_XENOPROF_MAX_DOMAINS - 1);
	if (tracker->active.count)
		OP_TRY(op_xenstore_open(&self->store));
	OP_TRY(op_xenoprof_lock(false, &self->lock));
	OP_TRY(op_xenoprof_connect(&self->xen));
	self->mapped = (struct op_mapped_rings){ .xen = self->xen, .program = &self->program };
	op_xenoprof_recover_locked(self->xen, self->notifier);
	OP_TRY(take(self));

	struct op_error *err = op_program_make(request, &self->cpu, self->notifier, &self->program);

	if (err) {
		op_autoerror struct op_error *cause = err;

		return op_error_new(OP_ERR_USAGE, "%s", cause->message);
	}
	self->source.nr_events = self->program.nr_events;
	self->kernel_callers = request->callgraph && op_local_kernel_has_callers();
	OP_TRY(list_domains(self, true));
	release(self);

	struct op_program_request granted = *request;

	granted.callgraph = self->program.callgraph;
	if (tracker->active.count)
		OP_TRY(op_mark_set(OP_MARK_INVITATIONS));
	for (; self->nr_invited < tracker->active.count; self->nr_invited++)
		OP_TRY(op_invite(self->store, tracker->active.items[self->nr_invited].named.id,
				 &granted));
	return NULL;
}

struct op_error *op_xenoprof_open(const struct op_xenoprof_request *request,
				  const struct op_notifier *notifier, bool *ret_stale,
				  struct op_source **ret)
{
	struct xenoprof *self = malloc(sizeof(*self));
	struct op_cpu cpu;

	OP_TRY_ALLOC(self);
	op_cpu_describe(&cpu);
	*self = (struct xenoprof){
		.source = {
			.ops = &xenoprof_ops,
			.events = self->program.events,
			.blind_spots = BLIND_SPOTS,
			.fd = -1,
			.interval_ns = OP_NS_PER_S,
			.needs_round = true,
		},
		.tracker = request->tracker,
		.linux_guests = request->linux_guests,
		.notifier = notifier,
		.lock = -1,
		.mhz = cpu.mhz,
	};

	op_cleanup(op_source_closep) struct op_source *source = &self->source;

	OP_TRY(try_out(self, &request->program));
	if (op_xenoprof_stops_watchdog(&self->cpu))
		op_notify(self->notifier, OP_WARNING,
			  OP_WATCHDOG_HAZARD "; --source=xen-timer leaves it alone");
	*ret_stale = op_xenoprof_logs_stale_addresses(&self->cpu);
	*ret = op_steal(source);
	return NULL;
}
