// SPDX-License-Identifier: GPL-3.0-or-later
/* What domprof-push decides by the clock, which tests/cli/push.bats cannot set. */
#include "pp/push/history.h"
#include "pp/push/server.h"
#include "tests/unit/unit.h"

static void a_minute_is_ready_once_it_is_stored_or_abandoned(void **state)
{
	static const struct {
		uint64_t stored, now, ready;
	} cases[] = {
		{ 673, 680, 660 },   /* the daemon is recording */
		{ 655, 680, 600 },   /* the minute is over, but its last slice is late */
		{ 655, 716, 655 },   /* the daemon has ended within it */
		{ 99999, 665, 600 }, /* a slice lies in the future, and says nothing of now */
		{ 99999, 680, 660 }, { 0, 680, 0 },
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		const struct op_history history = { .end_ns = cases[i].stored * OP_NS_PER_S };

		assert_int_equal(op_history_ready(&history, cases[i].now * OP_NS_PER_S),
				 cases[i].ready * OP_NS_PER_S);
	}
}

static void the_servers_window_is_read_as_utc_in_any_zone(void **state)
{
	static const char body[] = "outside of ingestion window (the ingestion window starts at "
				   "2030-03-17 17:46:40.25 +0000 UTC and ends at 2030-03-17";
	const uint64_t start_ns = 1900000000 * OP_NS_PER_S;

	(void)state;
	setenv("TZ", "EAST-9", 1);
	tzset();
	assert_int_equal(op_reply_judge(422, body, start_ns).verdict, OP_TOO_OLD);
	assert_int_equal(op_reply_judge(422, body, start_ns).oldest_ns, start_ns + OP_NS_PER_S);
	assert_int_equal(op_reply_judge(422, body, start_ns + OP_MINUTE_NS).verdict,
			 OP_UNAVAILABLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_minute_is_ready_once_it_is_stored_or_abandoned),
		cmocka_unit_test(the_servers_window_is_read_as_utc_in_any_zone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
