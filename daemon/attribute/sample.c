// SPDX-License-Identifier: GPL-3.0-or-later
/* Decides whose a sample is and whether it is kept, and counts it. */
#include <fnmatch.h>

#include "daemon/attribute/scan.h"
#include "daemon/attribute/state.h"
#include "libop/store/tally.h"
#include "libutil/clock.h"

#define RESCAN_INTERVAL_NS OP_NS_PER_S
#define MAX_EXEC_SAMPLES 1024

static bool count_outcome(struct op_attributor *attributor, struct op_known_domain *domain,
			  enum op_source_kind source, enum op_outcome outcome, uint64_t count)
{
	uint32_t position = op_domain_position(domain, &attributor->output);

	if (position == OP_NONE)
		return false;

	struct op_tally *tally = &attributor->output.slice->domains.items[position].tally[source];

	tally->of[outcome] += count;
	if (outcome != OP_TAKEN && outcome < OP_THROTTLED)
		tally->of[OP_TAKEN] += count;
	return true;
}

bool op_attribute_tally(struct op_attributor *attributor, const struct op_raw_tally *tally)
{
	struct op_known_domain *domain = op_domains_find(&attributor->domains, tally->domain);

	return count_outcome(attributor, domain ? domain : &attributor->domains.local,
			     tally->source, tally->outcome, tally->count);
}

/* Code can appear without a record, by mremap() for one. */
static bool needs_scan(const struct op_process *process, const struct op_placing *sample)
{
	return sample->mode == OP_MODE_USER && !process->ended_ns &&
	       sample->time_ns >= process->scanned_ns + RESCAN_INTERVAL_NS &&
	       !op_space_find(process->space, sample->raw->chains[0].addresses[0]);
}

static bool find_named_runner(struct op_attributor *attributor, const struct op_placing *sample)
{
	const struct op_raw_sample *raw = sample->raw;
	struct op_process *process = NULL;

	if (raw->pid) {
		process = op_scan_find(&attributor->tasks, raw->pid, sample->time_ns);
		if (process && needs_scan(process, sample))
			process = op_scan_process(&attributor->tasks, raw->pid, sample->time_ns);
		if (!process)
			return false;
		if (sample->mode == OP_MODE_USER)
			process->is_loading = false;
	}
	return op_vec_push(&attributor->runners, (struct op_runner){ process, raw->tid });
}

/* A user address rules out the tasks that have no code there. */
static void narrow_runners(op_runners *runners, uint64_t address)
{
	size_t kept = 0;

	op_vec_each(runner, runners)
		if (runner->process && op_space_find(runner->process->space, address))
			runners->items[kept++] = *runner;
	runners->count = kept;
}

static bool find_runners(struct op_attributor *attributor, struct op_placing *sample)
{
	const struct op_raw_sample *raw = sample->raw;
	op_runners *runners = &attributor->runners;

	runners->count = 0;
	if (raw->pid != OP_NONE) {
		if (!find_named_runner(attributor, sample))
			return false;
	} else if (raw->source != OP_SOURCE_PERF) { /* perf's is a task whose pid was released */
		sample->earliest_ns = raw->since_ns;
		if (!op_switches_runners(&attributor->switches, raw->cpu, raw->since_ns,
					 sample->time_ns, runners))
			return false;
		if (sample->mode == OP_MODE_USER)
			narrow_runners(runners, raw->chains[0].addresses[0]);
	}
	sample->runners = runners->items;
	sample->nr_runners = runners->count;
	return true;
}

static bool is_idle(struct op_attributor *attributor, const struct op_placing *sample)
{
	for (size_t i = 0; sample->mode == OP_MODE_KERNEL && i < sample->nr_runners; i++)
		if (!sample->runners[i].process)
			return op_idle_is_waiting(&attributor->idle,
						  attributor->kernels.linux_kernel,
						  &sample->raw->chains[0], sample->nr_runners == 1);
	return false;
}

/* Sets @ret to a runner if all of them run the same program, and else to NULL. */
static bool find_application(struct op_attributor *attributor, const struct op_placing *sample,
			     const struct op_runner **ret)
{
	*ret = NULL;
	for (size_t i = 0; i < sample->nr_runners; i++) {
		const struct op_runner *runner = &sample->runners[i];
		struct op_region *program = runner->process ? runner->process->program : NULL;

		if (!program)
			return true;
		if (!program->binary && !op_user_examine(&attributor->user, program, runner))
			return false;
		if (i && !op_user_same_image(&attributor->user, sample->runners->process->program,
					     program))
			return true;
	}
	*ret = sample->nr_runners ? sample->runners : NULL;
	return true;
}

static bool is_listed(const op_words *filter, const char *name)
{
	op_vec_each(wanted, filter) {
		const char *part = **wanted == '/' ? name : op_path_base(name);

		if (!strcmp(*wanted, part) || !fnmatch(*wanted, part, 0))
			return true;
	}
	return false;
}

static const char *region_name(const struct op_region *region)
{
	return region->binary ? region->binary->path : region->path;
}

/* --image keeps the samples in a listed image, and all those of a listed application. */
static bool apply_filter(struct op_attributor *attributor, const struct op_placing *sample,
			 const struct op_runner *application, bool *ret)
{
	const op_words *filter = &attributor->settings->image_filter;
	uint64_t address = sample->raw->chains[0].addresses[0];
	struct op_user_place place;

	if (!filter->count ||
	    (application && is_listed(filter, region_name(application->process->program)))) {
		*ret = true;
	} else if (sample->mode != OP_MODE_USER || !sample->domain->domain.local) {
		*ret = is_listed(filter, op_kernels_name(&attributor->kernels, sample->domain,
							 sample->mode, address, sample->time_ns));
	} else {
		if (!op_attribute_user_address(attributor, sample, address, &place))
			return false;
		*ret = place.region && is_listed(filter, region_name(place.region));
	}
	return true;
}

static uint32_t find_event(struct op_attributor *attributor, const struct op_event *event)
{
	op_vec_each(known, &attributor->events)
		if (known->event == event)
			return known->position;

	struct op_known_event known = { event, op_slice_event(attributor->output.slice, event) };

	return known.position != OP_NONE && op_vec_push(&attributor->events, known) ? known.position
										    : OP_NONE;
}

/* Credits the sample to the guest with this @id, if that guest is followed. */
static bool credit_guest(struct op_attributor *attributor, uint32_t id, struct op_sample_key *key)
{
	struct op_known_domain *guest = op_map_get(&attributor->domains.guests, id);

	if (guest)
		key->serves = op_domain_position(guest, &attributor->output);
	return !guest || key->serves != OP_NONE;
}

static void count_look(struct op_domain *domain, uint64_t samples)
{
	op_looks_add(&domain->looks, &(struct op_looks){ 1, samples, samples * samples, samples });
}

/* Fills in what is known only if the sample can be of one process alone. */
static bool describe_task(struct op_attributor *attributor, const struct op_placing *sample,
			  struct op_sample_key *key)
{
	const struct op_output *output = &attributor->output;
	struct op_process *process = sample->runners->process;

	if (attributor->settings->separate & OP_SEPARATE_THREAD) {
		key->tgid = process ? process->pid : 0;
		key->tid = sample->runners->tid;
	}
	if (!op_cgroups_find(&attributor->cgroups, &attributor->tasks, output,
			     sample->raw->cgroup_id, process, &key->cgroup))
		return false;
	if (!process && sample->mode != OP_MODE_USER) {
		key->comm = op_slice_string(output->slice, "swapper");
		return key->comm != OP_NONE;
	}
	if (!process || !*process->comm)
		return true;
	key->comm = op_memoize(&process->comm_id, output,
			       op_slice_string(output->slice, process->comm));
	if (key->comm == OP_NONE)
		return false;
	return !attributor->domains.guests.entries.count ||
	       credit_guest(attributor,
			    op_serves(&attributor->model_users, process, sample->time_ns), key);
}

static bool store(struct op_attributor *attributor, const struct op_placing *sample,
		  const struct op_runner *application)
{
	const struct op_raw_sample *raw = sample->raw;
	uint32_t event = find_event(attributor, raw->event);
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = op_domain_position(sample->domain, &attributor->output);
	if (event == OP_NONE || key.domain == OP_NONE)
		return false;
	if (sample->domain->domain.local)
		attributor->user.domain = key.domain;
	key.event = event;
	key.source = raw->source;
	key.mode = sample->mode;
	key.flags = raw->flags;
	if (raw->source == OP_SOURCE_XEN_TIMER)
		count_look(&attributor->output.slice->domains.items[key.domain], raw->count);
	if (sample->domain->domain.serves &&
	    !credit_guest(attributor, sample->domain->domain.serves, &key))
		return false;
	if (attributor->settings->separate & OP_SEPARATE_CPU)
		key.cpu = raw->cpu;
	if (application) {
		key.application = op_user_image(&attributor->user, application->process->program,
						application);
		if (key.application == OP_NONE)
			return false;
	}
	return (sample->nr_runners != 1 || describe_task(attributor, sample, &key)) &&
	       op_attribute_stack(attributor, sample, &key);
}

/* An exec is reported before its program is. Tells whether @sample now waits for that. */
static bool hold_for_program(struct op_attributor *attributor, const struct op_placing *sample)
{
	const struct op_process *process = sample->nr_runners ? sample->runners->process : NULL;

	if (!process || !process->awaits_program || !process->is_loading ||
	    sample->raw->pid != process->pid || sample->raw->chains[0].mode == OP_MODE_USER ||
	    attributor->execs.samples.count == MAX_EXEC_SAMPLES)
		return false;

	struct op_raw_sample held = *sample->raw;

	/* The user registers are those of the program before. */
	while (held.chains[held.nr_chains - 1].mode == OP_MODE_USER)
		held.nr_chains--;
	return op_backlog_add(&attributor->execs, &held);
}

static bool place(struct op_attributor *attributor, struct op_known_domain *domain,
		  const struct op_raw_sample *raw, uint64_t time_ns, bool may_wait)
{
	struct op_placing sample = { .raw = raw,
				     .time_ns = time_ns,
				     .earliest_ns = time_ns,
				     .domain = domain,
				     .mode = raw->chains[0].mode };
	const struct op_runner *application;
	bool is_wanted;

	if (domain->domain.local) {
		if (op_kernels_is_xen_address(&attributor->kernels, raw->chains[0].addresses[0]))
			sample.mode = OP_MODE_XEN;
		if (!find_runners(attributor, &sample))
			return false;
		if (may_wait && hold_for_program(attributor, &sample))
			return true;
	}
	if (is_idle(attributor, &sample))
		return count_outcome(attributor, domain, raw->source, OP_DISCARDED_IDLE,
				     raw->count);
	if (!find_application(attributor, &sample, &application) ||
	    !apply_filter(attributor, &sample, application, &is_wanted) ||
	    (is_wanted && !store(attributor, &sample, application)))
		return false;
	return count_outcome(attributor, domain, raw->source,
			     is_wanted ? OP_STORED : OP_DISCARDED_FILTER, raw->count);
}

static bool awaits_symbols(const struct op_known_domain *domain, const struct op_raw_sample *sample)
{
	return !domain->domain.local && !op_kernel_has_names(domain->kernel) &&
	       sample->chains[sample->nr_chains - 1].mode == OP_MODE_KERNEL &&
	       !(sample->flags & OP_SAMPLE_STALE);
}

bool op_attribute_sample(struct op_attributor *attributor, const struct op_raw_sample *sample,
			 uint64_t time_ns)
{
	struct op_known_domain *domain = op_domains_find(&attributor->domains, sample->domain);

	if (!domain)
		return count_outcome(attributor, &attributor->domains.local, sample->source,
				     OP_DISCARDED_FOREIGN, sample->count);
	if (!sample->nr_chains || !sample->chains[0].depth)
		return count_outcome(attributor, domain, sample->source, OP_LOST_MALFORMED,
				     sample->count);
	if (awaits_symbols(domain, sample) && op_backlog_add(&domain->backlog, sample))
		return true;
	return place(attributor, domain, sample, time_ns, true);
}

bool op_attribute_backlog(struct op_attributor *attributor, struct op_known_domain *guest)
{
	bool ok = true;

	op_vec_each(sample, &guest->backlog.samples)
		ok = ok && place(attributor, guest, sample, attributor->latest_ns, false);
	op_backlog_free(&guest->backlog);
	return ok;
}

bool op_attribute_execs(struct op_attributor *attributor, uint32_t pid)
{
	struct op_backlog *execs = &attributor->execs;
	size_t kept = 0;
	bool ok = true;

	op_vec_each(sample, &execs->samples)
		if (pid != OP_NONE && sample->pid != pid)
			execs->samples.items[kept++] = *sample;
		else
			ok = ok && place(attributor, &attributor->domains.local, sample,
					 attributor->latest_ns, false);
	execs->samples.count = kept;
	if (!kept)
		op_backlog_free(execs);
	return ok;
}
