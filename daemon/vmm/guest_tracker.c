// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/guest_tracker.h"

#include <xxhash.h>

#include "daemon/vmm/domain_table.h"
#include "daemon/vmm/facts_lookup.h"
#include "libutil/clock.h"

#define LIST_INTERVAL_NS OP_NS_PER_S

/* While the tool stack is being asked, so that a new guest is soon followed. */
#define LOOKUP_POLL_NS (50 * OP_NS_PER_MS)
#define LOOKUP_TIMEOUT_NS (5 * OP_NS_PER_S)

struct tracked_guest {
	struct op_guest shared;
	uint64_t listed_serial; /* of its entry in the domain table */
	uint64_t ran_ns;	/* CPU time that the sink has yet to be told of */
	unsigned holds;
	char name[];
};

struct tracker {
	struct op_guest_tracker shared;
	const struct op_settings *settings;
	const struct op_notifier *notifier;
	uint64_t host_boot;

	struct op_domain host;
	struct op_domain_table table;
	struct op_pending_call *lookup; /* of the facts of new domains, or NULL */
	uint64_t lookup_ns;		/* when it began */
	bool unanswered;		/* the last one could not reach the tool stack */
	struct op_arena names;		/* of the domains that were there at the opening */
};

/* Others get a guest as const, and only this file may change it. */
static struct tracked_guest *tracked(const struct op_guest *guest)
{
	return (struct tracked_guest *)guest;
}

void op_guest_hold(const struct op_guest *guest)
{
	tracked(guest)->holds++;
}

void op_guest_release(const struct op_guest *guest)
{
	tracked(guest)->holds--;
}

const char *op_guest_tracker_name(const struct op_guest_tracker *shared, uint32_t id)
{
	const struct op_listed_domain *entry =
		op_domain_table_find(&((const struct tracker *)shared)->table, id);

	return entry && *entry->name ? entry->name : NULL;
}

static struct op_domain describe_domain(const struct tracker *tracker,
					const struct op_domain_state *state,
					const struct op_domain_facts *facts, const char *name)
{
	const char *started = facts->start_time;
	struct op_domain domain = {
		.id = state->id,
		.name = name,
		.boot = started ? XXH3_64bits_withSeed(started, strlen(started), tracker->host_boot)
				: tracker->host_boot,
		.local = state->id == OP_HOST_DOMAIN,
		.type = state->type,
		.vcpus = state->vcpus,
		.serves = facts->serves,
	};

	memcpy(domain.uuid, state->uuid, sizeof(domain.uuid));
	return domain;
}

/* A domain that runs a guest's device model comes with that guest. */
static bool is_selected(const struct tracker *tracker, const struct op_domain_facts *facts)
{
	struct op_named_domain own = { facts->id, facts->name };
	struct op_named_domain served = { facts->serves, facts->served_name };

	return op_selection_is_passive(tracker->settings, own) ||
	       (served.name && op_selection_is_passive(tracker->settings, served));
}

static struct op_error *add_guest(struct tracker *tracker, const struct op_listed_domain *entry,
				  const struct op_domain_facts *facts)
{
	size_t name_size = strlen(facts->name) + 1;
	op_autofree struct tracked_guest *guest = calloc(1, sizeof(*guest) + name_size);

	OP_TRY_ALLOC(guest && op_vec_push(&tracker->shared.guests, &guest->shared));
	memcpy(guest->name, facts->name, name_size);
	guest->shared = (struct op_guest){
		.domain = describe_domain(tracker, &entry->state, facts, guest->name),
		.ref = op_guest_ref_of(tracker->shared.vmm, &entry->state),
		.serial = ++tracker->shared.generation,
		.pages = entry->state.pages,
	};
	guest->listed_serial = entry->serial;
	guest = NULL;
	return NULL;
}

/* NULL if the domain is gone, even if another has its id. */
static struct op_listed_domain *entry_of(const struct tracker *tracker, uint32_t id,
					 uint64_t serial)
{
	struct op_listed_domain *entry = op_domain_table_find(&tracker->table, id);

	return entry && entry->serial == serial ? entry : NULL;
}

static bool is_newcomer(const struct tracker *tracker, const struct op_listed_domain *entry)
{
	/* Until a domain first runs it is being built, and has no final name. */
	if (entry->considered || entry->state.ended || !entry->state.cpu_ns)
		return false;
	/* One that has ended keeps its id until its last samples are in. */
	op_vec_each(guest, &tracker->shared.guests)
		if ((*guest)->domain.id == entry->state.id)
			return false;
	return true;
}

static struct op_error *ask_about_newcomers(struct tracker *tracker)
{
	op_cleanup(op_facts_list_free) op_facts_list list = { 0 };

	if (tracker->unanswered &&
	    op_clock_ns(CLOCK_MONOTONIC) < tracker->lookup_ns + LOOKUP_TIMEOUT_NS)
		return NULL;
	tracker->unanswered = false;
	op_vec_each(entry, &tracker->table.entries)
		if (is_newcomer(tracker, entry))
			OP_TRY_ALLOC(op_vec_push(
				&list, (struct op_domain_facts){ .id = entry->state.id,
								 .serial = entry->serial }));
	if (!list.count)
		return NULL;
	tracker->lookup = op_facts_lookup_begin(tracker->shared.vmm->ops, &list);
	tracker->lookup_ns = op_clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

/* Takes the answer to the lookup, if it comes within @wait_ns. */
static struct op_error *admit_newcomers(struct tracker *tracker, uint64_t wait_ns)
{
	op_cleanup(op_facts_list_free) op_facts_list list = { 0 };

	if (!tracker->lookup || !op_facts_lookup_finish(tracker->lookup, wait_ns, &list))
		return NULL;
	tracker->lookup = NULL;
	op_vec_each(facts, &list) {
		struct op_listed_domain *entry = entry_of(tracker, facts->id, facts->serial);

		/* One without an answer is asked about again. */
		tracker->unanswered = !facts->name;
		if (!entry || !facts->name)
			continue;
		entry->considered = true;
		snprintf(entry->name, sizeof(entry->name), "%s", facts->name);
		if (!is_selected(tracker, facts))
			continue;
		OP_TRY(add_guest(tracker, entry, facts));
		op_notify(tracker->notifier, OP_NOTICE, "following the new domain %u (%s)",
			  facts->id, facts->name);
	}
	return NULL;
}

static uint64_t take_cpu_time(struct op_listed_domain *entry)
{
	uint64_t ran_ns = entry ? entry->ran_ns : 0;

	if (entry)
		entry->ran_ns = 0;
	return ran_ns;
}

static void follow_guest(struct tracker *tracker, struct tracked_guest *guest)
{
	uint32_t id = guest->shared.domain.id;
	struct op_listed_domain *entry = entry_of(tracker, id, guest->listed_serial);

	guest->ran_ns += take_cpu_time(entry);
	if (entry && !entry->state.ended) {
		guest->shared.pages = entry->state.pages;
		return;
	}
	/* A guest that was only suspended can run again. */
	if (entry)
		entry->considered = false;
	guest->shared.ended = true;
	tracker->shared.generation++;
	op_notify(tracker->notifier, OP_NOTICE, "domain %u (%s) has ended", id, guest->name);
}

/* CPU time counts only while sampling is on. */
static struct op_error *list_domains(struct tracker *tracker)
{
	struct op_vmm *vmm = tracker->shared.vmm;
	op_autovec op_domain_states states = { 0 };

	OP_TRY(vmm->ops->list_domains(vmm, &states));
	OP_TRY_ALLOC(op_domain_table_update(&tracker->table, &states, op_clock_ns(CLOCK_MONOTONIC),
					    tracker->shared.started));
	return NULL;
}

static struct op_error *refresh(struct tracker *tracker)
{
	OP_TRY(list_domains(tracker));
	OP_TRY(admit_newcomers(tracker, 0));
	op_vec_each(guest, &tracker->shared.guests)
		if (!(*guest)->ended)
			follow_guest(tracker, tracked(*guest));
	if ((tracker->settings->passive_domains.count || tracker->settings->xen_trace) &&
	    !tracker->lookup)
		OP_TRY(ask_about_newcomers(tracker));
	return NULL;
}

static struct op_error *announce(const struct op_sink *sink, struct op_domain domain,
				 uint64_t ran_ns)
{
	domain.cpu_ns = ran_ns;
	return op_sink_put(sink,
			   &(struct op_record){ .type = OP_RECORD_DOMAIN, .domain = &domain });
}

static bool lookup_has_stalled(const struct tracker *tracker)
{
	return tracker->unanswered ||
	       (tracker->lookup &&
		op_clock_ns(CLOCK_MONOTONIC) > tracker->lookup_ns + LOOKUP_TIMEOUT_NS);
}

static struct op_error *tracker_update(struct op_describer *describer, const struct op_sink *sink)
{
	struct tracker *tracker = (struct tracker *)describer;

	OP_TRY(refresh(tracker));
	describer->interval_ns = tracker->lookup ? LOOKUP_POLL_NS : LIST_INTERVAL_NS;
	if (lookup_has_stalled(tracker))
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING,
				    tracker->shared.vmm->ops->slow_facts_warning, 0));
	OP_TRY(announce(sink, tracker->host,
			take_cpu_time(op_domain_table_find(&tracker->table, OP_HOST_DOMAIN))));
	for (size_t i = tracker->shared.guests.count; i-- > 0;) {
		struct tracked_guest *guest = tracked(tracker->shared.guests.items[i]);

		OP_TRY(announce(sink, guest->shared.domain, guest->ran_ns));
		guest->ran_ns = 0;
		if (!guest->shared.ended || guest->holds)
			continue;
		OP_TRY(op_sink_put(sink,
				   &(struct op_record){ .type = OP_RECORD_DOMAIN_GONE,
							.gone_domain = guest->shared.domain.id }));
		op_vec_swap_remove(&tracker->shared.guests, i);
		free(guest);
	}
	return NULL;
}

/* The guests that are there should be sampled from the start. */
static struct op_error *tracker_prepare(struct op_describer *describer)
{
	struct tracker *tracker = (struct tracker *)describer;

	OP_TRY(refresh(tracker));
	return admit_newcomers(tracker, LOOKUP_TIMEOUT_NS);
}

static struct op_error *tracker_set_started(struct op_describer *describer, bool started)
{
	struct tracker *tracker = (struct tracker *)describer;
	struct op_error *err = refresh(tracker);

	tracker->shared.started = started && !err;
	return err;
}

static void tracker_close(struct op_describer *describer)
{
	struct tracker *tracker = (struct tracker *)describer;

	op_vec_each(guest, &tracker->shared.guests)
		free(tracked(*guest));
	op_vec_free(&tracker->shared.guests);
	op_vec_free(&tracker->shared.active);
	op_timed_call_abandon(tracker->lookup);
	op_domain_table_free(&tracker->table);
	op_arena_free(&tracker->names);
	op_vmm_close(tracker->shared.vmm);
	free(tracker);
}

static const struct op_describer_ops tracker_ops = {
	.prepare = tracker_prepare,
	.set_started = tracker_set_started,
	.update = tracker_update,
	.close = tracker_close,
};

/* For a domain that is there at the opening: it is the host, passive, active, or left out. */
static struct op_error *classify(struct tracker *tracker, const struct op_domain_facts *facts,
				 struct op_named_domain domain)
{
	struct op_listed_domain *entry = op_domain_table_find(&tracker->table, domain.id);
	const struct op_domain_state *state = &entry->state;

	entry->considered = state->cpu_ns || domain.id == OP_HOST_DOMAIN;
	snprintf(entry->name, sizeof(entry->name), "%s", entry->considered ? domain.name : "");
	if (domain.id == OP_HOST_DOMAIN)
		tracker->host = describe_domain(tracker, state, facts, domain.name);
	else if (is_selected(tracker, facts))
		return state->cpu_ns ? add_guest(tracker, entry, facts) : NULL;
	else if (op_selection_is_active(tracker->settings, domain))
		OP_TRY_ALLOC(op_vec_push(&tracker->shared.active,
					 (struct op_active_guest){ domain, state->type }));
	else
		tracker->shared.nr_left_out++;
	return NULL;
}

static struct op_error *classify_all(struct tracker *tracker)
{
	op_cleanup(op_facts_list_free) op_facts_list list = { 0 };
	op_autovec OP_VEC(struct op_named_domain) domains = { 0 };

	OP_TRY(list_domains(tracker));
	op_vec_each(entry, &tracker->table.entries)
		if (!entry->state.ended)
			OP_TRY_ALLOC(op_vec_push(
				&list, (struct op_domain_facts){ .id = entry->state.id }));
	OP_TRY(tracker->shared.vmm->ops->read_facts(&list));
	op_vec_each(facts, &list) {
		const char *name =
			facts->name ? op_arena_strdup(&tracker->names, facts->name) : NULL;

		OP_TRY_ALLOC(name &&
			     op_vec_push(&domains, (struct op_named_domain){ facts->id, name }));
	}
	OP_TRY(op_selection_check(tracker->settings, domains.items, domains.count));
	for (size_t i = 0; i < domains.count; i++)
		OP_TRY(classify(tracker, &list.items[i], domains.items[i]));
	return NULL;
}

struct op_error *op_guest_tracker_open(struct op_vmm *vmm, uint64_t host_boot,
				       const struct op_settings *settings,
				       const struct op_notifier *notifier,
				       struct op_guest_tracker **ret)
{
	op_cleanup(op_vmm_closep) struct op_vmm *connection = vmm;
	struct tracker *tracker = malloc(sizeof(*tracker));

	OP_TRY_ALLOC(tracker);
	*tracker = (struct tracker){
		.shared = { .describer = { &tracker_ops, LIST_INTERVAL_NS },
			    .vmm = op_steal(connection) },
		.settings = settings,
		.notifier = notifier,
		.host_boot = host_boot,
	};

	op_cleanup(op_describer_closep) struct op_describer *owner = &tracker->shared.describer;

	OP_TRY(classify_all(tracker));
	*ret = (struct op_guest_tracker *)op_steal(owner);
	return NULL;
}
