// SPDX-License-Identifier: GPL-3.0-or-later
/* The kernel's account of CPU time, from made-up readings. */
#include "daemon/source/perf/account.h"
#include "libutil/clock.h"
#include "tests/unit/unit.h"

#define MS OP_NS_PER_MS

/* The columns are user, nice, system, idle, iowait, irq, softirq and steal, in ticks of 10 ms. */
static struct op_account_reading reading_at(uint64_t ms, const char *text)
{
	struct op_account_reading reading = { .time_ns = ms * MS };

	require(op_account_parse_cpus(op_span_of(text), &reading));
	return reading;
}

static void cpu_time_is_what_was_neither_idle_nor_stolen(void **state)
{
	op_cleanup(op_perf_account_free) struct op_perf_account account = { 0 };

	(void)state;
	op_perf_account_begin(&account, reading_at(0, "cpu  9 9 9 9 9 9 9 9\n"
						      "cpu0 0 0 0 0 0 0 0 0\n"
						      "cpu1 0 0 0 0 0 0 0 0\n"
						      "cpu2 0 0 0 0 0 0 0 0\n"));
	/* The ticks have missed most of the work. One CPU has gone, and another has come. */
	op_perf_account_update(&account, OP_TARGET_SYSTEM,
			       reading_at(1000, "cpu  99 9 9 9 9 9 9 9\n"
						"cpu0 1 2 4 50 10 8 16 5 1 1\n"
						"cpu2 0 0 0 100 0 0 0 0\n"
						"cpu3 7 7 7 7 7 7 7 7\n"
						"cpu4 1 2 3\nintr 1 2 3 4 5 6 7 8 9\n"));
	assert_int_equal(account.gained.cpu_ns, 350 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_USER_NS], 30 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_SYSTEM_NS], 280 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_IDLE_NS], 1600 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_STOLEN_NS], 50 * MS);
}

static void frequent_readings_of_an_idle_cpu_find_no_work(void **state)
{
	op_cleanup(op_perf_account_free) struct op_perf_account account = { 0 };
	char text[64];

	(void)state;
	for (int ms = 0; ms <= 3000; ms += 3) {
		snprintf(text, sizeof(text), "cpu0 0 0 0 %d 0 0 0 0\n", ms / 10);
		op_perf_account_update(&account, OP_TARGET_SYSTEM, reading_at(ms, text));
	}
	assert_in_range(account.gained.cpu_ns, 0, 10 * MS);
}

static void run_for(struct op_perf_account *account, enum op_target_kind kind, uint64_t on_cpu_ms,
		    uint64_t user_ms, const char *machine)
{
	struct op_account_reading reading = reading_at(account->last.time_ns / MS + 1000, machine);

	reading.on_cpu_ns = on_cpu_ms * MS;
	reading.modes.user_ns = user_ms * MS;
	op_perf_account_update(account, kind, reading);
}

static void a_process_bears_its_share_of_stolen_time(void **state)
{
	op_cleanup(op_perf_account_free) struct op_perf_account account = { 0 };

	(void)state;
	op_perf_account_begin(&account, reading_at(0, "cpu0 0 0 0 0 0 0 0 0\n"));
	/* It has also waited for a child from before the recording. */
	run_for(&account, OP_TARGET_PROCESS, 400, 90000, "cpu0 60 0 0 20 0 0 0 20\n");
	assert_int_equal(account.gained.cpu_ns, 300 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_STOLEN_NS], 100 * MS);
}

static void a_commands_time_includes_what_perf_did_not_follow(void **state)
{
	op_cleanup(op_perf_account_free) struct op_perf_account account = { 0 };

	(void)state;
	run_for(&account, OP_TARGET_COMMAND, 400, 0, "");
	run_for(&account, OP_TARGET_COMMAND, 500, 500, "");
	assert_int_equal(account.gained.cpu_ns, 500 * MS);
	run_for(&account, OP_TARGET_COMMAND, 600, 900, "");
	run_for(&account, OP_TARGET_COMMAND, 700, 1000, "");
	assert_int_equal(account.gained.cpu_ns, 1000 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_UNFOLLOWED_NS], 300 * MS);
}

static void children_from_before_a_command_are_not_its_time(void **state)
{
	op_cleanup(op_perf_account_free) struct op_perf_account account = { 0 };

	(void)state;
	op_perf_account_begin(&account, (struct op_account_reading){ .modes.user_ns = 5000 * MS });
	run_for(&account, OP_TARGET_COMMAND, 400, 5500, "");
	assert_int_equal(account.gained.cpu_ns, 500 * MS);
	assert_int_equal(account.gained.parts[OP_ACCOUNT_UNFOLLOWED_NS], 100 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_time_is_what_was_neither_idle_nor_stolen),
		cmocka_unit_test(frequent_readings_of_an_idle_cpu_find_no_work),
		cmocka_unit_test(a_process_bears_its_share_of_stolen_time),
		cmocka_unit_test(a_commands_time_includes_what_perf_did_not_follow),
		cmocka_unit_test(children_from_before_a_command_are_not_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
