// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/guest_tracker.h"

#include <xxhash.h>

#include "libutil/clock.h"
#include "libutil/escape.h"

#define LOOK_INTERVAL_NS OP_NS_PER_S

/* While xenstore is being asked, so that a new guest is soon followed. */
#define LOOKUP_POLL_NS (50 * OP_NS_PER_MS)
#define LOOKUP_TIMEOUT_NS (5 * OP_NS_PER_S)

#define STALLED_NOTE                                                                             \
	"xenstore took seconds to name a new guest, which is not followed until it does; check " \
	"that xenstored runs, and takes connections"

static struct op_domain describe_domain(const struct op_guest_tracker *tracker,
					const struct op_domain_state *state,
					const struct op_domain_facts *facts, const char *name)
{
	const char *started = facts->start_time;
	struct op_domain domain = {
		.id = state->id,
		.name = name,
		.boot = started ? XXH3_64bits_withSeed(started, strlen(started),
						       tracker->platform.boot)
				: tracker->platform.boot,
		.local = !state->id,
		.type = state->type,
		.vcpus = state->vcpus,
		.serves = facts->serves,
	};

	memcpy(domain.uuid, state->uuid, sizeof(domain.uuid));
	return domain;
}

/* A stub domain comes with the guest that it serves. */
static bool is_selected(const struct op_guest_tracker *tracker, const struct op_domain_facts *facts)
{
	struct op_named_domain own = { facts->id, facts->name };
	struct op_named_domain served = { facts->serves, facts->served_name };

	return op_selection_is_passive(tracker->settings, own) ||
	       (served.name && op_selection_is_passive(tracker->settings, served));
}

static struct op_error *adopt(struct op_guest_tracker *tracker,
			      const struct op_listed_domain *entry,
			      const struct op_domain_facts *facts)
{
	size_t name_size = strlen(facts->name) + 1;
	op_autofree struct op_guest *guest = calloc(1, sizeof(*guest) + name_size);

	OP_TRY_ALLOC(guest && op_vec_push(&tracker->guests, guest));
	memcpy(guest->name, facts->name, name_size);
	guest->domain = describe_domain(tracker, &entry->state, facts, guest->name);
	guest->ref = op_hypervisor_guest(tracker->hypervisor, &entry->state);
	guest->serial = entry->serial;
	guest->search.guest = guest->ref;
	guest->search.image = op_selection_image(
		tracker->settings, (struct op_named_domain){ facts->id, facts->name });
	guest = NULL;
	tracker->generation++;
	return NULL;
}

static void free_guest(struct op_guest_tracker *tracker, struct op_guest *guest)
{
	op_kernel_search_clear(&guest->search);
	op_call_sites_free(&guest->call_sites);
	op_kernel_pool_release(&tracker->kernels, guest->kernel);
	free(guest);
}

/* NULL if the domain is gone, even if another has its id. */
static struct op_listed_domain *entry_of(const struct op_guest_tracker *tracker, uint32_t id,
					 uint64_t serial)
{
	struct op_listed_domain *entry = op_domain_table_find(&tracker->census, id);

	return entry && entry->serial == serial ? entry : NULL;
}

static bool is_newcomer(const struct op_guest_tracker *tracker,
			const struct op_listed_domain *entry)
{
	/* Until a domain first runs it is being built, and has no final name. */
	if (entry->considered || entry->state.ended || !entry->state.cpu_ns)
		return false;
	/* One that has ended keeps its id until its last samples are in. */
	op_vec_each(guest, &tracker->guests)
		if ((*guest)->domain.id == entry->state.id)
			return false;
	return true;
}

static struct op_error *ask_about_newcomers(struct op_guest_tracker *tracker)
{
	if (tracker->unanswered &&
	    op_clock_ns(CLOCK_MONOTONIC) < tracker->lookup_ns + LOOKUP_TIMEOUT_NS)
		return NULL;

	op_cleanup(op_facts_list_freep) op_facts_list *list = op_facts_list_new();

	OP_TRY_ALLOC(list);
	tracker->unanswered = false;
	op_vec_each(entry, &tracker->census.entries)
		if (is_newcomer(tracker, entry))
			OP_TRY_ALLOC(op_vec_push(
				list, (struct op_domain_facts){ .id = entry->state.id,
								.serial = entry->serial }));
	if (!list->count)
		return NULL;
	tracker->lookup = op_timed_call_begin(&op_toolstack_call, op_steal(list));
	tracker->lookup_ns = op_clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

/* Takes the answer to the lookup, if it comes within @wait_ns. */
static struct op_error *admit_newcomers(struct op_guest_tracker *tracker, uint64_t wait_ns)
{
	op_cleanup(op_facts_list_freep) op_facts_list *list =
		tracker->lookup ? op_timed_call_finish(tracker->lookup, wait_ns) : NULL;

	if (!list)
		return NULL;
	tracker->lookup = NULL;
	op_vec_each(facts, list) {
		struct op_listed_domain *entry = entry_of(tracker, facts->id, facts->serial);

		/* One without an answer is asked about again. */
		tracker->unanswered = !facts->name;
		if (!entry || !facts->name)
			continue;
		entry->considered = true;
		if (!is_selected(tracker, facts))
			continue;
		OP_TRY(adopt(tracker, entry, facts));
		op_notify(tracker->notifier, OP_NOTICE, "following the new domain %u (%s)",
			  facts->id, facts->name);
	}
	return NULL;
}

static void take_cpu_time(struct op_domain *domain, struct op_listed_domain *entry)
{
	if (!entry)
		return;
	domain->cpu_ns += entry->ran_ns;
	entry->ran_ns = 0;
}

static void follow_guest(struct op_guest_tracker *tracker, struct op_guest *guest)
{
	struct op_listed_domain *entry = entry_of(tracker, guest->domain.id, guest->serial);

	take_cpu_time(&guest->domain, entry);
	if (entry && !entry->state.ended)
		return;
	/* A guest that was only suspended can run again. */
	if (entry)
		entry->considered = false;
	guest->ended = true;
	tracker->generation++;
	op_notify(tracker->notifier, OP_NOTICE, "domain %u (%s) has ended", guest->domain.id,
		  guest->name);
}

/* CPU time counts only while sampling is on. */
static struct op_error *take_census(struct op_guest_tracker *tracker)
{
	op_autovec op_domain_states states = { 0 };

	OP_TRY(op_hypervisor_domains(tracker->hypervisor, &states));
	OP_TRY_ALLOC(op_domain_table_update(&tracker->census, &states, op_clock_ns(CLOCK_MONOTONIC),
					    tracker->started));
	return NULL;
}

static struct op_error *look(struct op_guest_tracker *tracker)
{
	OP_TRY(take_census(tracker));
	OP_TRY(admit_newcomers(tracker, 0));
	take_cpu_time(&tracker->dom0, op_domain_table_find(&tracker->census, 0));
	op_vec_each(guest, &tracker->guests)
		if (!(*guest)->ended)
			follow_guest(tracker, *guest);
	if (tracker->settings->passive_domains.count && !tracker->lookup)
		OP_TRY(ask_about_newcomers(tracker));
	return NULL;
}

static struct op_error *exchange_searches(struct op_guest_tracker *tracker,
					  const struct op_sink *sink)
{
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	op_vec_each(item, &tracker->guests) {
		struct op_guest *guest = *item;

		if (guest->searching || guest->ended || now_ns < guest->next_search_ns)
			continue;
		if (!tracker->finder)
			OP_TRY(op_symbol_worker_open(&tracker->finder));
		guest->searching = true;
		op_symbol_worker_submit(tracker->finder, &guest->search);
	}

	/* The last drain of a run waits, so that its samples get their names. */
	for (struct op_kernel_search *search;
	     tracker->finder &&
	     (search = op_symbol_worker_collect(tracker->finder, !tracker->started));) {
		struct op_guest *guest =
			(struct op_guest *)((char *)search - offsetof(struct op_guest, search));

		OP_TRY(op_guest_take_answer(guest, &tracker->kernels, tracker->notifier, sink));
	}
	return NULL;
}

static struct op_error *tracker_drain(struct op_source *source, const struct op_sink *sink,
				      bool flush)
{
	struct op_guest_tracker *tracker = (struct op_guest_tracker *)source;
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	/* Rounds can be far more frequent than there is anything new to see. */
	if (!flush && now_ns < tracker->next_look_ns)
		return NULL;
	OP_TRY(look(tracker));
	source->interval_ns = tracker->lookup ? LOOKUP_POLL_NS : LOOK_INTERVAL_NS;
	tracker->next_look_ns = now_ns + source->interval_ns / 2;
	if (tracker->unanswered ||
	    (tracker->lookup && now_ns > tracker->lookup_ns + LOOKUP_TIMEOUT_NS))
		OP_TRY(op_sink_note(sink, OP_NOTE_WARNING, STALLED_NOTE, 0));
	OP_TRY(exchange_searches(tracker, sink));

	OP_TRY(op_sink_put(
		sink, &(struct op_record){ .type = OP_RECORD_DOMAIN, .domain = &tracker->dom0 }));
	tracker->dom0.cpu_ns = 0;
	for (size_t i = tracker->guests.count; i-- > 0;) {
		struct op_guest *guest = tracker->guests.items[i];

		OP_TRY(op_guest_announce(guest, sink));
		if (!guest->ended || guest->users || guest->searching)
			continue;
		OP_TRY(op_sink_put(sink, &(struct op_record){ .type = OP_RECORD_DOMAIN_GONE,
							      .kernel.domain = guest->domain.id }));
		op_vec_swap_remove(&tracker->guests, i);
		free_guest(tracker, guest);
	}
	return NULL;
}

/* The guests that are there should be sampled from the start. */
static struct op_error *tracker_prepare(struct op_source *source)
{
	struct op_guest_tracker *tracker = (struct op_guest_tracker *)source;

	OP_TRY(look(tracker));
	return admit_newcomers(tracker, LOOKUP_TIMEOUT_NS);
}

static struct op_error *set_started(struct op_source *source, bool started)
{
	struct op_guest_tracker *tracker = (struct op_guest_tracker *)source;
	struct op_error *err = look(tracker);

	tracker->started = started && !err;
	tracker->next_look_ns = 0;
	return err;
}

static struct op_error *tracker_start(struct op_source *source)
{
	return set_started(source, true);
}

static struct op_error *tracker_stop(struct op_source *source)
{
	return set_started(source, false);
}

static void tracker_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct op_guest_tracker *tracker = (const struct op_guest_tracker *)source;

	op_vec_each(item, &tracker->guests) {
		const struct op_guest *guest = *item;
		const struct op_kernel *kernel = guest->kernel;

		if (guest->ended)
			continue;
		op_buffer_printf(out, "Passive domain %u (", guest->domain.id);
		op_escape(out, guest->name);
		op_buffer_printf(out, "): %s, symbols: ", op_domain_type_name(guest->domain.type));
		if (!kernel || !kernel->symbols)
			op_buffer_puts(out, kernel ? "none" : "being searched for");
		else
			op_escape(out, kernel->path ? kernel->path : "from its memory");
		op_buffer_puts(out, "\n");
	}
}

static void tracker_close(struct op_source *source)
{
	struct op_guest_tracker *tracker = (struct op_guest_tracker *)source;

	op_symbol_worker_close(tracker->finder);
	op_vec_each(guest, &tracker->guests)
		free_guest(tracker, *guest);
	op_vec_free(&tracker->guests);
	op_vec_free(&tracker->kernels);
	op_vec_free(&tracker->active);
	op_timed_call_abandon(tracker->lookup);
	op_domain_table_free(&tracker->census);
	op_arena_free(&tracker->arena);
	op_xenstore_close(tracker->store);
	op_hypervisor_close(tracker->hypervisor);
	free(tracker);
}

static const struct op_source_ops tracker_ops = {
	.kind = OP_SOURCE_PERF,
	.prepare = tracker_prepare,
	.start = tracker_start,
	.stop = tracker_stop,
	.drain = tracker_drain,
	.describe = tracker_describe,
	.close = tracker_close,
};

static struct op_error *enlist(struct op_guest_tracker *tracker,
			       const struct op_domain_facts *facts, struct op_named_domain domain)
{
	struct op_listed_domain *entry = op_domain_table_find(&tracker->census, domain.id);
	const struct op_domain_state *state = &entry->state;

	entry->considered = state->cpu_ns || !domain.id;
	if (!domain.id) {
		tracker->dom0 = describe_domain(tracker, state, facts, domain.name);
		return NULL;
	}
	if (is_selected(tracker, facts))
		return state->cpu_ns ? adopt(tracker, entry, facts) : NULL;
	if (!op_selection_is_active(tracker->settings, domain)) {
		tracker->nr_left_out++;
		return NULL;
	}
	if (state->type != OP_DOMAIN_PV)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "--active-domains: domain %u (%s) is %s, and only PV guests "
				    "can join xenoprof; give it to --passive-domains",
				    domain.id, domain.name, op_domain_type_name(state->type));
	OP_TRY_ALLOC(op_vec_push(&tracker->active, domain));
	return NULL;
}

static struct op_error *enlist_all(struct op_guest_tracker *tracker)
{
	op_cleanup(op_facts_list_freep) op_facts_list *list = op_facts_list_new();
	op_autovec OP_VEC(struct op_named_domain) domains = { 0 };

	OP_TRY_ALLOC(list);
	OP_TRY(take_census(tracker));
	op_vec_each(entry, &tracker->census.entries)
		if (!entry->state.ended)
			OP_TRY_ALLOC(op_vec_push(
				list, (struct op_domain_facts){ .id = entry->state.id }));
	op_toolstack_read(tracker->store, list);
	op_vec_each(facts, list) {
		const char *name =
			facts->name ? op_arena_strdup(&tracker->arena, facts->name) : NULL;

		OP_TRY_ALLOC(name &&
			     op_vec_push(&domains, (struct op_named_domain){ facts->id, name }));
	}
	OP_TRY(op_selection_check(tracker->settings, domains.items, domains.count));
	for (size_t i = 0; i < domains.count; i++)
		OP_TRY(enlist(tracker, &list->items[i], domains.items[i]));
	return NULL;
}

/* Here and now, so that the user hears at once of a bad file or a guest without names. */
static struct op_error *find_symbols(struct op_guest_tracker *tracker, struct op_guest *guest)
{
	op_kernel_search_run(&guest->search);
	if (guest->search.image_unreadable)
		return op_error_advise(
			op_error_wrap(op_steal(guest->search.image_error), "--passive-images"),
			"without that option, a Linux guest's symbols come from its memory");
	OP_TRY(op_guest_take_answer(guest, &tracker->kernels, tracker->notifier, NULL));
	if (!guest->kernel->symbols)
		op_notify(tracker->notifier, OP_WARNING, "%s", guest->kernel->why_unnamed);
	return NULL;
}

struct op_error *op_guest_tracker_open(const struct op_settings *settings,
				       struct op_platform platform,
				       const struct op_notifier *notifier,
				       struct op_guest_tracker **ret)
{
	struct op_guest_tracker *tracker = malloc(sizeof(*tracker));

	OP_TRY_ALLOC(tracker);
	*tracker = (struct op_guest_tracker){
		.source = { .ops = &tracker_ops,
			    .fd = -1,
			    .interval_ns = LOOK_INTERVAL_NS,
			    .only_describes = true },
		.settings = settings,
		.notifier = notifier,
		.platform = platform,
	};

	op_cleanup(op_source_closep) struct op_source *owner = &tracker->source;

	OP_TRY(op_hypervisor_open(&tracker->hypervisor));
	OP_TRY(op_xenstore_open(&tracker->store));
	OP_TRY(enlist_all(tracker));
	op_vec_each(guest, &tracker->guests)
		OP_TRY(find_symbols(tracker, *guest));
	*ret = (struct op_guest_tracker *)op_steal(owner);
	return NULL;
}
