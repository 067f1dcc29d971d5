// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/perf/periods.h"

#include <math.h>

#include "libutil/cleanup.h"
#include "libutil/clock.h"
#include "libutil/random.h"

/* Of so many random choices, the one that is least in step with round periods is taken. */
#define CANDIDATES 32
/* Work that is seen at more points than this in each round is seen well enough. */
#define HARMONICS 24

/* The part of a timer's rate that its slower half gets. */
#define LEAST_PART 0.28
#define MOST_PART 0.47

/* A counter's period as a part of its count. The samples beyond the count are wasted. */
#define LEAST_SHORTENING 0.86
#define MOST_SHORTENING 0.98
/* Below this there are too few periods to choose from, and every occurrence is sampled. */
#define SMALL_COUNT 16
/* Up to this that is so at any cost: the period would be 2 or 3, as that of much work is. */
#define TINY_COUNT 5
#define LARGEST_FACTOR 97

/*
 * Large if samples at @period fall on only a few points of work that repeats at @round. That is so
 * when a small number of periods is close to a whole number of rounds.
 */
static double resonance(double period, double round)
{
	double sum = 0;

	for (int points = 1; points <= HARMONICS; points++) {
		double rounds = points * period / round;
		double miss = points * fabs(rounds - OP_MAX(nearbyint(rounds), 1));

		sum += 1 / (miss * miss + 1e-12);
	}
	return sum;
}

/* With the periods that people choose: those near the count, and for a timer the usual ticks. */
static double resonance_with_round_work(double period, const struct op_event *event)
{
	static const double times_count[] = { 0.1, 0.25, 0.5, 1, 2, 4, 10 };
	static const double usual_hz[] = { 60, 100, 250, 300, 1000, 1024, 10000 };
	double sum = 0;

	for (size_t i = 0; i < OP_ARRAY_SIZE(times_count); i++)
		sum += resonance(period, times_count[i] * (double)event->count);
	for (size_t i = 0; event->unit == OP_UNIT_NANOSECONDS && i < OP_ARRAY_SIZE(usual_hz); i++)
		sum += resonance(period, OP_NS_PER_S / usual_hz[i]);
	return sum;
}

static bool has_small_factor(uint64_t number)
{
	for (uint64_t factor = 2; factor <= LARGEST_FACTOR && factor * factor <= number; factor++)
		if (number % factor == 0)
			return true;
	return false;
}

static double draw_between(double least, double most, uint64_t *random)
{
	return least + (most - least) * op_random_fraction(random);
}

static struct op_perf_periods draw_for_timer(uint64_t count, uint64_t *random)
{
	double part = draw_between(LEAST_PART, MOST_PART, random);

	return (struct op_perf_periods){
		{ llround((double)count / (1 - part)), llround((double)count / part) }, 2
	};
}

/* A short loop has the same number of events in each round, so the period shares no factor. */
static struct op_perf_periods draw_for_counter(uint64_t count, uint64_t *random)
{
	uint64_t period = (double)count * draw_between(LEAST_SHORTENING, MOST_SHORTENING, random);

	while (has_small_factor(period))
		period--;
	return (struct op_perf_periods){ { period }, 1 };
}

struct op_perf_periods op_perf_choose_periods(const struct op_event *event, bool is_costly,
					      uint64_t *random)
{
	struct op_perf_periods best = { { event->count }, 1 };
	double least = INFINITY;

	/* No recording lasts for a second sample at a count whose periods would not fit. */
	if (event->count > INT64_MAX / 4)
		return best;
	if (event->count <= (is_costly ? TINY_COUNT : SMALL_COUNT))
		return (struct op_perf_periods){ { 1 }, 1 };
	for (int i = 0; i < CANDIDATES; i++) {
		struct op_perf_periods drawn = event->unit == OP_UNIT_NANOSECONDS
						       ? draw_for_timer(event->count, random)
						       : draw_for_counter(event->count, random);
		double sum = 0;

		for (size_t j = 0; j < drawn.count; j++)
			sum += resonance_with_round_work((double)drawn.of[j], event);
		if (sum < least) {
			least = sum;
			best = drawn;
		}
	}
	return best;
}
