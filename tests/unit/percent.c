// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/percent.h"
#include "tests/unit/unit.h"

static void shares(void **state)
{
	static const struct {
		uint64_t count, total;
		const char *text;
	} cases[] = {
		{ 1, 3, "33.3333" },
		{ 1, 1600, " 0.0625" },
		{ 7, 7, "100.000" },
		{ 99999999, 100000000, "100.000" },
		{ 0, 7, "      0" },
		{ 0, 0, "      0" },
		{ 11, 1000000, " 0.0011" },
		{ 95, 10000000, "9.5e-04" },
		{ UINT64_MAX, UINT64_MAX, "100.000" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		assert_string_equal(op_percent_of(cases[i].count, cases[i].total).text,
				    cases[i].text);
}

static void shares_round_as_printf_does(void **state)
{
	char expected[32];

	(void)state;
	for (uint64_t total = 2; total <= 3200; total += total < 200 ? 1 : 200) {
		for (uint64_t count = 1; count < total; count++) {
			snprintf(expected, sizeof(expected), "%7.4f", op_share(count, total));
			assert_string_equal(op_percent_of(count, total).text, expected);
		}
	}
}

static void changes(void **state)
{
	static const struct {
		double percent;
		const char *text;
	} cases[] = {
		{ 12.5, "+12.5000" }, { -2.25, "-2.2500" },    { 100, "+100.0000" },
		{ 0, "      0" },     { -0.0005, "-5.0e-04" }, { 1500, "+1500.0000" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		assert_string_equal(op_percent_change(cases[i].percent).text, cases[i].text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares),
		cmocka_unit_test(shares_round_as_printf_does),
		cmocka_unit_test(changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
