// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/history/survey.h"

#include "libutil/file.h"

void op_survey_free(struct op_survey *survey)
{
	op_vec_free(&survey->ids);
	op_vec_free(&survey->segments);
}

/* Both lists are in order, so @from moves on through the old one. */
static const struct op_surveyed *find_known(const struct op_survey *old, size_t *from,
					    const struct op_surveyed *file)
{
	while (*from < old->segments.count && old->segments.items[*from].id.first < file->id.first)
		++*from;
	for (size_t i = *from; i < old->segments.count; i++) {
		const struct op_surveyed *known = &old->segments.items[i];

		if (known->id.first != file->id.first)
			break;
		if (known->id.period_s == file->id.period_s && known->id.last == file->id.last &&
		    known->id.last <= old->finished && known->inode == file->inode &&
		    known->size == file->size && known->written_ns == file->written_ns)
			return known;
	}
	return NULL;
}

static void read_headers(int dir, struct op_surveyed *file)
{
	op_cleanup(op_segment_close) struct op_segment segment = OP_SEGMENT_INIT;
	const struct op_outline *outline = &file->outline;

	file->span = (struct op_time_range){ file->written_ns, file->written_ns };
	if (op_failed(op_segment_open(dir, file->id, &segment)))
		return;
	file->outline = op_segment_outline(&segment);
	if (outline->slices.end_ns)
		file->span =
			(struct op_time_range){ outline->slices.start_ns, outline->slices.end_ns };
	/* A recorded segment is not closed if its recorder was killed, which is no damage. */
	file->is_mergeable = !segment.live && !outline->is_damaged && !outline->is_foreign &&
			     (outline->is_closed || !file->id.period_s);
}

struct op_error *op_survey_update(struct op_survey *survey, int dir)
{
	op_cleanup(op_survey_free) struct op_survey fresh = { 0 };
	size_t from = 0;

	OP_TRY(op_segments_list(dir, &fresh.ids));
	op_vec_each(id, &fresh.ids)
		fresh.finished = OP_MAX(fresh.finished, id->last - (id->last && !id->period_s));
	op_vec_each(id, &fresh.ids) {
		struct stat status = { 0 };

		/* One that has just been dropped is left with no size, and cannot be merged. */
		fstatat(dir, op_segment_name(*id).text, &status, AT_SYMLINK_NOFOLLOW);

		struct op_surveyed file = { *id, status.st_ino, status.st_size,
					    .written_ns = op_timespec_ns(status.st_mtim) };
		const struct op_surveyed *known = find_known(survey, &from, &file);

		if (!known && id->last <= fresh.finished)
			read_headers(dir, &file);
		OP_TRY_ALLOC(op_vec_push(&fresh.segments, known ? *known : file));
	}

	const struct op_survey old = *survey;

	*survey = fresh;
	fresh = old;
	return NULL;
}
