// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/load.h"

#include <errno.h>

#include "libutil/suggest.h"
#include "pp/profile/collect.h"
#include "pp/profile/folders.h"
#include "pp/profile/times.h"

/* So stacks are whole for up to 4 hours, and a page's timeline has its seconds for up to 16. */
#define PERIODS_FOR_STACKS 25
#define PERIODS_FOR_TIMES 100

struct reading {
	struct op_collector *collector;
	struct op_progress *progress;
	struct op_query query;
	size_t nr_slices;
	/* What was recorded, to tell a mistyped name from one that merely has no samples. */
	struct op_strings events, domains;
};

static struct op_error *visit_slice(void *arg, const struct op_slice *slice)
{
	struct reading *reading = arg;

	op_progress_set(reading->progress, "reading slice %zu", ++reading->nr_slices);
	op_vec_each(event, &slice->events)
		if (!event->guide)
			OP_TRY_ALLOC(op_strings_intern(&reading->events, event->name));
	op_vec_each(domain, &slice->domains)
		OP_TRY_ALLOC(op_strings_intern(&reading->domains, domain->name));
	return op_collector_add(reading->collector, slice);
}

static struct op_error *read_folder(struct reading *reading, const char *folder)
{
	op_notify(&reading->progress->notifier, OP_DEBUG, "reading %s", folder);

	op_autoerror struct op_error *err = op_profile_query(
		folder, &reading->query, &reading->progress->notifier, visit_slice, reading);

	/* It was there when the folders were listed. */
	if (err && err->errnum == ENOENT)
		return op_error_new(OP_ERR_NOT_FOUND,
				    "No sample found: %s has just been saved or reset; try again",
				    folder);
	return op_steal(err);
}

/* Merged slices are faster to read, and have exact totals. For anything else, finer is better. */
static uint32_t least_periods(const struct op_loading *loading, enum op_slice_detail detail,
			      const struct op_spec *spec)
{
	if (loading->reads_finest || detail == OP_DETAIL_THREADS || op_spec_selects_threads(spec))
		return 0;
	if (detail == OP_DETAIL_SECONDS)
		return PERIODS_FOR_TIMES;
	return loading->depth == OP_WITH_LEAVES ? 1 : PERIODS_FOR_STACKS;
}

static struct op_error *make_query(const struct op_spec *spec, const struct op_loading *loading,
				   enum op_slice_detail detail, struct op_query *ret)
{
	static const struct op_time_range all_time = { 0, UINT64_MAX };
	struct op_query query = { { &all_time, 1 },
				  detail,
				  .least_periods = least_periods(loading, detail, spec),
				  .by_beginning = loading->by_beginning };

	if (spec->times.count) {
		query.ranges = (struct op_time_ranges){ spec->times.items, spec->times.count };
		OP_TRY_ALLOC(query.read = calloc(spec->times.count, sizeof(*query.read)));
	}
	*ret = query;
	return NULL;
}

static int compare_events(const char *name, const char *word)
{
	return !op_event_is_called(name, word);
}

static void suggest_values(const struct op_words *values, const char *tag,
			   const struct op_strings *recorded,
			   int (*compare)(const char *, const char *),
			   const struct op_notifier *notifier)
{
	op_vec_each(value, values) {
		struct op_suggestion suggestion = { .typed = *value };

		op_vec_each(name, &recorded->list)
			op_suggestion_offer(&suggestion, *name);
		if (suggestion.best && compare(suggestion.best, *value) != 0)
			op_notify(notifier, OP_WARNING,
				  "the profile has no %s \"%s\"; did you mean %s:%s?", tag, *value,
				  tag, suggestion.best);
	}
}

static struct op_error *list_events_if_none_is_named(const struct op_words *values,
						     const struct op_strings *recorded,
						     const struct op_notifier *notifier)
{
	op_autobuffer struct op_buffer list = { 0 };

	op_vec_each(name, &recorded->list) {
		op_vec_each(value, values)
			if (op_event_is_called(*name, *value) || !strcasecmp(*value, "all"))
				return NULL;
		op_buffer_printf(&list, "%s%s", list.size ? ", " : "", *name);
	}
	if (values->count && list.size)
		op_notify(notifier, OP_WARNING, "event: names none of the profile's events: %s",
			  op_buffer_text(&list));
	return op_buffer_check(&list);
}

/* Gives @profile its own copies of where it came from. */
static struct op_error *note_origin(struct op_profile *profile, const struct op_spec *spec,
				    const struct op_words *folders)
{
	op_vec_each(folder, folders)
		OP_TRY_ALLOC(op_words_add(&profile->folders,
					  op_strings_intern(&profile->strings, *folder)));
	op_vec_each(archive, &spec->values[OP_TAG_ARCHIVE]) {
		profile->archive = op_strings_intern(&profile->strings, *archive);
		OP_TRY_ALLOC(profile->archive);
	}
	return NULL;
}

static void free_reading(struct reading *reading)
{
	op_collector_free(reading->collector);
	free(reading->query.read);
	op_strings_free(&reading->events);
	op_strings_free(&reading->domains);
	op_progress_clear(reading->progress);
}

struct op_error *op_profile_load(const struct op_spec *spec, const struct op_loading *loading,
				 struct op_progress *progress, struct op_profile **ret)
{
	op_cleanup(free_reading) struct reading reading = { .progress = progress };
	op_cleanup(op_profile_freep) struct op_profile *profile = NULL;
	op_cleanup(op_arena_free) struct op_arena arena = { 0 };
	op_autovec struct op_words folders = { 0 };
	const struct op_notifier *notifier = &progress->notifier;

	OP_TRY(op_folders_find(spec, loading->session_dir, notifier, &arena, &folders));
	OP_TRY(op_collector_new(spec, loading, &reading.collector));
	OP_TRY(make_query(spec, loading, op_collector_detail(reading.collector), &reading.query));
	op_vec_each(folder, &folders)
		OP_TRY(read_folder(&reading, *folder));
	OP_TRY(op_times_say_read(&reading.query, notifier));
	OP_TRY(op_collector_finish(reading.collector, &profile));
	OP_TRY(note_origin(profile, spec, &folders));
	suggest_values(&spec->values[OP_TAG_EVENT], "event", &reading.events, compare_events,
		       notifier);
	OP_TRY(list_events_if_none_is_named(&spec->values[OP_TAG_EVENT], &reading.events,
					    notifier));
	suggest_values(&spec->values[OP_TAG_DOMAIN], "domain", &reading.domains, strcmp, notifier);
	*ret = op_steal(profile);
	return NULL;
}
