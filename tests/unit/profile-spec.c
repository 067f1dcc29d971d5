// SPDX-License-Identifier: GPL-3.0-or-later
#include "libutil/clock.h"
#include "pp/profile/spec.h"
#include "tests/unit/unit.h"

#define MOST_WORDS 8

static struct op_error *parse(struct op_specs *specs, const char *const words[MOST_WORDS])
{
	size_t count = 0;

	while (count < MOST_WORDS && words[count])
		count++;
	return op_specs_parse(specs, words, count, 1000 * OP_NS_PER_S);
}

/* @expected has each value in brackets. */
static void assert_values(const struct op_spec *spec, enum op_tag tag, const char *expected)
{
	op_autobuffer struct op_buffer found = { 0 };

	op_vec_each(value, &spec->values[tag])
		op_buffer_printf(&found, "[%s]", *value);
	assert_string_equal(op_buffer_text(&found), expected);
}

static void values(void **state)
{
	static const struct {
		const char *words[MOST_WORDS];
		enum op_tag tag;
		const char *expected;
	} cases[] = {
		{ { "image:a,b", "image:c" }, OP_TAG_IMAGE, "[a][b][c]" },
		{ { "image: a , b," }, OP_TAG_IMAGE, "[a][b]" },
		{ { "image:a\\,b,c" }, OP_TAG_IMAGE, "[a,b][c]" },
		{ { "cpu:0,", "1,", "2" }, OP_TAG_CPU, "[0][1][2]" },
		{ { "cpu:0,", "tid:1" }, OP_TAG_CPU, "[0]" },
		{ { "Session:x" }, OP_TAG_SESSION, "[x]" },
		{ { "archive:./a,b" }, OP_TAG_ARCHIVE, "[./a,b]" },
		{ { "cgroup:/a:b" }, OP_TAG_CGROUP, "[/a:b]" },
		{ { "/opt/a:b", "anon (tgid:1*" }, OP_TAG_BARE, "[/opt/a:b][anon (tgid:1*]" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_cleanup(op_specs_free) struct op_specs specs = { 0 };

		assert_ok(parse(&specs, cases[i].words));
		assert_false(specs.diff);
		assert_values(&specs.current, cases[i].tag, cases[i].expected);
	}
}

static void diff_shares_the_common_words(void **state)
{
	static const char *const words[MOST_WORDS] = { "prog", "{", "session:old", "}", "{}" };
	op_cleanup(op_specs_free) struct op_specs specs = { 0 };

	(void)state;
	assert_ok(parse(&specs, words));
	assert_true(specs.diff);
	assert_values(&specs.baseline, OP_TAG_BARE, "[prog]");
	assert_values(&specs.current, OP_TAG_BARE, "[prog]");
	assert_values(&specs.baseline, OP_TAG_SESSION, "[old]");
	assert_values(&specs.current, OP_TAG_SESSION, "");
}

static void times_that_overlap_are_joined(void **state)
{
	static const char *const words[MOST_WORDS] = { "time:@50..@60,@10..@30", "time:@20..@40" };
	static const struct op_time_range expected[] = { { 10 * OP_NS_PER_S, 40 * OP_NS_PER_S },
							 { 50 * OP_NS_PER_S, 60 * OP_NS_PER_S } };
	op_cleanup(op_specs_free) struct op_specs specs = { 0 };

	(void)state;
	assert_ok(parse(&specs, words));
	assert_int_equal(specs.current.times.count, OP_ARRAY_SIZE(expected));
	assert_memory_equal(specs.current.times.items, expected, sizeof(expected));
}

static void a_number_is_a_domain_id_and_never_a_name(void **state)
{
	static const char *const words[MOST_WORDS] = { "domain:0,web01" };
	op_cleanup(op_specs_free) struct op_specs specs = { 0 };

	(void)state;
	assert_ok(parse(&specs, words));
	assert_true(
		op_spec_allows_domain(&specs.current, &(struct op_domain){ .name = "Domain-0" }));
	assert_true(op_spec_allows_domain(&specs.current,
					  &(struct op_domain){ .id = 2, .name = "web01" }));
	assert_false(
		op_spec_allows_domain(&specs.current, &(struct op_domain){ .id = 3, .name = "0" }));
}

static void refusals(void **state)
{
	static const struct {
		const char *words[MOST_WORDS];
		const char *message;
	} cases[] = {
		{ { "sesion:x" }, "unknown tag \"sesion\"; did you mean \"session\"?" },
		{ { "unitmask:1" }, "did you mean \"unit-mask\"?" },
		{ { "zzzzzz:1" }, "choose from archive, session," },
		{ { "cpu:x" }, "neither a number nor \"all\"" },
		{ { "image:" }, "has no value" },
		{ { "" }, "has no value" },
		{ { "a", "b", "a" }, "twice" },
		{ { "archive:a", "archive:b" }, "only one archive" },
		{ { "time:soon.." }, "is not a time" },
		{ { "{", "a", "}" }, "a diff is written" },
		{ { "{", "a", "}", "{", "b" }, "a diff is written" },
		{ { "{", "a", "}", "{", "b", "}", "c" }, "a diff is written" },
		{ { "{a}", "{b}" }, "a diff is written" },
		{ { "}" }, "a diff is written" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_cleanup(op_specs_free) struct op_specs specs = { 0 };

		assert_fails(parse(&specs, cases[i].words), OP_ERR_USAGE, cases[i].message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values),
		cmocka_unit_test(diff_shares_the_common_words),
		cmocka_unit_test(times_that_overlap_are_joined),
		cmocka_unit_test(a_number_is_a_domain_id_and_never_a_name),
		cmocka_unit_test(refusals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
