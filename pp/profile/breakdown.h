// SPDX-License-Identifier: GPL-3.0-or-later
/* The samples of one event, added up for each combination of the values of some keys. */
#pragma once

#include "pp/profile/function_filter.h"
#include "pp/profile/keys.h"

struct op_sum {
	uint64_t count;
	uint64_t weight; /* in the event's unit */
};

struct op_breakdown_row {
	/* By column. Unescaped, and NULL for a value that is not known. */
	const char **values;
	struct op_sum sum, old_sum;
	/* With callees, the samples that have it anywhere on their stack. Else the same as above.
	 */
	struct op_sum inclusive, old_inclusive;
	/*
	 * In a diff, the new inclusive amount less the old: nanoseconds if
	 * op_event_measures_time(), and else samples, with the old ones scaled to the new rate.
	 */
	double change;
};

/* A profile must have been loaded with these keys, and named if the function is among them. */
struct op_breakdown_query {
	struct op_keys keys;
	bool long_names;   /* programs and images go by their paths */
	bool with_callees; /* for the image and the function; it needs stacks and names */
	const struct op_profile *profile;
	uint32_t event;
	const struct op_profile *baseline; /* the old side of a diff, or NULL */
	uint32_t old_event;
	op_function_test *keeps; /* NULL, or which functions' samples count; it needs names too */
	const void *keeps_arg;
};

struct op_breakdown {
	const struct op_event *event; /* borrowed from the profile */
	bool diff;
	double old_scale; /* how many new samples an old one is worth */
	/* The largest first, or in a diff the largest change. Ties go by their values. */
	OP_VEC(struct op_breakdown_row) rows;
	struct op_sum total, old_total;
	struct op_strings strings;
	struct op_arena arena;
};

/* Fills the zeroed @breakdown, which must be freed even on failure. */
op_must_check struct op_error *op_breakdown_build(struct op_breakdown *breakdown,
						  const struct op_breakdown_query *query);
void op_breakdown_free(struct op_breakdown *breakdown);

/* What ranks a row and makes its percentage: the time of waiting, and else the samples. */
static inline uint64_t op_breakdown_amount(const struct op_breakdown *breakdown, struct op_sum sum)
{
	return breakdown->event->measure == OP_MEASURE_WAITING_TIME ? sum.weight : sum.count;
}

/* Whether @row has @percent of the total, or in a diff has changed by that of the larger total. */
bool op_breakdown_reaches(const struct op_breakdown *breakdown, const struct op_breakdown_row *row,
			  double percent);

/* Whether its samples stand for time. Occurrences do not, even if each has a duration. */
static inline bool op_event_measures_time(const struct op_event *event)
{
	return event->unit == OP_UNIT_NANOSECONDS && event->measure != OP_MEASURE_OCCURRENCES;
}
