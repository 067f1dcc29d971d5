// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/history/chores.h"

#include "libop/store/history/tiers.h"

/* A reader has all the parts of a merged segment open at once. */
#define MAX_PARTS 64
/* History is dropped a segment at a time, which is to be a small part of --max-age. */
#define PERIODS_PER_MAX_AGE 16

struct planner {
	const struct op_survey *survey;
	const struct op_surveyed *segments;
	const struct op_circumstances *circumstances;
	size_t last_tier;
	uint64_t size; /* of the whole profile */
};

static size_t skip(const struct planner *planner, size_t at)
{
	return op_segments_skip(&planner->survey->ids, at);
}

static size_t find_last_tier(uint64_t max_age_ns)
{
	size_t tier = OP_NR_TIERS - 1;

	while (max_age_ns &&
	       op_tiers[tier].period_s * OP_NS_PER_S > max_age_ns / PERIODS_PER_MAX_AGE)
		tier--;
	return tier;
}

/* Whatever cannot be merged any further counts as of the last tier. */
static size_t tier_of(const struct planner *planner, size_t at)
{
	for (size_t tier = 0; planner->segments[at].is_mergeable && tier < planner->last_tier;
	     tier++)
		if (planner->segments[at].id.period_s == op_tiers[tier].period_s)
			return tier;
	return planner->last_tier;
}

static bool is_older(const struct planner *planner, uint64_t ns, uint64_t age_ns)
{
	return ns <= planner->circumstances->now_ns &&
	       planner->circumstances->now_ns - ns >= age_ns;
}

/* The merge of the root at @at, which is of @tier, and of its neighbours in the same period. */
static struct op_chore merge_from(const struct planner *planner, size_t at, size_t tier)
{
	const struct op_surveyed *segments = planner->segments;
	const uint32_t period_s = op_tiers[tier + 1].period_s;
	const uint64_t period = op_period_of(segments[at].span.from_ns, period_s);
	size_t last = at, end = skip(planner, at);

	for (size_t nr_parts = 1; nr_parts < MAX_PARTS && end < planner->survey->ids.count &&
				  tier_of(planner, end) == tier &&
				  segments[end].id.first == segments[last].id.last + 1 &&
				  op_period_of(segments[end].span.from_ns, period_s) == period;
	     nr_parts++) {
		last = end;
		end = skip(planner, end);
	}
	return (struct op_chore){ OP_CHORE_MERGE, at, end, period_s };
}

static bool is_due(const struct planner *planner, struct op_chore merge)
{
	const uint64_t period =
		op_period_of(planner->segments[merge.at].span.from_ns, merge.period_s);
	uint64_t end_ns = period * merge.period_s * OP_NS_PER_S;

	for (size_t i = merge.at; i < merge.end; i++)
		end_ns = OP_MAX(end_ns, planner->segments[i].span.to_ns);
	return is_older(planner, end_ns, OP_MERGE_DELAY_NS);
}

/* A merged segment is seldom twice as large as its largest part, and exists beside it at first. */
static bool has_room(const struct planner *planner, struct op_chore merge)
{
	const uint64_t max_bytes = planner->circumstances->retention.max_bytes;

	for (size_t i = merge.at;
	     max_bytes && !planner->circumstances->is_over_bound && i < merge.end;
	     i = skip(planner, i))
		if (planner->size + 2 * planner->segments[i].size > max_bytes)
			return false;
	return true;
}

static struct op_chore find_merge(const struct planner *planner, size_t tier, bool is_urgent)
{
	for (size_t at = 0; at < planner->survey->ids.count; at = skip(planner, at)) {
		if (tier_of(planner, at) != tier)
			continue;

		const struct op_chore merge = merge_from(planner, at, tier);
		/* A merged segment does not shrink by being merged on its own. */
		const bool saves_room = !tier || merge.end > skip(planner, at);

		if (((is_urgent && saves_room) || is_due(planner, merge)) &&
		    has_room(planner, merge))
			return merge;
	}
	return (struct op_chore){ OP_CHORE_NONE, 0, 0, 0 };
}

/* Late names go with their segment, so a merged segment that has not had them gets them first. */
static struct op_chore remove_finer(const struct planner *planner, size_t at)
{
	const struct op_surveyed *segments = planner->segments;
	const size_t end = skip(planner, at);

	for (size_t source = at + 1; source < end; source++) {
		for (size_t i = 0; segments[source].outline.late_names.end_ns && i < at; i++) {
			if (segments[i].id.period_s && segments[i].is_mergeable &&
			    segments[i].outline.named < segments[source].id.last &&
			    op_surveyed_amends(&segments[source], segments[i].span))
				return (struct op_chore){ OP_CHORE_MERGE, i, skip(planner, i),
							  segments[i].id.period_s };
		}
	}
	return (struct op_chore){ OP_CHORE_REMOVE_FINER, at, end, 0 };
}

static bool holds_bookmark(const struct planner *planner, size_t at)
{
	const uint64_t bookmark_ns = planner->circumstances->bookmark_ns;

	return planner->segments[at].span.from_ns < bookmark_ns &&
	       bookmark_ns < planner->segments[at].span.to_ns;
}

static bool covers_tier(const struct planner *planner, size_t at, size_t tier)
{
	return skip(planner, at) > at + 1 && planner->segments[at].is_mergeable &&
	       planner->segments[at + 1].id.period_s == op_tiers[tier].period_s;
}

static struct op_chore find_removal(const struct planner *planner, size_t tier, bool is_urgent)
{
	const uint64_t kept_ns = op_tiers[tier].kept_s * OP_NS_PER_S;

	for (size_t at = 0; at < planner->survey->ids.count; at++) {
		if (!covers_tier(planner, at, tier))
			continue;
		/* If a removal was cut short, the rest is of no use. */
		if (!op_segments_can_refine(&planner->survey->ids, at) ||
		    (!holds_bookmark(planner, at) &&
		     (is_urgent || is_older(planner, planner->segments[at].span.to_ns, kept_ns))))
			return remove_finer(planner, at);
	}
	return (struct op_chore){ OP_CHORE_NONE, 0, 0, 0 };
}

/*
 * From three quarters of --max-size on, the tier that takes the most room gives way before its
 * time. If that is the last one, the profile grows until its oldest segment is dropped.
 */
static struct op_chore make_room(const struct planner *planner)
{
	const uint64_t max_bytes = planner->circumstances->retention.max_bytes;
	uint64_t sizes[OP_NR_TIERS] = { 0 };
	struct op_chore chore = { OP_CHORE_NONE, 0, 0, 0 };

	for (size_t at = 0; at < planner->survey->ids.count; at++)
		if (planner->segments[at].id.last <= planner->survey->finished)
			sizes[tier_of(planner, at)] += planner->segments[at].size;
	while (!chore.kind && max_bytes && planner->size > max_bytes - max_bytes / 4) {
		size_t largest = planner->last_tier;

		for (size_t tier = 0; tier < planner->last_tier; tier++)
			largest = sizes[tier] > sizes[largest] ? tier : largest;
		if (largest == planner->last_tier)
			break;
		chore = find_removal(planner, largest, true);
		if (!chore.kind)
			chore = find_merge(planner, largest, true);
		sizes[largest] = 0;
	}
	return chore;
}

struct op_chore op_chore_choose(const struct op_survey *survey,
				const struct op_circumstances *circumstances)
{
	struct planner planner = { survey, survey->segments.items, circumstances,
				   find_last_tier(circumstances->retention.max_age_ns),
				   circumstances->binary_bytes };
	struct op_chore chore = { OP_CHORE_NONE, 0, 0, 0 };

	op_vec_each(segment, &survey->segments)
		planner.size += segment->size;
	if (circumstances->is_over_bound)
		return planner.size > circumstances->retention.max_bytes ? make_room(&planner)
									 : chore;
	for (size_t tier = 0; !chore.kind && !circumstances->is_pinned && tier < planner.last_tier;
	     tier++)
		chore = find_removal(&planner, tier, false);
	if (!chore.kind)
		chore = make_room(&planner);
	/* The finest tier comes first, so that a period has all of its parts when it is merged. */
	for (size_t tier = 0; !chore.kind && tier < planner.last_tier; tier++)
		chore = find_merge(&planner, tier, false);
	return chore;
}
