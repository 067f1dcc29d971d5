// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/stale.h"
#include "tests/unit/unit.h"

#define NR_STACKS 5
#define PERIOD 7

/* Shares @stale samples out over stacks 0 to NR_STACKS - 1, and sets @shared to what each got. */
static void share(uint64_t stale, const uint64_t guide[NR_STACKS], uint64_t shared[NR_STACKS])
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;
	uint64_t weight = 0;

	key.domain = 0;
	key.event = op_slice_event(slice, &(struct op_event){ .name = "TIMER", .guide = true });
	for (key.stack = 0; key.stack < NR_STACKS; key.stack++)
		assert_true(op_slice_count(slice, &key, guide[key.stack], 0));
	key.event = op_slice_event(slice, &(struct op_event){ .unit = OP_UNIT_CYCLES });
	key.flags = OP_SAMPLE_STALE;
	assert_true(op_slice_count(slice, &key, stale, stale * PERIOD + 1));

	assert_ok(op_stale_share(slice));
	memset(shared, 0, NR_STACKS * sizeof(*shared));
	op_vec_each(sample, &slice->samples) {
		assert_int_equal(sample->key.flags, OP_SAMPLE_ESTIMATED);
		assert_int_equal(sample->key.event, key.event);
		shared[sample->key.stack] += sample->count;
		weight += sample->weight;
	}
	assert_int_equal(weight, stale * PERIOD + 1);
}

static void largest_remainders_get_what_is_left(void **state)
{
	static const struct {
		uint64_t stale, guide[NR_STACKS], expected[NR_STACKS];
	} cases[] = {
		{ 100, { 6, 3, 1 }, { 60, 30, 10 } },
		{ 10, { 1, 1, 1 }, { 4, 3, 3 } },
		{ 1, { 2, 5, 3 }, { 0, 1, 0 } },
		{ 7, { 50, 29, 21 }, { 4, 2, 1 } },
		{ UINT64_C(3) << 58,
		  { UINT64_C(1) << 60, UINT64_C(1) << 61 },
		  { UINT64_C(1) << 58, UINT64_C(1) << 59 } },
	};
	uint64_t shared[NR_STACKS];

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		share(cases[i].stale, cases[i].guide, shared);
		assert_memory_equal(shared, cases[i].expected, sizeof(shared));
	}
}

static void totals_stand_and_each_share_is_within_one_of_its_quota(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 1000; round++) {
		uint64_t guide[NR_STACKS], shared[NR_STACKS], total = 0, sum = 0;
		uint64_t stale = 1 + random_below(&seed, 1000);

		for (int i = 0; i < NR_STACKS; i++)
			total += guide[i] = 1 + random_below(&seed, 100);
		share(stale, guide, shared);
		for (int i = 0; i < NR_STACKS; i++) {
			assert_in_range(shared[i], stale * guide[i] / total,
					(stale * guide[i] + total - 1) / total);
			sum += shared[i];
		}
		assert_int_equal(sum, stale);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(largest_remainders_get_what_is_left),
		cmocka_unit_test(totals_stand_and_each_share_is_within_one_of_its_quota),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
