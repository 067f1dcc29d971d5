// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/archive/excerpt.h"

#include "libop/store/binaries.h"
#include "libop/store/merge.h"
#include "libop/store/tally.h"

struct domain_choice {
	bool is_kept;
	bool is_whole; /* its samples are shared out by a guide, which takes all of them */
};

struct excerpt {
	struct op_selector *selector;
	const struct op_slice *slice;
	struct domain_choice *domains;
	bool events[UINT8_MAX + 1];
};

static bool allows_domain(const struct excerpt *excerpt, uint32_t domain)
{
	return op_spec_allows_domain(excerpt->selector->spec,
				     &excerpt->slice->domains.items[domain]);
}

static bool wants_code(const struct excerpt *excerpt, const struct op_sample *sample)
{
	return op_selector_wants_task(excerpt->selector, sample) &&
	       op_selector_wants_place(excerpt->selector, sample);
}

static bool wants(const struct excerpt *excerpt, const struct op_sample *sample)
{
	bool is_guide = excerpt->slice->events.items[sample->key.event].guide;

	if (excerpt->domains[sample->key.domain].is_whole)
		return is_guide || excerpt->selector->events[sample->key.event];
	return !is_guide && op_selector_wants_context(excerpt->selector, sample) &&
	       wants_code(excerpt, sample);
}

static void choose(struct excerpt *excerpt, const struct op_notifier *notifier)
{
	const struct op_slice *slice = excerpt->slice;
	const bool narrows = op_selector_narrows_domains(excerpt->selector);

	op_vec_each(sample, &slice->samples)
		if (slice->events.items[sample->key.event].guide &&
		    allows_domain(excerpt, sample->key.domain) && wants_code(excerpt, sample))
			excerpt->domains[sample->key.domain].is_whole = true;
	for (size_t i = 0; i < slice->domains.count; i++) {
		excerpt->domains[i].is_kept = !narrows && allows_domain(excerpt, i);
		if (narrows && excerpt->domains[i].is_whole)
			op_notify(notifier, OP_WARNING,
				  "all samples of %s are packed, since its processes are estimated "
				  "from all of them",
				  slice->domains.items[i].name);
	}
	for (size_t i = 0; i < slice->events.count; i++)
		excerpt->events[i] = !narrows && excerpt->selector->events[i];
	op_vec_each(sample, &slice->samples)
		if (wants(excerpt, sample))
			excerpt->domains[sample->key.domain].is_kept =
				excerpt->events[sample->key.event] = true;
}

static bool keeps(void *arg, const struct op_slice *from, struct op_sample_key *key)
{
	const struct excerpt *excerpt = arg;
	bool is_wanted = wants(excerpt, &(struct op_sample){ .key = *key });

	(void)from;
	if (key->serves != OP_NONE && !excerpt->domains[key->serves].is_kept)
		key->serves = OP_NONE;
	return is_wanted;
}

/*
 * Samples refer to domains and events by position. So each one that is left out becomes a double of
 * one that is kept, with no sums, and merging makes one of the two. Returns how many there are.
 */
static size_t hide_domains(const struct excerpt *excerpt, struct op_domain *domains)
{
	const struct op_slice *slice = excerpt->slice;
	size_t kept = 0;

	while (kept < slice->domains.count && !excerpt->domains[kept].is_kept)
		kept++;
	if (kept == slice->domains.count)
		return 0;
	for (size_t i = 0; i < slice->domains.count; i++) {
		domains[i] = slice->domains.items[excerpt->domains[i].is_kept ? i : kept];
		if (!excerpt->domains[i].is_kept)
			op_domain_clear_sums(&domains[i]);
	}
	op_vec_each(sample, &slice->samples) {
		uint64_t *of = domains[sample->key.domain].tally[sample->key.source].of;
		uint64_t count = wants(excerpt, sample) ? 0 : OP_MIN(sample->count, of[OP_STORED]);

		of[OP_STORED] -= count;
		of[OP_DISCARDED_FILTER] += count;
	}
	return slice->domains.count;
}

static size_t hide_events(const struct excerpt *excerpt, struct op_event *events)
{
	const struct op_slice *slice = excerpt->slice;
	size_t kept = 0;

	while (kept < slice->events.count && !excerpt->events[kept])
		kept++;
	if (kept == slice->events.count)
		return 0;
	for (size_t i = 0; i < slice->events.count; i++)
		events[i] = slice->events.items[excerpt->events[i] ? i : kept];
	return slice->events.count;
}

/* A warning about a missing copy may name any program. */
static size_t hide_notes(const struct op_slice *slice, struct op_note *notes)
{
	size_t count = 0;

	op_vec_each(note, &slice->notes)
		if (strncmp(note->text, OP_NO_COPY_NOTE, strlen(OP_NO_COPY_NOTE)) != 0)
			notes[count++] = *note;
	return count;
}

struct op_error *op_excerpt_make(struct op_selector *selector, const struct op_slice *slice,
				 const struct op_notifier *notifier, struct op_slice **ret)
{
	op_autofree struct domain_choice *choices =
		calloc(slice->domains.count + 1, sizeof(*choices));
	op_autofree struct op_domain *domains = calloc(slice->domains.count + 1, sizeof(*domains));
	op_autofree struct op_event *events = calloc(slice->events.count + 1, sizeof(*events));
	op_autofree struct op_note *notes = calloc(slice->notes.count + 1, sizeof(*notes));
	op_cleanup(op_slice_freep) struct op_slice *part = op_slice_new();
	struct excerpt excerpt = { selector, slice, .domains = choices };
	struct op_slice view = *slice;

	OP_TRY_ALLOC(choices && domains && events && notes && part);
	OP_TRY(op_selector_enter(selector, slice));
	choose(&excerpt, notifier);
	view.domains.count = hide_domains(&excerpt, view.domains.items = domains);
	view.events.count = hide_events(&excerpt, view.events.items = events);
	view.notes.count = hide_notes(slice, view.notes.items = notes);
	/* Else a report would show what is left out as unsampled time. */
	view.setup.unfiltered &= !op_selector_narrows_domains(selector);
	OP_TRY(op_slice_merge_timed(part, &view, keeps, &excerpt));
	*ret = op_steal(part);
	return NULL;
}
