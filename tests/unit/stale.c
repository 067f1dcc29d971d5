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

	assert_ok(op_stale_share(slice, NULL));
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

#define NR_FUNCTIONS 1000

/* A PV guest, in whose kernel xenoprof and the guide are counted. */
struct guest {
	struct op_slice *slice;
	uint32_t kernel, cycles, guide;
};

static struct guest make_guest(void)
{
	struct op_slice *slice = op_slice_new();

	require(slice);

	const struct op_image kernel = {
		OP_IMAGE_KERNEL, .domain = op_slice_domain(slice, &(struct op_domain){ .id = 1 })
	};
	struct guest guest = { slice, op_slice_image(slice, &kernel), 0, 0 };

	guest.cycles = op_slice_event(slice, &(struct op_event){ .unit = OP_UNIT_CYCLES });
	guest.guide = op_slice_event(slice, &(struct op_event){ .name = "TIMER", .guide = true });
	return guest;
}

/* A sample of the guide if it has a @process, and else of xenoprof. */
static void count_in(const struct guest *guest, uint64_t offset, const char *process, uint8_t flags,
		     uint64_t count)
{
	struct op_slice *slice = guest->slice;
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	key.domain = 0;
	key.mode = OP_MODE_KERNEL;
	key.flags = flags;
	key.source = process ? OP_SOURCE_XEN_TIMER : OP_SOURCE_XENOPROF;
	key.event = process ? guest->guide : guest->cycles;
	key.comm = process ? op_slice_string(slice, process) : OP_NONE;
	key.stack = op_slice_stack(slice, OP_NONE, op_slice_frame(slice, guest->kernel, offset));
	require(op_slice_count(slice, &key, count, count * PERIOD));
}

static uint64_t samples_of(const struct op_slice *slice, const char *process)
{
	uint64_t count = 0;

	op_vec_each(sample, &slice->samples)
		if (!strcmp(op_slice_text(slice, sample->key.comm), process))
			count += sample->count;
	return count;
}

/* Each stack's quota is a tenth, so by their remainders the first hundred would get everything. */
static void a_process_with_many_small_stacks_gets_its_quota(void **state)
{
	struct guest guest = make_guest();

	(void)state;
	for (unsigned i = 0; i < NR_FUNCTIONS; i++)
		count_in(&guest, i, i < NR_FUNCTIONS / 4 ? "few" : "many", 0, 1);
	count_in(&guest, 0, NULL, OP_SAMPLE_STALE, 100);
	assert_ok(op_stale_share(guest.slice, NULL));
	assert_int_equal(samples_of(guest.slice, "few"), 25);
	assert_int_equal(samples_of(guest.slice, "many"), 75);
	op_slice_free(guest.slice);
}

/* If each goes by chance, 250 is expected with a deviation of 13.7. The margin is four of those. */
static void single_samples_of_many_functions_do_not_all_go_to_the_larger_process(void **state)
{
	struct guest guest = make_guest();

	(void)state;
	for (uint64_t i = 0; i < NR_FUNCTIONS; i++) {
		count_in(&guest, i * 64, "few", 0, 1);
		count_in(&guest, i * 64, "many", 0, 3);
		count_in(&guest, i * 64, NULL, 0, 1);
	}
	assert_ok(op_stale_share(guest.slice, NULL));
	assert_in_range(samples_of(guest.slice, "few"), 250 - 55, 250 + 55);
	assert_int_equal(samples_of(guest.slice, "few") + samples_of(guest.slice, "many"),
			 NR_FUNCTIONS);
	op_vec_each(sample, &guest.slice->samples) {
		assert_int_equal(sample->key.flags, OP_SAMPLE_ESTIMATED | OP_SAMPLE_TRUE_FRAME);
		assert_int_equal(sample->weight, PERIOD);
	}
	op_slice_free(guest.slice);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(largest_remainders_get_what_is_left),
		cmocka_unit_test(totals_stand_and_each_share_is_within_one_of_its_quota),
		cmocka_unit_test(a_process_with_many_small_stacks_gets_its_quota),
		cmocka_unit_test(
			single_samples_of_many_functions_do_not_all_go_to_the_larger_process),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
