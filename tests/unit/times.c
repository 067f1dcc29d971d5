// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/times.h"
#include "libutil/clock.h"
#include "tests/unit/unit.h"

/* Clocks in this zone go from 02:00 to 03:00 on 2030-03-31. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define MIDNIGHT 1896048000 /* 2030-01-31T00:00Z */
#define MINUTE 60
#define HOUR 3600
#define DAY 86400
#define NOW (MIDNIGHT + 11 * HOUR) /* noon, local */
#define END UINT64_MAX

static struct op_error *parse(const char *text, struct op_time_range *ret)
{
	return op_time_range_parse(op_span_of(text), NOW * OP_NS_PER_S, ret);
}

static void ranges(void **state)
{
	static const struct {
		const char *text;
		uint64_t from, to;
	} cases[] = {
		{ "..", 0, END },
		{ "-5m..", NOW - 5 * MINUTE, END },
		{ "-2h..-1h", NOW - 2 * HOUR, NOW - HOUR },
		{ "-1d2h3min4s .. now", NOW - DAY - 2 * HOUR - 3 * MINUTE - 4, NOW },
		{ "-99999w..", 0, END },
		{ "@10..@20", 10, 20 },
		{ "9:30..10:00:05", MIDNIGHT + 8 * HOUR + 30 * MINUTE, MIDNIGHT + 9 * HOUR + 5 },
		{ "9:30Z..", MIDNIGHT + 9 * HOUR + 30 * MINUTE, END },
		{ "..11:00", 0, NOW - HOUR },
		{ "11:00..13:00", NOW - HOUR, NOW + HOUR },
		{ "23:00..01:00", MIDNIGHT - 2 * HOUR, MIDNIGHT },
		{ "14:00..15:00", NOW + 2 * HOUR - DAY, NOW + 3 * HOUR - DAY },
		{ "00:00..24:00", MIDNIGHT - HOUR, MIDNIGHT - HOUR + DAY },
		{ "2030-01-31..2030-02-01", MIDNIGHT - HOUR, MIDNIGHT - HOUR + DAY },
		{ "2030-01-31T05:00Z..06:00Z", MIDNIGHT + 5 * HOUR, MIDNIGHT + 6 * HOUR },
		{ "2030-01-31 05:30+05:30..", MIDNIGHT, END },
		{ "2030-01-30T19:00:00-0500..", MIDNIGHT, END },
		{ "2030-03-31T01:00..2030-03-31T04:00", MIDNIGHT + 59 * DAY,
		  MIDNIGHT + 59 * DAY + 2 * HOUR },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		uint64_t to_ns = cases[i].to == END ? END : cases[i].to * OP_NS_PER_S;
		struct op_time_range range = { 1, 1 };

		if (op_failed(parse(cases[i].text, &range)) ||
		    range.from_ns != cases[i].from * OP_NS_PER_S || range.to_ns != to_ns)
			fail_msg("time:%s", cases[i].text);
	}
}

static void refusals(void **state)
{
	static const struct {
		const char *text, *message;
	} cases[] = {
		{ "-5m", "is not a range" },	  { "-5..", "is not a time" },
		{ "5m..", "is not a time" },	  { "..-1y", "is not a time" },
		{ "25:00..", "is not a time" },	  { "24:01..", "is not a time" },
		{ "12:60..", "is not a time" },	  { "2030-02-30..", "is not a time" },
		{ "12:00+1..", "is not a time" }, { "@1x..", "is not a time" },
		{ "-1h..-2h", "is empty" },	  { "now..now", "is empty" },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		struct op_time_range range;

		assert_fails(parse(cases[i].text, &range), OP_ERR_USAGE, cases[i].message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(ranges), cmocka_unit_test(refusals) };

	setenv("TZ", ZONE, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
