// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/xen/roster.h"

#include <xxhash.h>

#include "libutil/clock.h"
#include "libutil/escape.h"

#define LOOK_INTERVAL_NS OP_NS_PER_S

static bool same_domain(const struct op_domain_state *state, uint32_t id, const uint8_t *uuid,
			uint64_t cpu_ns)
{
	/* An id is used again in the end, and a reboot keeps the UUID; CPU time never goes back. */
	return state && state->id == id && !memcmp(state->uuid, uuid, sizeof(state->uuid)) &&
	       state->cpu_ns >= cpu_ns;
}

/* To be freed. NULL when out of memory. */
static char *name_of(const struct op_roster *roster, uint32_t id)
{
	char *name = op_xenstore_read(roster->store, id, "name");

	return name || asprintf(&name, "domain%u", id) >= 0 ? name : NULL;
}

static struct op_domain describe_domain(const struct op_roster *roster,
					const struct op_domain_state *state, const char *name)
{
	op_autofree char *started = op_xenstore_start_time(roster->store, state->id);
	struct op_domain domain = {
		.id = state->id,
		.name = name,
		.boot = started ? XXH3_64bits_withSeed(started, strlen(started),
						       roster->platform.boot)
				: roster->platform.boot,
		.local = !state->id,
		.type = state->type,
		.vcpus = state->vcpus,
	};

	memcpy(domain.uuid, state->uuid, sizeof(domain.uuid));
	return domain;
}

static struct op_error *adopt(struct op_roster *roster, const struct op_domain_state *state,
			      const char *name)
{
	size_t name_size = strlen(name) + 1;
	op_autofree struct op_guest *guest = calloc(1, sizeof(*guest) + name_size);

	OP_TRY_ALLOC(guest && op_vec_push(&roster->guests, guest));
	memcpy(guest->name, name, name_size);
	guest->domain = describe_domain(roster, state, guest->name);
	guest->ref = op_hypervisor_guest(roster->hypervisor, state);
	guest->cpu_ns = state->cpu_ns;
	guest->search.guest = guest->ref;
	guest->search.image =
		op_selection_image(roster->settings, (struct op_named_domain){ state->id, name });
	guest = NULL;
	roster->generation++;
	return NULL;
}

static void free_guest(struct op_roster *roster, struct op_guest *guest)
{
	op_kernel_search_clear(&guest->search);
	op_call_sites_free(&guest->call_sites);
	op_kernel_pool_release(&roster->kernels, guest->kernel);
	free(guest);
}

static bool is_known(const struct op_roster *roster, const struct op_domain_state *state)
{
	/* One that has ended keeps its id until its last samples are in. */
	op_vec_each(guest, &roster->guests)
		if ((*guest)->domain.id == state->id)
			return true;
	op_vec_each(ignored, &roster->ignored)
		if (ignored->id == state->id)
			return true;
	return false;
}

static struct op_error *look_for_newcomers(struct op_roster *roster)
{
	for (size_t i = roster->ignored.count; i-- > 0;) {
		const struct op_domain_state *old = &roster->ignored.items[i];

		if (!same_domain(op_domain_states_find(&roster->states, old->id), old->id,
				 old->uuid, old->cpu_ns))
			op_vec_swap_remove(&roster->ignored, i);
	}
	op_vec_each(state, &roster->states) {
		/* Until a domain first runs it is being built, and has no final name. */
		if (!state->id || state->ended || !state->cpu_ns || is_known(roster, state))
			continue;

		op_autofree char *name = name_of(roster, state->id);

		OP_TRY_ALLOC(name);
		if (!op_selection_is_passive(roster->settings,
					     (struct op_named_domain){ state->id, name })) {
			OP_TRY_ALLOC(op_vec_push(&roster->ignored, *state));
			continue;
		}
		OP_TRY(adopt(roster, state, name));
		op_notify(roster->notifier, OP_NOTICE, "following the new domain %u (%s)",
			  state->id, name);
	}
	return NULL;
}

/* CPU time counts only while sampling is on. */
static void account(const struct op_roster *roster, struct op_domain *domain, uint64_t *seen_ns,
		    uint64_t cpu_ns)
{
	if (roster->started)
		domain->cpu_ns += cpu_ns - *seen_ns;
	*seen_ns = cpu_ns;
}

static struct op_error *look(struct op_roster *roster)
{
	OP_TRY(op_hypervisor_domains(roster->hypervisor, &roster->states));

	const struct op_domain_state *dom0 = op_domain_states_find(&roster->states, 0);

	if (dom0)
		account(roster, &roster->dom0, &roster->dom0_cpu_ns, dom0->cpu_ns);
	op_vec_each(item, &roster->guests) {
		struct op_guest *guest = *item;
		const struct op_domain_state *state =
			op_domain_states_find(&roster->states, guest->domain.id);
		bool exists =
			same_domain(state, guest->domain.id, guest->domain.uuid, guest->cpu_ns);

		if (guest->ended)
			continue;
		if (exists)
			account(roster, &guest->domain, &guest->cpu_ns, state->cpu_ns);
		if (exists && !state->ended)
			continue;
		guest->ended = true;
		roster->generation++;
		op_notify(roster->notifier, OP_NOTICE, "domain %u (%s) has ended", guest->domain.id,
			  guest->name);
	}
	return roster->settings->passive_domains.count ? look_for_newcomers(roster) : NULL;
}

static struct op_error *exchange_searches(struct op_roster *roster, const struct op_sink *sink)
{
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	op_vec_each(item, &roster->guests) {
		struct op_guest *guest = *item;

		if (guest->searching || guest->ended || now_ns < guest->next_search_ns)
			continue;
		if (!roster->finder)
			OP_TRY(op_finder_open(&roster->finder));
		guest->searching = true;
		op_finder_submit(roster->finder, &guest->search);
	}

	/* The last drain of a run waits, so that its samples get their names. */
	for (struct op_kernel_search *search;
	     roster->finder && (search = op_finder_collect(roster->finder, !roster->started));) {
		struct op_guest *guest =
			(struct op_guest *)((char *)search - offsetof(struct op_guest, search));

		OP_TRY(op_guest_take_answer(guest, &roster->kernels, roster->notifier, sink));
	}
	return NULL;
}

static struct op_error *roster_drain(struct op_source *source, const struct op_sink *sink,
				     bool flush)
{
	struct op_roster *roster = (struct op_roster *)source;
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);

	/* Rounds can be far more frequent than there is anything new to see. */
	if (!flush && now_ns < roster->next_look_ns)
		return NULL;
	roster->next_look_ns = now_ns + LOOK_INTERVAL_NS / 2;
	OP_TRY(look(roster));
	OP_TRY(exchange_searches(roster, sink));

	OP_TRY(op_sink_put(
		sink, &(struct op_record){ .type = OP_RECORD_DOMAIN, .domain = &roster->dom0 }));
	roster->dom0.cpu_ns = 0;
	for (size_t i = roster->guests.count; i-- > 0;) {
		struct op_guest *guest = roster->guests.items[i];

		OP_TRY(op_guest_announce(guest, sink));
		if (!guest->ended || guest->users || guest->searching)
			continue;
		OP_TRY(op_sink_put(sink, &(struct op_record){ .type = OP_RECORD_DOMAIN_GONE,
							      .kernel.domain = guest->domain.id }));
		op_vec_swap_remove(&roster->guests, i);
		free_guest(roster, guest);
	}
	return NULL;
}

static struct op_error *set_started(struct op_source *source, bool started)
{
	struct op_roster *roster = (struct op_roster *)source;
	struct op_error *err = look(roster);

	roster->started = started && !err;
	roster->next_look_ns = 0;
	return err;
}

static struct op_error *roster_start(struct op_source *source)
{
	return set_started(source, true);
}

static struct op_error *roster_stop(struct op_source *source)
{
	return set_started(source, false);
}

static void roster_describe(const struct op_source *source, struct op_buffer *out)
{
	const struct op_roster *roster = (const struct op_roster *)source;

	op_vec_each(item, &roster->guests) {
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

static void roster_close(struct op_source *source)
{
	struct op_roster *roster = (struct op_roster *)source;

	op_finder_close(roster->finder);
	op_vec_each(guest, &roster->guests)
		free_guest(roster, *guest);
	op_vec_free(&roster->guests);
	op_vec_free(&roster->kernels);
	op_vec_free(&roster->active);
	op_vec_free(&roster->states);
	op_vec_free(&roster->ignored);
	op_arena_free(&roster->arena);
	op_xenstore_close(roster->store);
	op_hypervisor_close(roster->hypervisor);
	free(roster);
}

static const struct op_source_ops roster_ops = {
	.kind = OP_SOURCE_PERF,
	.start = roster_start,
	.stop = roster_stop,
	.drain = roster_drain,
	.describe = roster_describe,
	.close = roster_close,
};

static struct op_error *enlist(struct op_roster *roster, const struct op_domain_state *state,
			       struct op_named_domain domain)
{
	if (!domain.id) {
		roster->dom0 = describe_domain(roster, state, domain.name);
		return NULL;
	}
	if (op_selection_is_passive(roster->settings, domain))
		return state->cpu_ns ? adopt(roster, state, domain.name) : NULL;
	if (!op_selection_is_active(roster->settings, domain)) {
		roster->nr_left_out++;
		return NULL;
	}
	if (state->type != OP_DOMAIN_PV)
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "--active-domains: domain %u (%s) is %s, and only PV guests "
				    "can join xenoprof; give it to --passive-domains",
				    domain.id, domain.name, op_domain_type_name(state->type));
	OP_TRY_ALLOC(op_vec_push(&roster->active, domain));
	return NULL;
}

static struct op_error *enlist_all(struct op_roster *roster)
{
	op_autovec OP_VEC(struct op_named_domain) domains = { 0 };

	OP_TRY(op_hypervisor_domains(roster->hypervisor, &roster->states));
	op_vec_each(state, &roster->states) {
		op_autofree char *name = name_of(roster, state->id);
		struct op_named_domain domain = { state->id,
						  name ? op_arena_strdup(&roster->arena, name)
						       : NULL };

		OP_TRY_ALLOC(domain.name && (state->ended || op_vec_push(&domains, domain)));
	}
	OP_TRY(op_selection_check(roster->settings, domains.items, domains.count));
	op_vec_each(domain, &domains)
		OP_TRY(enlist(roster, op_domain_states_find(&roster->states, domain->id), *domain));
	return NULL;
}

/* Here and now, so that the user hears at once of a bad file or a guest without names. */
static struct op_error *find_symbols(struct op_roster *roster, struct op_guest *guest)
{
	op_kernel_search_run(&guest->search);
	if (guest->search.image_unreadable)
		return op_error_advise(
			op_error_wrap(op_steal(guest->search.image_error), "--passive-images"),
			"without that option, a Linux guest's symbols come from its memory");
	OP_TRY(op_guest_take_answer(guest, &roster->kernels, roster->notifier, NULL));
	if (!guest->kernel->symbols)
		op_notify(roster->notifier, OP_WARNING, "%s", guest->kernel->why_unnamed);
	return NULL;
}

struct op_error *op_roster_open(const struct op_settings *settings, struct op_platform platform,
				const struct op_notifier *notifier, struct op_roster **ret)
{
	struct op_roster *roster = malloc(sizeof(*roster));

	OP_TRY_ALLOC(roster);
	*roster = (struct op_roster){
		.source = { .ops = &roster_ops,
			    .fd = -1,
			    .interval_ns = LOOK_INTERVAL_NS,
			    .only_describes = true },
		.settings = settings,
		.notifier = notifier,
		.platform = platform,
	};

	op_cleanup(op_source_closep) struct op_source *owner = &roster->source;

	OP_TRY(op_hypervisor_open(&roster->hypervisor));
	OP_TRY(op_xenstore_open(&roster->store));
	OP_TRY(enlist_all(roster));
	op_vec_each(guest, &roster->guests)
		OP_TRY(find_symbols(roster, *guest));
	*ret = (struct op_roster *)op_steal(owner);
	return NULL;
}
