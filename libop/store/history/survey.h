// SPDX-License-Identifier: GPL-3.0-or-later
/* What a profile's segments hold, as far as their headers tell. */
#pragma once

#include "libop/store/seconds.h"
#include "libop/store/segment.h"

struct op_surveyed {
	struct op_segment_id id;
	uint64_t inode, size, written_ns;
	struct op_outline outline;
	struct op_time_range span; /* of its slices; if it has none, the time of its writing */
	bool is_mergeable;	   /* it is finished, and not known to be damaged or foreign */
};

/* A zeroed survey is empty. */
struct op_survey {
	op_segment_ids ids;
	OP_VEC(struct op_surveyed) segments; /* in the same order */
	uint64_t finished;		     /* the number of the last segment before the newest */
};

/* Looks at the profile in @dir. It reads only the segments that are new since the last time. */
op_must_check struct op_error *op_survey_update(struct op_survey *survey, int dir);
void op_survey_free(struct op_survey *survey);

/* Whether the recorded segment @source has late names for times in @span. */
static inline bool op_surveyed_amends(const struct op_surveyed *source, struct op_time_range span)
{
	const struct op_chunk *names = &source->outline.late_names;

	return names->end_ns && names->start_ns < span.to_ns && span.from_ns <= names->end_ns;
}
