// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/push/history.h"

#include <errno.h>

#include "libop/store/session.h"
#include "libutil/file.h"

/* More than a slice lasts. */
#define SETTLING_NS (15 * OP_NS_PER_S)

static struct op_error *add_folder(struct op_history *history, const char *name, uint64_t from_ns)
{
	struct op_history_folder folder = {
		.path = op_arena_printf(&history->arena, "%s/samples/%s", history->session_dir,
					name),
		.span = { UINT64_MAX, 0 },
	};

	OP_TRY_ALLOC(folder.path);
	if (lstat(folder.path, &folder.status))
		return errno == ENOENT ? NULL
				       : op_error_from_errno(errno, "cannot read %s", folder.path);
	/* Saving is a rename, which sets this time. It spares reading old profiles every minute. */
	if (strcmp(name, OP_CURRENT_PROFILE) != 0 &&
	    op_timespec_ns(folder.status.st_ctim) + OP_MINUTE_NS < from_ns)
		return NULL;
	op_profile_span(folder.path, &folder.span);
	if (!folder.span.to_ns)
		return NULL;
	/* A recorder writes one profile at a time, so this would be a copy, or another host's. */
	op_vec_each(known, &history->folders)
		if (known->span.from_ns < folder.span.to_ns &&
		    folder.span.from_ns < known->span.to_ns)
			return NULL;
	OP_TRY_ALLOC(op_vec_push(&history->folders, folder));
	history->folders.items[history->folders.count - 1].pin = op_profile_pin(folder.path);
	history->end_ns = OP_MAX(history->end_ns, folder.span.to_ns);
	return NULL;
}

/* What was read by the name of a profile that has since been replaced cannot be trusted. */
static struct op_error *check_unmoved(const struct op_history *history)
{
	op_vec_each(folder, &history->folders)
		if (op_file_is_gone(AT_FDCWD, folder->path, &folder->status))
			return op_error_new(OP_ERR_BUSY,
					    "%s has just been saved or reset; try again",
					    folder->path);
	return NULL;
}

struct op_error *op_history_survey(struct op_history *history, uint64_t from_ns)
{
	const char *samples = op_arena_printf(&history->arena, "%s/samples", history->session_dir);

	OP_TRY_ALLOC(samples);
	OP_TRY(add_folder(history, OP_CURRENT_PROFILE, from_ns));

	op_cleanup(closedirp) DIR *listing = opendir(samples);

	if (!listing && errno != ENOENT)
		return op_error_from_errno(errno, "cannot read %s", samples);
	for (const char *name; listing && (name = op_folder_next(listing));)
		if (*name != '.' && strcmp(name, OP_CURRENT_PROFILE) != 0)
			OP_TRY(add_folder(history, name, from_ns));
	return check_unmoved(history);
}

void op_history_free(struct op_history *history)
{
	op_vec_each(folder, &history->folders)
		op_closep(&folder->pin);
	op_vec_free(&history->folders);
	op_arena_free(&history->arena);
}

/*
 * Whatever is stored later begins at the end of the latest slice or after it, so all before that is
 * complete. The clock is a second bound, in case it was once ahead and has left a slice there.
 */
uint64_t op_history_ready(const struct op_history *history, uint64_t now_ns)
{
	/* The recorder is paused or has ended, and will not finish its last minute. */
	if (history->end_ns + OP_MINUTE_NS < now_ns)
		return history->end_ns;
	return op_minute_of(OP_MIN(history->end_ns, now_ns - SETTLING_NS));
}

bool op_history_reaches(const struct op_history *history, uint64_t ns)
{
	op_vec_each(folder, &history->folders)
		if (folder->span.from_ns <= ns && ns <= folder->span.to_ns + OP_MINUTE_NS)
			return true;
	return false;
}

uint64_t op_history_resumes(const struct op_history *history, uint64_t ns, uint64_t otherwise)
{
	op_vec_each(folder, &history->folders)
		if (folder->span.from_ns > ns)
			otherwise = OP_MIN(otherwise, folder->span.from_ns);
	return otherwise;
}

/* Only an error ends a query early. */
static struct op_error *stop_at_samples(void *arg, const struct op_slice *slice)
{
	bool *found = arg;

	op_vec_each(sample, &slice->samples)
		*found |= !op_sample_is_empty(sample);
	return *found ? op_error_new(OP_ERR_EXISTS, "there are samples") : NULL;
}

static struct op_error *has_samples(const struct op_history *history, struct op_time_range range,
				    bool *ret)
{
	const struct op_query query = { .ranges = { &range, 1 },
					.detail = OP_DETAIL_TOTALS,
					.by_beginning = true };
	bool found = false;

	for (size_t i = 0; !found && i < history->folders.count; i++) {
		op_autoerror struct op_error *err =
			op_profile_query(history->folders.items[i].path, &query,
					 &history->progress->notifier, stop_at_samples, &found);

		if (err && !found)
			return op_steal(err);
	}
	*ret = found;
	return check_unmoved(history);
}

/* It bisects, so that a month with no samples takes a few queries and not one for each minute. */
struct op_error *op_history_next_minute(const struct op_history *history,
					struct op_time_range range, struct op_time_range *ret)
{
	bool found = false;

	if (range.from_ns < range.to_ns)
		OP_TRY(has_samples(history, range, &found));
	if (!found) {
		*ret = (struct op_time_range){ 0 };
		return NULL;
	}
	for (uint64_t cut = op_minute_of(range.from_ns) + OP_MINUTE_NS; cut < range.to_ns;) {
		OP_TRY(has_samples(history, (struct op_time_range){ range.from_ns, cut }, &found));
		if (found)
			range.to_ns = cut;
		else
			range.from_ns = cut;
		cut = OP_MAX(op_minute_of(range.from_ns + (range.to_ns - range.from_ns) / 2),
			     op_minute_of(range.from_ns) + OP_MINUTE_NS);
	}
	*ret = range;
	return NULL;
}

struct op_error *op_history_load(const struct op_history *history, struct op_time_range range,
				 struct op_profile **ret)
{
	const struct op_loading loading = { .session_dir = history->session_dir,
					    .depth = OP_WITH_STACKS,
					    .labels = OP_LABELS_NAME,
					    .merge = OP_MERGE_CPU | OP_MERGE_TGID,
					    .with_causes = true,
					    .reads_finest = true,
					    .by_beginning = true };
	const struct op_naming naming = { .names_only = true };
	op_cleanup(op_profile_freep) struct op_profile *profile = NULL;
	op_autovec struct op_words paths = { 0 };
	struct op_spec spec = { .times = { &range, 1, 1 } };

	op_vec_each(folder, &history->folders)
		OP_TRY_ALLOC(op_words_add(&paths, folder->path));
	spec.values[OP_TAG_SESSION] = paths;
	OP_TRY(op_profile_load(&spec, &loading, history->progress, &profile));
	OP_TRY(op_profile_name(profile, &naming, &history->progress->notifier));
	OP_TRY(check_unmoved(history));
	*ret = op_steal(profile);
	return NULL;
}
