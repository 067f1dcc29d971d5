// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/timing.h"

#include "pp/profile/apportion.h"

#define MAX_STEPS 4000	     /* an hour and a little, by the second */
#define SPARE_TICKS 4000000  /* beyond two for each sample */
#define FORMAT_1_STEP 10     /* its slices lasted that long, and kept no seconds */
#define NOTABLE_TICKS 100000 /* fewer are not worth sorting */

struct spreading {
	const struct op_slice *view;
	/* A list of each origin's ticks. A link is one more than a position, and 0 at the end. */
	uint32_t *first, *next;
	size_t nr_origins;
	OP_VEC(struct op_portion) portions;
	op_ticks out;
};

static void free_spreading(struct spreading *spreading)
{
	free(spreading->first);
	free(spreading->next);
	op_vec_free(&spreading->portions);
	op_vec_free(&spreading->out);
}

static bool link_ticks(struct spreading *spreading)
{
	const struct op_slice *view = spreading->view;

	op_vec_each(tick, &view->ticks)
		spreading->nr_origins = OP_MAX(spreading->nr_origins, tick->sample + (size_t)1);
	spreading->first = calloc(spreading->nr_origins + 1, sizeof(*spreading->first));
	spreading->next = calloc(view->ticks.count + 1, sizeof(*spreading->next));
	if (!spreading->first || !spreading->next)
		return false;
	for (size_t link = view->ticks.count; link; link--) {
		uint32_t *first = &spreading->first[view->ticks.items[link - 1].sample];

		spreading->next[link] = *first;
		*first = link;
	}
	return true;
}

static struct op_error *spread_sample(struct spreading *spreading, uint32_t position,
				      uint32_t origin)
{
	const struct op_slice *view = spreading->view;
	const uint32_t first = origin < spreading->nr_origins ? spreading->first[origin] : 0;
	struct op_sample rest = view->samples.items[position], claimed = { 0 };

	spreading->portions.count = 0;
	for (uint32_t link = first; link; link = spreading->next[link]) {
		const struct op_tick *tick = &view->ticks.items[link - 1];

		claimed.count += tick->count;
		claimed.weight += tick->weight;
		OP_TRY_ALLOC(op_vec_push(&spreading->portions,
					 (struct op_portion){ tick->count, tick->count }));
	}

	bool is_unchanged = claimed.count == rest.count && claimed.weight == rest.weight;

	if (!first || (!is_unchanged && (!claimed.count || !rest.count))) {
		uint32_t middle = op_second_of(op_midpoint(view->start_ns, view->end_ns));

		OP_TRY_ALLOC(
			op_vec_push(&spreading->out,
				    (struct op_tick){ position, middle, rest.count, rest.weight }));
		return NULL;
	}
	/* The phase keeps the many samples with a count of 1 from all falling in one second. */
	if (!is_unchanged)
		op_apportion_in_order(spreading->portions.items, spreading->portions.count,
				      rest.count, op_hash(0, position));

	const struct op_portion *portion = spreading->portions.items;

	for (uint32_t link = first; link; link = spreading->next[link], portion++) {
		struct op_tick part = view->ticks.items[link - 1];

		part.sample = position;
		if (!is_unchanged) {
			if (!portion->count)
				continue;
			part.count = portion->count;
			part.weight = (unsigned __int128)rest.weight * part.count / rest.count;
			rest.count -= part.count;
			rest.weight -= part.weight;
		}
		OP_TRY_ALLOC(op_vec_push(&spreading->out, part));
	}
	return NULL;
}

struct op_error *op_timing_spread(const struct op_slice *view, const uint32_t *origins,
				  op_ticks *ret)
{
	op_cleanup(free_spreading) struct spreading spreading = { .view = view };

	OP_TRY_ALLOC(link_ticks(&spreading));
	for (size_t i = 0; i < view->samples.count; i++)
		OP_TRY(spread_sample(&spreading, i, origins[i]));
	*ret = spreading.out;
	spreading.out = (op_ticks){ 0 };
	return NULL;
}

uint32_t op_longer_step(uint32_t step)
{
	static const uint32_t round_times[] = { 1,    5,    10,	  30,	 60,	300,   600,
						1800, 3600, 7200, 21600, 43200, 86400, 604800 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(round_times); i++)
		if (round_times[i] > step)
			return round_times[i];
	return step > UINT32_MAX / 2 ? UINT32_MAX : 2 * step;
}

void op_timing_meet(struct op_timing *timing, const struct op_slice *stored)
{
	bool lacks_seconds = stored->end_ns && stored->samples.count && !stored->ticks.count;
	/* One that was merged early is shorter than its period. */
	const uint32_t merged_s =
		OP_MIN(stored->setup.merged_s, op_second_of(stored->end_ns - stored->start_ns));

	timing->step = OP_MAX(timing->step, lacks_seconds ? FORMAT_1_STEP : 1U);
	timing->recorded_ns += stored->end_ns - OP_MIN(stored->start_ns, stored->end_ns);
	while (timing->step < merged_s ||
	       timing->recorded_ns / OP_NS_PER_S / timing->step > MAX_STEPS)
		timing->step = op_longer_step(timing->step);
}

static int compare_ticks(const void *a, const void *b)
{
	const struct op_tick *x = a, *y = b;

	return OP_COMPARE(x->sample, y->sample) ?: OP_COMPARE(x->second, y->second);
}

size_t op_ticks_round(struct op_tick *ticks, size_t count, uint32_t step)
{
	size_t kept = 0;

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		ticks[i].second -= ticks[i].second % step;
	qsort(ticks, count, sizeof(*ticks), compare_ticks);
	for (size_t i = 1; i < count; i++) {
		if (compare_ticks(&ticks[kept], &ticks[i])) {
			ticks[++kept] = ticks[i];
		} else {
			ticks[kept].count += ticks[i].count;
			ticks[kept].weight += ticks[i].weight;
		}
	}
	return kept + 1;
}

void op_timing_tidy(struct op_timing *timing, struct op_slice *slice, bool is_final)
{
	timing->step = OP_MAX(timing->step, 1U);
	/* Sorting only when they have doubled keeps the cost of a tick constant. */
	if (!is_final && slice->ticks.count < 2 * timing->tidy_count + NOTABLE_TICKS)
		return;
	slice->latest_ticks.count = 0;
	for (;; timing->step = op_longer_step(timing->step)) {
		slice->ticks.count =
			op_ticks_round(slice->ticks.items, slice->ticks.count, timing->step);
		if (slice->ticks.count <= 2 * slice->samples.count + SPARE_TICKS)
			break;
	}
	timing->tidy_count = slice->ticks.count;
}
