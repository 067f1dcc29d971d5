// SPDX-License-Identifier: GPL-3.0-or-later
/* Samplers with the chosen periods, run on paper over work that repeats. */
#include <math.h>

#include "daemon/source/perf/periods.h"
#include "daemon/source/perf/worth.h"
#include "libutil/random.h"
#include "tests/unit/unit.h"

#define MS 1000000

struct outcome {
	double samples;
	double share; /* of those, in the first half of each round */
};

/* For as long as gives @samples at the event's own count. */
static struct outcome sample_halves(const struct op_event *event, uint64_t round, uint64_t samples,
				    uint64_t *random)
{
	const struct op_perf_periods periods = op_perf_choose_periods(event, false, random);
	const uint64_t start = op_random(random) % round, end = start + samples * event->count;
	struct op_perf_rounding rounding = { 0 };
	double all = 0, first = 0;

	for (size_t i = 0; i < periods.count; i++) {
		for (uint64_t at = start + periods.of[i]; at <= end; at += periods.of[i]) {
			uint32_t count = op_perf_round(
				&rounding, op_perf_periods_worth(&periods, event), random);

			all += count;
			first += at % round < round / 2 ? count : 0;
		}
	}
	return (struct outcome){ all, first / all };
}

/* Samples that fell at random would miss this in 30 % of the runs. */
static void a_timer_is_within_3_points_of_round_work_after_300_samples(void **state)
{
	static const uint64_t counts[] = { MS / 10, MS, 10 * MS };
	static const uint64_t rounds[] = { MS / 10, MS, 4 * MS, 10 * MS };
	uint64_t random = 0;
	int misses = 0, runs = 0;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(counts); i++) {
		const struct op_event event = { .count = counts[i], .unit = OP_UNIT_NANOSECONDS };

		for (size_t j = 0; j < OP_ARRAY_SIZE(rounds); j++) {
			for (int run = 0; rounds[j] <= 10 * counts[i] && run < 100; run++, runs++) {
				struct outcome got = sample_halves(&event, rounds[j], 300, &random);

				assert_in_range(got.samples, 298, 300);
				misses += fabs(got.share - 0.5) > 0.03;
			}
		}
	}
	print_message("%d of %d runs missed\n", misses, runs);
	assert_in_range(misses, 0, runs / 100);
}

static void work_of_any_period_is_seldom_in_step(void **state)
{
	static const enum op_unit units[] = { OP_UNIT_NANOSECONDS, OP_UNIT_CYCLES };
	uint64_t random = 0;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(units); i++) {
		const struct op_event event = { .count = MS, .unit = units[i] };
		int misses = 0;

		for (int run = 0; run < 1000; run++) {
			uint64_t round = MS / 10 + random_below(&random, 3 * MS);

			misses += fabs(sample_halves(&event, round, 3000, &random).share - 0.5) >
				  0.03;
		}
		print_message("%d of 1000 runs missed\n", misses);
		assert_in_range(misses, 0, 10);
	}
}

/* The margin is four deviations of 10,000 samples that fall at random. */
static void a_counter_keeps_its_count_and_its_shares(void **state)
{
	static const uint64_t counts[] = { 2, 10, 16, 17, 100, 3000, 100000 };
	uint64_t random = 0;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(counts); i++) {
		const struct op_event event = { .count = counts[i] };
		const uint64_t rounds[] = { 2, 10, 2 * counts[i] };

		for (size_t j = 0; j < OP_ARRAY_SIZE(rounds); j++) {
			struct outcome got = sample_halves(&event, rounds[j], 10000, &random);

			assert_in_range(got.samples, 9990, 10010);
			assert_float_equal(got.share, 0.5, 0.02);
		}
	}
}

static void a_costly_counter_is_not_in_step_with_two_or_three_things_in_turn(void **state)
{
	uint64_t random = 0;

	(void)state;
	for (struct op_event event = { .count = 1 }; event.count < 40; event.count++) {
		const uint64_t period = op_perf_choose_periods(&event, true, &random).of[0];

		assert_true(period % 2 && period % 3);
	}
}

static void no_period_is_0_or_beyond_the_kernels_bound(void **state)
{
	static const uint64_t counts[] = { 1, 2, 3, 17, INT64_MAX / 4, INT64_MAX };
	uint64_t random = 0;

	(void)state;
	for (size_t i = 0; i < 2 * OP_ARRAY_SIZE(counts); i++) {
		const struct op_event event = { .count = counts[i / 2],
						.unit = i % 2 ? OP_UNIT_NANOSECONDS
							      : OP_UNIT_EVENTS };
		const struct op_perf_periods periods =
			op_perf_choose_periods(&event, true, &random);

		for (size_t j = 0; j < periods.count; j++)
			assert_in_range(periods.of[j], 1, INT64_MAX);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_timer_is_within_3_points_of_round_work_after_300_samples),
		cmocka_unit_test(work_of_any_period_is_seldom_in_step),
		cmocka_unit_test(a_counter_keeps_its_count_and_its_shares),
		cmocka_unit_test(a_costly_counter_is_not_in_step_with_two_or_three_things_in_turn),
		cmocka_unit_test(no_period_is_0_or_beyond_the_kernels_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
