// SPDX-License-Identifier: GPL-3.0-or-later
/* Slices in memory: the codec and merging. */
#include "tests/unit/unit.h"

#include "libop/store/codec.h"
#include "libop/store/merge.h"
#include "libop/store/sections.h"
#include "libop/store/tally.h"
#include "libutil/cursor.h"
#include "tests/unit/memory_cap.h"
#include "tests/unit/random_slice.h"

static void any_slice_survives_the_round_trip(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 200; seed++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = random_slice(seed, seed - 1);
		op_cleanup(op_slice_freep) struct op_slice *copy = NULL;
		op_autobuffer struct op_buffer bytes = { 0 };

		assert_ok(op_slice_encode(slice, &bytes));
		assert_ok(op_slice_decode(bytes.data, bytes.size, &copy));
		assert_int_equal(copy->samples.count, slice->samples.count);
		assert_int_equal(slice_digest(copy), slice_digest(slice));
	}
}

static void merging_adds_up(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *sum = op_slice_new();
	struct op_tally tally = { 0 };
	uint64_t digest = 0;

	(void)state;
	for (uint64_t i = 0; i < 20; i++) {
		op_cleanup(op_slice_freep) struct op_slice *part = random_slice(5 + i % 10, 50);
		struct op_tally part_tally = op_slice_tally(part);

		assert_ok(op_slice_merge(sum, part, NULL, NULL));
		digest += samples_digest(part);
		op_tally_add(&tally, &part_tally);
	}

	struct op_tally sum_tally = op_slice_tally(sum);

	assert_int_equal(samples_digest(sum), digest);
	assert_memory_equal(&sum_tally, &tally, sizeof(tally));
	assert_int_equal(sum->samples.count, 10 * 50);
	assert_int_equal(sum->end_ns - sum->start_ns, 10000000000);
}

static bool keep_none(void *arg, const struct op_slice *from, struct op_sample_key *key)
{
	(void)arg, (void)from, (void)key;
	return false;
}

static void a_filter_leaves_out_what_only_its_samples_need(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *sum = op_slice_new();
	op_cleanup(op_slice_freep) struct op_slice *part = random_slice(1, 50);

	(void)state;
	assert_ok(op_slice_merge(sum, part, keep_none, NULL));
	assert_int_equal(sum->samples.count + sum->stacks.count + sum->images.count, 0);
	assert_int_equal(sum->domains.count, part->domains.count);
}

static void writing_off_keeps_the_sum(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();

	(void)state;
	assert_int_equal(op_slice_domain(slice, &(struct op_domain){ 0 }), 0);
	slice->domains.items[0].tally[0] = (struct op_tally){
		{ [OP_TAKEN] = 9, [OP_STORED] = 5, [OP_LOST_WRITE] = 3, [OP_DISCARDED_IDLE] = 1 }
	};
	op_slice_write_off(slice);

	struct op_tally tally = op_slice_tally(slice);

	assert_int_equal(tally.of[OP_STORED], 0);
	assert_int_equal(op_tally_lost(&tally), 8);
	assert_int_equal(op_tally_discarded(&tally), 1);
}

/* Decodes a valid slice in which @section was replaced by @body. */
static struct op_error *decode_with(unsigned section, const struct op_buffer *body)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = random_slice(1, 5);
	op_cleanup(op_slice_freep) struct op_slice *copy = NULL;
	op_autobuffer struct op_buffer valid = { 0 };
	op_autobuffer struct op_buffer changed = { 0 };

	assert_ok(op_slice_encode(slice, &valid));

	struct op_cursor in = op_cursor_of(valid.data, valid.size);

	for (unsigned number = 1; number <= OP_MAX(section, OP_SECTION_LAST); number++) {
		op_cursor_varint(&in);

		struct op_cursor part = op_cursor_take(&in, op_cursor_varint(&in));

		if (number == section)
			part = op_cursor_of(body->data, body->size);
		op_buffer_put_varint(&changed, number);
		op_buffer_put_varint(&changed, part.left);
		op_buffer_put(&changed, part.at, part.left);
	}
	return op_slice_decode(changed.data, changed.size, &copy);
}

static void put_repeated(struct op_buffer *out, uint64_t count, char byte, size_t size)
{
	op_buffer_resize(out, 0);
	op_buffer_put_varint(out, count);
	while (size--)
		op_buffer_put(out, &byte, 1);
}

static void limits_are_refused_by_name(void **state)
{
	op_autobuffer struct op_buffer body = { 0 };

	(void)state;
	cap_memory();
	put_repeated(&body, OP_MAX_STACK_DEPTH, 0, 2 * OP_MAX_STACK_DEPTH);
	assert_ok(decode_with(OP_SECTION_STACKS, &body));
	put_repeated(&body, OP_MAX_STACK_DEPTH + 1, 0, 2 * OP_MAX_STACK_DEPTH + 2);
	assert_fails(decode_with(OP_SECTION_STACKS, &body), OP_ERR_LIMIT, "limit of 1024 frames");

	put_repeated(&body, 1, 'x', OP_MAX_STRING_SIZE + 1);
	op_buffer_put(&body, "", 1);
	assert_fails(decode_with(OP_SECTION_STRINGS, &body), OP_ERR_LIMIT, "limit of 16384 bytes");

	put_repeated(&body, UINT64_C(1) << 60, 0, 100);
	assert_fails(decode_with(OP_SECTION_SAMPLES, &body), OP_ERR_LIMIT, "rows");
	put_repeated(&body, 1000000, 0, 100);
	assert_fails(decode_with(OP_SECTION_SAMPLES, &body), OP_ERR_CORRUPT, "section 10");
}

static void a_later_section_is_ignored(void **state)
{
	op_autobuffer struct op_buffer body = { 0 };

	(void)state;
	op_buffer_puts(&body, "from a later release");
	assert_ok(decode_with(OP_SECTION_LAST + 1, &body));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_slice_survives_the_round_trip),
		cmocka_unit_test(merging_adds_up),
		cmocka_unit_test(a_filter_leaves_out_what_only_its_samples_need),
		cmocka_unit_test(writing_off_keeps_the_sum),
		cmocka_unit_test_teardown(limits_are_refused_by_name, lift_memory_cap),
		cmocka_unit_test(a_later_section_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
