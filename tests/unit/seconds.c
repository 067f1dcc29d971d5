// SPDX-License-Identifier: GPL-3.0-or-later
/* Samples by thread and by the second: storing them, and cutting a slice. */
#include "tests/unit/unit.h"

#include "libop/store/codec.h"
#include "libop/store/cut.h"
#include "libop/store/merge.h"
#include "libop/store/tally.h"
#include "tests/unit/random_slice.h"

#define FIRST RANDOM_FIRST_SECOND
#define NR_SEEDS 60
#define S OP_NS_PER_S
#define MS OP_NS_PER_MS

#define autoslice op_cleanup(op_slice_freep)

static struct op_slice *stored(const struct op_slice *slice, enum op_slice_detail detail)
{
	op_autobuffer struct op_buffer bytes = { 0 };
	struct op_slice *copy = NULL;

	assert_ok(op_slice_encode(slice, &bytes));
	assert_ok(op_slice_decode(bytes.data, bytes.size, detail, &copy));
	return copy;
}

static struct op_slice *part_of(const struct op_slice *slice, uint64_t from_ns, uint64_t to_ns)
{
	struct op_slice *part = stored(slice, OP_DETAIL_SECONDS);

	assert_ok(op_slice_cut(
		part, (struct op_time_ranges){ &(struct op_time_range){ from_ns, to_ns }, 1 }));
	return part;
}

static void every_second_survives_the_round_trip(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= NR_SEEDS; seed++) {
		autoslice struct op_slice *slice = random_timed_slice(seed, seed * seed);
		autoslice struct op_slice *copy = stored(slice, OP_DETAIL_SECONDS);

		assert_int_equal(slice_digest(copy), slice_digest(slice));
		for (uint32_t second = FIRST; second <= FIRST + 10; second++)
			assert_int_equal(second_digest(copy, second), second_digest(slice, second));
	}
}

static bool forget_thread(void *arg, const struct op_slice *from, struct op_sample_key *key)
{
	(void)arg, (void)from;
	key->tgid = key->tid = key->thread = OP_NONE;
	return true;
}

static void totals_join_the_threads_unless_they_were_separated(void **state)
{
	autoslice struct op_slice *slice = random_timed_slice(1, 500);
	autoslice struct op_slice *totals = stored(slice, OP_DETAIL_TOTALS);
	autoslice struct op_slice *joined = op_slice_new();

	(void)state;
	assert_ok(op_slice_merge(joined, slice, forget_thread, NULL));
	assert_int_equal(totals->samples.count, joined->samples.count);
	assert_int_equal(samples_digest(totals), samples_digest(joined));
	assert_int_equal(totals->ticks.count, 0);

	slice->setup.separate = OP_SEPARATE_THREAD;

	autoslice struct op_slice *separated = stored(slice, OP_DETAIL_TOTALS);

	assert_int_equal(samples_digest(separated), samples_digest(slice));
}

/* From 100.5 s to 110.5 s, with one domain, a timer of 1 ms and one sample that is yet to be
 * counted. */
static struct op_slice *plain_slice(void)
{
	struct op_slice *slice = op_slice_new();
	struct op_sample_key key = OP_SAMPLE_KEY_INIT;

	require(slice);
	slice->start_ns = 100500 * MS;
	slice->end_ns = 110500 * MS;
	slice->sampled_ns = 10 * S;
	key.event = op_slice_event(
		slice, &(struct op_event){ "TIMER", .count = MS, .unit = OP_UNIT_NANOSECONDS });
	key.domain = op_slice_domain(slice, &(struct op_domain){ .id = 1 });
	key.source = OP_SOURCE_XEN_TIMER;
	key.stack = op_slice_stack(
		slice, OP_NONE,
		op_slice_frame(slice, op_slice_image(slice, &(struct op_image){ 0 }), 0));
	require(op_slice_sample(slice, &key) == 0);
	return slice;
}

static void count_at(struct op_slice *slice, uint64_t when_ns, uint64_t count)
{
	require(op_slice_count_when(slice, 0, when_ns, count, count * MS));
}

static void times_outside_the_slice_count_in_its_nearest_second(void **state)
{
	static const struct op_tick expected[] = { { 0, 100, 1 + 2, 3 * MS },
						   { 0, 103, 4 + 16, 20 * MS },
						   { 0, 104, 8, 8 * MS },
						   { 0, 105, 128, 128 * MS },
						   { 0, 110, 32 + 64, 96 * MS } };
	autoslice struct op_slice *slice = plain_slice();

	(void)state;
	count_at(slice, UINT64_MAX, 64);
	count_at(slice, 0, 1);
	count_at(slice, 99999 * MS, 2);
	count_at(slice, 103999 * MS, 4);
	count_at(slice, 104000 * MS, 8);
	count_at(slice, 103998 * MS, 16);
	count_at(slice, 111000 * MS, 32);
	/* With no time it belongs to the midpoint. */
	require(op_slice_count_at(slice, 0, 128, 128 * MS));
	assert_false(op_slice_count_when(slice, OP_NONE, 0, 1, 1));

	autoslice struct op_slice *copy = stored(slice, OP_DETAIL_SECONDS);

	assert_int_equal(copy->ticks.count, OP_ARRAY_SIZE(expected));
	assert_memory_equal(copy->ticks.items, expected, sizeof(expected));
}

static void a_slice_may_span_a_step_of_the_clock(void **state)
{
	autoslice struct op_slice *slice = plain_slice();
	const uint64_t month = 30 * 86400 * S;

	(void)state;
	slice->end_ns += month;
	for (int i = 0; i < 1000; i++)
		count_at(slice, 101 * S + i, 1);
	count_at(slice, 109 * S + month, 5);
	assert_int_equal(slice->ticks.count, 2);

	autoslice struct op_slice *after = part_of(slice, month, UINT64_MAX);

	assert_int_equal(after->samples.items[0].count, 5);
}

static void a_second_is_in_the_range_in_which_it_begins(void **state)
{
	static const struct {
		uint64_t from_ms, to_ms, start_ms, end_ms;
		enum op_overlap expected;
	} cases[] = {
		{ 100000, 111000, 100500, 110500, OP_OVERLAP_ALL },
		{ 100500, 110001, 100500, 110500, OP_OVERLAP_ALL },
		{ 100501, 111000, 100500, 110500, OP_OVERLAP_SOME },
		{ 100000, 110000, 100500, 110500, OP_OVERLAP_SOME },
		{ 110000, 120000, 100500, 110500, OP_OVERLAP_SOME },
		{ 110001, 120000, 100500, 110500, OP_OVERLAP_NONE },
		{ 90000, 100500, 100500, 110500, OP_OVERLAP_NONE },
		{ 103100, 103900, 100500, 110500, OP_OVERLAP_NONE },
		{ 110000, 120000, 100000, 110000, OP_OVERLAP_NONE },
		{ 100000, 101000, 100000, 100000, OP_OVERLAP_ALL },
		{ 99000, 100000, 100000, 100000, OP_OVERLAP_NONE },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		const struct op_time_range range = { cases[i].from_ms * MS, cases[i].to_ms * MS };
		const struct op_time_range span = { cases[i].start_ms * MS, cases[i].end_ms * MS };

		if (op_ranges_overlap((struct op_time_ranges){ &range, 1 }, span) !=
		    cases[i].expected)
			fail_msg("case %zu", i);
	}
}

static void check_part(const struct op_slice *part, const struct op_slice *whole)
{
	uint64_t digest = 0, count = 0;

	for (uint32_t second = op_second_of(part->start_ns);
	     second <= op_last_second(part->start_ns, part->end_ns); second++)
		digest += second_digest(whole, second);
	assert_int_equal(samples_digest(part), digest);
	op_vec_each(sample, &part->samples)
		count += sample->count;
	assert_int_equal(op_slice_tally(part).of[OP_STORED], count);
	op_vec_each(domain, &part->domains)
		for (int source = 0; source < OP_NR_SOURCES; source++)
			assert_int_equal(domain->tally[source].of[OP_TAKEN],
					 op_tally_settled(&domain->tally[source]));
}

static void the_parts_of_a_slice_add_up_to_it(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= NR_SEEDS; seed++) {
		autoslice struct op_slice *slice = random_timed_slice(seed, seed * 10);
		autoslice struct op_slice *sum = op_slice_new();
		uint64_t last_begins_ns = op_last_second(slice->start_ns, slice->end_ns) * S;
		uint64_t chance = seed;

		for (uint64_t from = slice->start_ns, to; from <= last_begins_ns; from = to) {
			to = from + S + random_below(&chance, 4 * S);

			autoslice struct op_slice *part = part_of(slice, from, to);

			check_part(part, slice);
			assert_ok(op_slice_merge(sum, part, NULL, NULL));
		}
		assert_int_equal(samples_digest(sum), samples_digest(slice));
		assert_int_equal(sum->start_ns, slice->start_ns);
		assert_int_equal(sum->end_ns, slice->end_ns);
		assert_int_equal(sum->sampled_ns, slice->sampled_ns);
		op_vec_each(whole, &slice->domains) {
			const struct op_domain *parts =
				&sum->domains.items[whole - slice->domains.items];

			assert_int_equal(tallies_digest(sum, parts), tallies_digest(slice, whole));
			assert_int_equal(parts->cpu_ns, whole->cpu_ns);
			assert_int_equal(parts->kernel_cpu_ns, whole->kernel_cpu_ns);
			assert_int_equal(parts->paused_ns, whole->paused_ns);
			assert_int_equal(parts->looks.samples, whole->looks.samples);
		}
	}
}

static void cpu_time_and_looks_follow_the_samples(void **state)
{
	autoslice struct op_slice *slice = plain_slice();
	struct op_domain *domain = slice->domains.items;

	(void)state;
	count_at(slice, 103 * S, 900);
	domain->cpu_ns = 1000 * MS;
	domain->looks = (struct op_looks){ 90, 900, 9000, 10 };
	/* Five are missing from this tally. */
	domain->tally[OP_SOURCE_XEN_TIMER] = (struct op_tally){
		{ [OP_TAKEN] = 955, [OP_STORED] = 900, [OP_LOST_UNREADABLE] = 50 }
	};

	autoslice struct op_slice *busy = part_of(slice, 103 * S, 105 * S);
	autoslice struct op_slice *idle = part_of(slice, 105 * S, 107 * S);
	const struct op_tally tally = op_slice_tally(busy);

	assert_int_equal(busy->domains.items->cpu_ns, 920 * MS);
	assert_int_equal(busy->domains.items->looks.count, 90);
	assert_int_equal(tally.of[OP_LOST_UNREADABLE], 10);
	assert_int_equal(tally.of[OP_TAKEN], 900 + 10 + 1);
	assert_int_equal(busy->notes.items[0].kind, OP_NOTE_APPORTIONED);
	assert_int_equal(busy->notes.items[0].amount, 2 * S);
	assert_int_equal(idle->samples.count, 0);
	assert_int_equal(idle->domains.items->cpu_ns, 20 * MS);
	assert_int_equal(idle->domains.items->looks.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_second_survives_the_round_trip),
		cmocka_unit_test(totals_join_the_threads_unless_they_were_separated),
		cmocka_unit_test(times_outside_the_slice_count_in_its_nearest_second),
		cmocka_unit_test(a_slice_may_span_a_step_of_the_clock),
		cmocka_unit_test(a_second_is_in_the_range_in_which_it_begins),
		cmocka_unit_test(the_parts_of_a_slice_add_up_to_it),
		cmocka_unit_test(cpu_time_and_looks_follow_the_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
