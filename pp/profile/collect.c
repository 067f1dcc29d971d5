// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/collect.h"

#include "libop/store/merge.h"
#include "libop/store/surplus.h"
#include "libop/store/tally.h"
#include "pp/profile/events.h"
#include "pp/profile/own_notes.h"
#include "pp/profile/select.h"
#include "pp/profile/stale.h"
#include "pp/profile/timing.h"
#include "pp/profile/unsampled.h"

/* Some samples of one slice, in its numbering. */
struct batch {
	struct op_sample *items;
	size_t count, capacity;
	OP_VEC(uint32_t) origins; /* by item: the sample that the slice's ticks know it as */
};

struct moments {
	struct op_moment *items;
	size_t count, capacity;
};

struct op_collector {
	struct op_selector selector;
	struct op_profile *profile;
	struct moments timeline;
	struct op_timing *timing, *waiting_timing; /* NULL unless the samples keep their times */
	/*
	 * Guides and the samples that need them wait here, since those can be selected by task or
	 * image only when they have been shared out. They keep whole stacks and tasks, so that
	 * every output rounds alike.
	 */
	struct op_slice *waiting;
	struct moments waiting_timeline;
	uint32_t kept_keys;	     /* of any slice */
	struct op_balances balances; /* their unsampled time joins those at the end */
};

static void free_batch(struct batch *batch)
{
	op_vec_free(batch);
	op_vec_free(&batch->origins);
}

/* Adds @sample without the keys that are not @kept, so that more samples merge into one. */
static bool add_to_batch(struct batch *batch, const struct op_sample *sample, uint32_t kept,
			 uint32_t origin)
{
	if (!op_vec_push(batch, *sample) || !op_vec_push(&batch->origins, origin))
		return false;

	struct op_sample_key *key = &batch->items[batch->count - 1].key;

	if (!(kept & OP_BY(PROCESS)))
		key->application = OP_NONE;
	if (!(kept & OP_BY(PID)))
		key->tgid = OP_NONE;
	if (!(kept & OP_BY(THREAD)))
		key->thread = OP_NONE;
	if (!(kept & OP_BY(TID)))
		key->tid = OP_NONE;
	if (!(kept & OP_BY(CPU)))
		key->cpu = OP_NONE;
	if (!(kept & OP_BY_LABELS))
		key->labels = OP_NONE;
	return true;
}

struct op_error *op_collector_new(const struct op_spec *spec, const struct op_loading *loading,
				  struct op_collector **ret)
{
	op_cleanup(op_collector_freep) struct op_collector *collector =
		calloc(1, sizeof(*collector));

	OP_TRY_ALLOC(collector);
	OP_TRY(op_selector_init(&collector->selector, spec, loading));
	collector->profile = calloc(1, sizeof(*collector->profile));
	OP_TRY_ALLOC(collector->profile);
	collector->profile->grouping = loading->grouping;
	collector->profile->data = op_slice_new();
	collector->waiting = op_slice_new();
	OP_TRY_ALLOC(collector->profile->data && collector->waiting);
	if (loading->with_times)
		OP_TRY_ALLOC((collector->timing = calloc(1, sizeof(struct op_timing))) &&
			     (collector->waiting_timing = calloc(1, sizeof(struct op_timing))));
	*ret = op_steal(collector);
	return NULL;
}

void op_collector_free(struct op_collector *collector)
{
	if (!collector)
		return;
	op_selector_free(&collector->selector);
	op_profile_free(collector->profile);
	op_slice_free(collector->waiting);
	op_vec_free(&collector->timeline);
	op_vec_free(&collector->waiting_timeline);
	op_balances_free(&collector->balances);
	free(collector->timing);
	free(collector->waiting_timing);
	free(collector);
}

enum op_slice_detail op_collector_detail(const struct op_collector *collector)
{
	const struct op_selector *selector = &collector->selector;
	bool asks_for_tasks = selector->loading->keys & (OP_BY(PID) | OP_BY(THREAD)) ||
			      op_spec_selects_threads(selector->spec);

	if (selector->loading->with_times)
		return OP_DETAIL_SECONDS;
	return asks_for_tasks ? OP_DETAIL_THREADS : OP_DETAIL_TOTALS;
}

/* Merges @from as if @batch were all of its samples. Changes @batch. @timing may be NULL. */
static struct op_error *merge_batch(struct op_slice *into, const struct op_slice *from,
				    struct batch batch, enum op_depth depth,
				    struct op_timing *timing)
{
	op_autofree struct op_stack *leaves = NULL;
	op_autovec op_ticks ticks = { 0 };
	struct op_slice view = *from;

	view.samples.items = batch.items;
	view.samples.count = batch.count;
	if (depth == OP_WITH_LEAVES) {
		leaves = calloc(from->frames.count + 1, sizeof(*leaves));
		OP_TRY_ALLOC(leaves);
		for (size_t i = 0; i < from->frames.count; i++)
			leaves[i] = (struct op_stack){ OP_NONE, i };
		op_vec_each(sample, &batch)
			sample->key.stack = op_sample_frame(from, sample);
		view.stacks.items = leaves;
		view.stacks.count = from->frames.count;
	}
	if (!timing)
		return op_slice_merge(into, &view, NULL, NULL);

	OP_TRY(op_timing_spread(&view, batch.origins.items, &ticks));
	view.ticks.items = ticks.items;
	view.ticks.count = ticks.count;
	OP_TRY(op_slice_merge_timed(into, &view, NULL, NULL));
	op_timing_tidy(timing, into, false);
	return NULL;
}

/* Adds @moment to the one of the same event and domain that @index has, or else to @moments. */
static struct op_error *count_moment(struct moments *moments, struct op_index *index,
				     struct op_moment moment)
{
	uint64_t hash = op_hash(moment.event, moment.domain);

	OP_TRY_ALLOC(op_vec_reserve(moments, moments->count + 1) && moments->items);
	op_index_each(id, index, hash) {
		struct op_moment *known = &moments->items[id];

		if (known->event == moment.event && known->domain == moment.domain) {
			known->count += moment.count;
			return NULL;
		}
	}
	OP_TRY_ALLOC(op_index_add(index, hash, moments->count));
	moments->items[moments->count++] = moment;
	return NULL;
}

/* Adds the sums of @batch to @moments, in the numbering of @into, which @from has been merged to.
 */
static struct op_error *add_moments(struct moments *moments, struct op_slice *into,
				    const struct op_slice *from, struct batch batch)
{
	op_cleanup(op_index_free) struct op_index index = { 0 };
	size_t first = moments->count;

	op_vec_each(sample, &batch) {
		const struct op_sample_key *key = &sample->key;

		if (!(key->flags & OP_SAMPLE_ARC) && !from->events.items[key->event].guide)
			OP_TRY(count_moment(moments, &index,
					    (struct op_moment){ from->start_ns, from->end_ns,
								key->event, key->domain,
								sample->count }));
	}
	for (size_t i = first; i < moments->count; i++) {
		struct op_moment *moment = &moments->items[i];

		moment->event = op_slice_event(into, &from->events.items[moment->event]);
		moment->domain = op_slice_domain(into, &from->domains.items[moment->domain]);
		OP_TRY_ALLOC(moment->event != OP_NONE && moment->domain != OP_NONE);
	}
	return NULL;
}

/* The keys by which the output tells the samples of the selector's slice apart. */
static uint32_t kept_keys(const struct op_selector *selector)
{
	const struct op_loading *loading = selector->loading;
	/* Every sample has its pid, but only --separate=thread asks to split reports by it. */
	bool by_task = selector->slice->setup.separate & OP_SEPARATE_THREAD &&
		       !(loading->merge & OP_MERGE_TGID);
	uint32_t kept = loading->keys | OP_BY(PROCESS);

	if (!(loading->merge & OP_MERGE_CPU))
		kept |= OP_BY(CPU);
	if (by_task)
		kept |= loading->merge & OP_MERGE_TID ? OP_BY(PID) : OP_BY(PID) | OP_BY(TID);
	/* An old tree's applications may be libraries, which must not pass for processes. */
	if (loading->keys & OP_BY(PROCESS) && !(selector->recorded_keys & OP_BY(PROCESS)))
		kept &= ~OP_BY(PROCESS);
	return kept;
}

static struct op_error *note_passed_over(struct op_profile *profile, const struct op_event *event)
{
	if (!op_words_have(&profile->passed_over, event->name))
		OP_TRY_ALLOC(op_words_add(&profile->passed_over,
					  op_strings_intern(&profile->strings, event->name)));
	return NULL;
}

static bool wants_task_and_place(struct op_selector *selector, const struct op_sample *sample)
{
	return op_selector_wants_task(selector, sample) &&
	       op_selector_wants_place(selector, sample);
}

static bool is_left_out_as_idle(struct op_collector *collector, const struct op_sample *sample)
{
	const struct op_selector *selector = &collector->selector;

	return op_thread_waits_add(&collector->profile->thread_waits, selector->slice, sample) &&
	       selector->loading->without_idle_threads;
}

static struct op_error *sort_out(struct op_collector *collector, const struct op_slice *slice,
				 struct batch *ready, struct batch *waiting)
{
	struct op_selector *selector = &collector->selector;

	OP_TRY(op_selector_enter(selector, slice));
	collector->profile->recorded_keys |= selector->recorded_keys;

	uint32_t kept = kept_keys(selector), lacking = op_selector_lacks(selector);
	bool guides_processes = op_guide_has_processes(slice);

	collector->kept_keys |= kept;
	OP_TRY_ALLOC(op_vec_reserve(ready, slice->samples.count));
	op_vec_each(sample, &slice->samples) {
		const struct op_event *event = &slice->events.items[sample->key.event];
		uint32_t origin = sample - slice->samples.items;
		uint32_t causes = selector->loading->with_causes && !op_event_is_sampled(event)
					  ? OP_BY_LABELS
					  : 0;
		bool waits = sample->key.flags & OP_SAMPLE_STALE ||
			     (guides_processes && op_sample_lacks_process(slice, &sample->key));

		if (event->guide)
			OP_TRY_ALLOC(add_to_batch(waiting, sample, OP_BY_TASK, origin));
		else if (selector->passed_over[sample->key.event])
			OP_TRY(note_passed_over(collector->profile, event));
		else if (lacking && selector->events[sample->key.event])
			collector->profile->lacking[op_first_key(lacking)] +=
				sample->key.flags & OP_SAMPLE_ARC ? 0 : sample->count;
		else if (op_sample_is_empty(sample) || !op_selector_wants_context(selector, sample))
			continue;
		else if (waits)
			OP_TRY_ALLOC(add_to_batch(waiting, sample, kept | OP_BY_TASK, origin));
		else if (wants_task_and_place(selector, sample) &&
			 !is_left_out_as_idle(collector, sample))
			OP_TRY_ALLOC(add_to_batch(ready, sample, kept | causes, origin));
	}
	return NULL;
}

static struct op_error *note_time(struct op_collector *collector, const struct op_slice *slice)
{
	struct op_profile *profile = collector->profile;
	const struct op_time_range span = { slice->start_ns, slice->end_ns };

	op_timing_meet(collector->timing, slice);
	op_timing_meet(collector->waiting_timing, slice);
	if (profile->recorded.count) {
		struct op_time_range *last = &profile->recorded.items[profile->recorded.count - 1];

		if (last->from_ns <= span.from_ns && span.from_ns <= last->to_ns) {
			last->to_ns = OP_MAX(last->to_ns, span.to_ns);
			return NULL;
		}
	}
	/* An old sample tree has no times. */
	OP_TRY_ALLOC(!span.to_ns || op_vec_push(&profile->recorded, span));
	return NULL;
}

static struct op_error *add_slice(struct op_collector *collector, const struct op_slice *slice)
{
	op_cleanup(free_batch) struct batch ready = { 0 }, waiting = { 0 };
	struct op_slice *data = collector->profile->data;

	collector->profile->had_samples |= slice->samples.count > 0;
	if (collector->timing)
		OP_TRY(note_time(collector, slice));
	OP_TRY(sort_out(collector, slice, &ready, &waiting));
	OP_TRY(merge_batch(data, slice, ready, collector->selector.loading->depth,
			   collector->timing));
	OP_TRY(add_moments(&collector->timeline, data, slice, ready));
	OP_TRY(op_traced_add(&collector->profile->traced, slice,
			     op_selector_narrows_domains(&collector->selector), data));
	if (!waiting.count)
		return NULL;
	OP_TRY(merge_batch(collector->waiting, slice, waiting, OP_WITH_STACKS,
			   collector->waiting_timing));
	return add_moments(&collector->waiting_timeline, data, slice, waiting);
}

static struct op_error *add_balanced(struct op_collector *collector, const struct op_slice *slice)
{
	const struct op_function_filter *functions = collector->selector.loading->functions;
	uint32_t event = op_timed_event(slice);
	struct op_trimmed trimmed = { 0 };

	if (functions && !op_function_filter_knows(functions, slice))
		return NULL;
	if (event == OP_NONE || !op_has_xen_accounts(slice)) {
		OP_TRY(add_slice(collector, slice));
		return op_clock_checks_add(&collector->profile->clock_checks, slice,
					   collector->selector.events);
	}
	if (!collector->selector.loading->as_sampled)
		OP_TRY(op_surplus_trim(slice, event, &trimmed));

	op_autofree struct op_sample *samples = trimmed.samples;
	struct op_slice view = *slice;

	view.samples.items = samples ?: slice->samples.items;
	collector->profile->surplus += trimmed.surplus;
	OP_TRY(add_slice(collector, &view));
	return op_balances_add(&collector->balances, &collector->selector, &view, event,
			       collector->profile->data);
}

struct op_error *op_collector_add(struct op_collector *collector, const struct op_slice *slice)
{
	op_autofree struct op_event *events = NULL;
	op_autofree struct op_sample *samples = NULL;
	struct op_slice view = *slice;

	if (collector->selector.loading->samples_waits)
		OP_TRY(op_traced_sample_waits(&view, &events, &samples));
	return add_balanced(collector, &view);
}

/* The profile has had these sums already, from the slices themselves. */
static void forget_sums(struct op_slice *slice, const struct op_slice *profile)
{
	slice->sampled_ns = 0;
	slice->notes.count = 0;
	slice->setup = profile->setup;
	op_vec_each(domain, &slice->domains)
		op_domain_clear_sums(domain);
}

/* Spreads the @kept samples of one event and domain over the moments at which they were taken. */
static struct op_error *spread_over_time(struct op_collector *collector, struct op_moment kept)
{
	uint64_t left = 0;

	op_vec_each(moment, &collector->waiting_timeline)
		if (moment->event == kept.event && moment->domain == kept.domain)
			left += moment->count;
	op_vec_each(moment, &collector->waiting_timeline) {
		struct op_moment part = *moment;

		if (moment->event != kept.event || moment->domain != kept.domain || !left)
			continue;
		part.count = (unsigned __int128)kept.count * moment->count / left;
		kept.count -= part.count;
		left -= moment->count;
		if (part.count)
			OP_TRY_ALLOC(op_vec_push(&collector->timeline, part));
	}
	return NULL;
}

static struct op_error *add_waiting(struct op_collector *collector)
{
	struct op_slice *data = collector->profile->data, *waiting = collector->waiting;
	op_cleanup(free_batch) struct batch kept = { 0 };
	op_autofree uint32_t *origins = NULL;
	op_autovec struct moments totals = { 0 };

	OP_TRY(op_balances_settle(&collector->balances, collector->profile, waiting));
	op_vec_each(moment, &collector->balances.timeline)
		OP_TRY_ALLOC(op_vec_push(&collector->waiting_timeline, *moment));
	OP_TRY(op_stale_share(waiting, &origins));
	OP_TRY(op_selector_enter(&collector->selector, waiting));
	op_vec_each(sample, &waiting->samples)
		if (wants_task_and_place(&collector->selector, sample))
			OP_TRY_ALLOC(add_to_batch(&kept, sample, collector->kept_keys,
						  origins[sample - waiting->samples.items]));
	forget_sums(waiting, data);
	OP_TRY(merge_batch(data, waiting, kept, collector->selector.loading->depth,
			   collector->timing));
	OP_TRY(add_moments(&totals, data, waiting, kept));
	op_vec_each(total, &totals)
		OP_TRY(spread_over_time(collector, *total));
	return NULL;
}

static int compare_moments(const void *a, const void *b)
{
	const struct op_moment *x = a, *y = b;

	if (x->start_ns != y->start_ns)
		return OP_COMPARE(x->start_ns, y->start_ns);
	if (x->end_ns != y->end_ns)
		return OP_COMPARE(x->end_ns, y->end_ns);
	return x->event != y->event ? OP_COMPARE(x->event, y->event)
				    : OP_COMPARE(x->domain, y->domain);
}

/* Leaves one moment for each slice, event and domain, oldest first. */
static void tidy_timeline(struct op_profile *profile)
{
	struct op_moment *moments = profile->timeline.items;
	size_t count = 0;

	op_vec_sort(&profile->timeline, compare_moments);
	op_vec_each(moment, &profile->timeline) {
		if (count && !compare_moments(&moments[count - 1], moment))
			moments[count - 1].count += moment->count;
		else
			moments[count++] = *moment;
	}
	profile->timeline.count = count;
}

/* Only what the output shows is worth a word. */
static struct op_error *note_thinning(const struct op_collector *collector)
{
	struct op_slice *data = collector->profile->data;

	if (data->setup.thinned & OP_THINNED_STACKS &&
	    collector->selector.loading->depth != OP_WITH_LEAVES)
		OP_TRY_ALLOC(op_slice_note(data, OP_NOTE_BLIND_SPOT,
					   "in merged history " OP_MERGED_CALLERS " stands for the "
					   "callers of rare stacks, so totals with callees may be "
					   "too low",
					   0));
	if (data->setup.thinned & OP_THINNED_THREADS &&
	    op_collector_detail(collector) != OP_DETAIL_TOTALS)
		OP_TRY_ALLOC(op_slice_note(data, OP_NOTE_BLIND_SPOT,
					   "in merged history only a program's busiest pids and "
					   "threads are told apart, so the others lack samples",
					   0));
	return NULL;
}

struct op_error *op_collector_finish(struct op_collector *collector, struct op_profile **ret)
{
	const struct op_loading *loading = collector->selector.loading;
	struct op_profile *profile = collector->profile;

	if (collector->timing)
		profile->step = collector->timing->step =
			OP_MAX(collector->timing->step, collector->waiting_timing->step);
	OP_TRY(add_waiting(collector));
	if (collector->timing) {
		op_timing_tidy(collector->timing, profile->data, true);
		profile->step = collector->timing->step;
	}
	if (loading->without_idle_threads)
		OP_TRY(op_idle_threads_note(profile->thread_waits, profile->data));
	if (loading->with_causes)
		OP_TRY(op_traced_add_causes(profile->data));
	OP_TRY(note_thinning(collector));
	OP_TRY(op_notes_keep_own(profile->data));
	op_slice_seal(profile->data);

	profile->timeline.items = op_steal(collector->timeline.items);
	profile->timeline.count = collector->timeline.count;
	profile->timeline.capacity = collector->timeline.capacity;
	OP_TRY(op_events_settle(profile, loading->merge & OP_MERGE_UNIT_MASK));
	tidy_timeline(profile);
	OP_TRY(op_labels_build(profile->data, loading->labels, &profile->strings,
			       &profile->labels));
	*ret = op_steal(collector->profile);
	return NULL;
}
