// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/symbols/matcher.h"

#include "tests/unit/unit.h"

static const struct op_code_symbol symbols[] = {
	{ "outer", 100, 50, 400, .binding = OP_BIND_GLOBAL },
	{ "label", 110, 0, 400, .binding = OP_BIND_LOCAL },
	{ "inner", 120, 10, 400, .binding = OP_BIND_LOCAL },
	{ "sizeless", 200, 0, 400, .binding = OP_BIND_GLOBAL },
	{ "__alias", 200, 0, 400, .binding = OP_BIND_GLOBAL },
	{ "unsampled", 250, 10, 400, .binding = OP_BIND_LOCAL },
	{ "last", 300, 0, 400, .binding = OP_BIND_LOCAL },
};

static const struct {
	uint64_t address;
	const char *complete, *stripped;
} cases[] = {
	{ 99, "", "" },
	{ 100, "outer", "outer" },
	{ 115, "outer", "outer" },
	{ 125, "inner", "inner" },
	{ 149, "outer", "outer" },
	{ 150, "", "" },
	{ 200, "sizeless", "sizeless" },
	{ 249, "sizeless", "" },
	{ 270, "", "" },
	{ 399, "last", "" },
	{ 400, "", "" },
};

/* Wants the cases in the bit set @chosen, and offers the symbols from number @first round. */
static void check_subset(unsigned chosen, size_t first, bool complete)
{
	op_autoaddresses struct op_addresses wanted = { 0 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		require(!(chosen >> i & 1) || op_vec_push(&wanted.list, cases[i].address));
	assert_true(op_addresses_settle(&wanted));

	op_cleanup(op_matcher_freep) struct op_matcher *matcher = op_matcher_new(&wanted);

	require(matcher);
	for (size_t i = 0; i < OP_ARRAY_SIZE(symbols); i++)
		assert_ok(
			op_matcher_offer(matcher, &symbols[(first + i) % OP_ARRAY_SIZE(symbols)]));
	assert_ok(op_matcher_finish(matcher, complete));
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		struct op_match match = { .name = "" };

		if (!(chosen >> i & 1))
			continue;
		op_matcher_find(matcher, cases[i].address, &match);
		assert_string_equal(match.name, complete ? cases[i].complete : cases[i].stripped);
	}
}

static void a_name_does_not_depend_on_what_else_was_sampled(void **state)
{
	(void)state;
	for (unsigned chosen = 0; chosen < 1u << OP_ARRAY_SIZE(cases); chosen++) {
		check_subset(chosen, chosen, true);
		check_subset(chosen, chosen, false);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_does_not_depend_on_what_else_was_sampled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
