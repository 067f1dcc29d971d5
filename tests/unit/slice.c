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
		assert_ok(op_slice_decode(bytes.data, bytes.size, OP_DETAIL_THREADS, &copy));
		assert_int_equal(copy->samples.count, slice->samples.count);
		assert_int_equal(slice_digest(copy), slice_digest(slice));
	}
}

static uint64_t all_tallies_digest(const struct op_slice *slice)
{
	uint64_t sum = 0;

	op_vec_each(domain, &slice->domains)
		sum += tallies_digest(slice, domain);
	return sum;
}

static void merging_adds_up(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *sum = op_slice_new();
	uint64_t digest = 0, tallies = 0;

	(void)state;
	for (uint64_t i = 0; i < 20; i++) {
		op_cleanup(op_slice_freep) struct op_slice *part = random_slice(5 + i % 10, 50);

		assert_ok(op_slice_merge(sum, part, NULL, NULL));
		digest += samples_digest(part);
		tallies += all_tallies_digest(part);
	}
	assert_int_equal(samples_digest(sum), digest);
	assert_int_equal(all_tallies_digest(sum), tallies);
	assert_int_equal(sum->samples.count, 10 * 50);
	assert_int_equal(sum->end_ns - sum->start_ns, 10000000000);
}

static void a_set_of_labels_has_one_position_and_each_key_once(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	uint32_t a = op_slice_label(slice, OP_NONE, "a", "1"),
		 b = op_slice_label(slice, OP_NONE, "b", "2");
	uint32_t both = op_slice_label(slice, a, "b", "2"),
		 changed = op_slice_label(slice, both, "a", "3");
	uint32_t many = OP_NONE;

	(void)state;
	assert_int_equal(op_slice_label(slice, b, "a", "1"), both);
	assert_int_equal(op_slice_label(slice, b, "a", "3"), changed);
	assert_string_equal(op_slice_label_value(slice, both, "a"), "1");
	assert_string_equal(op_slice_label_value(slice, changed, "a"), "3");
	assert_string_equal(op_slice_label_value(slice, changed, "b"), "2");
	assert_null(op_slice_label_value(slice, a, "b"));
	assert_null(op_slice_label_value(slice, OP_NONE, "a"));
	for (int i = 0; i < OP_MAX_LABELS; i++)
		require((many = op_slice_label(slice, many, (char[]){ 'z' - i, 0 }, "")) !=
			OP_NONE);
	assert_int_not_equal(op_slice_label(slice, many, "z", "replaced"), OP_NONE);
	assert_int_equal(op_slice_label(slice, many, "a", ""), OP_NONE);
}

static void unknown_terms_beyond_the_spare_numbers_keep_their_class(void **state)
{
	op_cleanup(op_slice_freep) struct op_slice *slice = op_slice_new();
	struct op_tally tally = { 0 };

	(void)state;
	for (int i = 0; i < 10; i++)
		tally.of[op_slice_outcome(slice, &(struct op_term){ (char[]){ 'a' + i, 0 },
								    .class_id = OP_CLASS_LOST })]++;
	assert_int_equal(op_tally_lost(&tally), 10);
	assert_string_equal(op_slice_outcome_term(slice, OP_FIRST_SPARE_OUTCOME).text, "a");
	assert_string_equal(
		op_slice_outcome_term(slice, OP_FIRST_SPARE_OUTCOME + OP_SPARES_PER_CLASS - 1).name,
		"other");
	/* A name that we know stands for our outcome only with our class. */
	assert_true(op_outcome_is_loss(
		op_slice_outcome(slice, &(struct op_term){ "idle", .class_id = OP_CLASS_LOST })));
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
	op_buffer_put(&valid, (char[]){ OP_SECTION_LAST + 1, 0 }, 2);
	for (struct op_cursor in = op_cursor_of(valid.data, valid.size); in.left;) {
		uint64_t number = op_cursor_varint(&in);
		struct op_cursor part = op_cursor_take(&in, op_cursor_varint(&in));

		if (number == section)
			part = op_cursor_of(body->data, body->size);
		op_buffer_put_varint(&changed, number);
		op_buffer_put_varint(&changed, part.left);
		op_buffer_put(&changed, part.at, part.left);
	}
	return op_slice_decode(changed.data, changed.size, OP_DETAIL_SECONDS, &copy);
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

	for (unsigned section = OP_SECTION_LABELS; section <= OP_SECTION_THREADS; section++) {
		char words[32];

		snprintf(words, sizeof(words), "section %u is malformed", section);
		put_repeated(&body, UINT64_C(1) << 60, 0, 100);
		assert_fails(decode_with(section, &body), OP_ERR_LIMIT, "rows");
		put_repeated(&body, 500000, 0, 100);
		assert_fails(decode_with(section, &body), OP_ERR_CORRUPT, words);
	}
}

#define DECODE_WITH(section, bytes) \
	decode_with(section,        \
		    &(struct op_buffer){ .data = (char[]){ bytes }, .size = sizeof(bytes) - 1 })

static void bad_terms_and_labels_are_refused(void **state)
{
	(void)state;
	assert_fails(DECODE_WITH(OP_SECTION_TERMS, "\3"), OP_ERR_UNSUPPORTED, "format version 3");
	/* A good table of sources, after which the domains lack their outcomes. */
	assert_fails(DECODE_WITH(OP_SECTION_TERMS, "\2\1a-b\0\1\0\0"), OP_ERR_CORRUPT, "section 3");
	assert_fails(DECODE_WITH(OP_SECTION_TERMS, "\2\1a b\0\1\0\0"), OP_ERR_CORRUPT, "section 0");
	assert_fails(DECODE_WITH(OP_SECTION_TERMS, "\2\1a-b\0\3\0\0"), OP_ERR_CORRUPT, "section 0");
	assert_fails(DECODE_WITH(OP_SECTION_TERMS, "\2\x81\2"), OP_ERR_LIMIT, "256 rows");
	/* A set that holds itself, and one with the same key twice. */
	assert_fails(DECODE_WITH(OP_SECTION_LABELS, "\1\1\0\0"), OP_ERR_CORRUPT, "section 12");
	assert_fails(DECODE_WITH(OP_SECTION_LABELS, "\2\0\0\0\1\0\0"), OP_ERR_CORRUPT,
		     "section 12");
	/* The slice has one second, and this is the next. */
	assert_fails(DECODE_WITH(OP_SECTION_SECONDS, "\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
		     OP_ERR_CORRUPT, "section 17");
	assert_ok(DECODE_WITH(OP_SECTION_SECONDS, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"));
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
		cmocka_unit_test(a_set_of_labels_has_one_position_and_each_key_once),
		cmocka_unit_test(unknown_terms_beyond_the_spare_numbers_keep_their_class),
		cmocka_unit_test(a_filter_leaves_out_what_only_its_samples_need),
		cmocka_unit_test(writing_off_keeps_the_sum),
		cmocka_unit_test_teardown(limits_are_refused_by_name, lift_memory_cap),
		cmocka_unit_test(bad_terms_and_labels_are_refused),
		cmocka_unit_test(a_later_section_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
