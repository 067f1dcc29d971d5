// SPDX-License-Identifier: GPL-3.0-or-later
/* Telling a domain that goes on from a new one with its id, and counting its CPU time. */
#include "tests/unit/unit.h"

#include "daemon/vmm/domain_table.h"
#include "libutil/clock.h"

#define WEB 7

#define autotable op_cleanup(op_domain_table_free) struct op_domain_table

/* A second after the last listing, lists one guest with two vCPUs. */
static const struct op_listed_domain *list(struct op_domain_table *table, uint8_t uuid,
					   uint64_t cpu_ms, bool counting)
{
	struct op_domain_state web = { WEB, { uuid }, .vcpus = 2, .cpu_ns = cpu_ms * OP_NS_PER_MS };
	const op_domain_states states = { .items = &web, .count = 1 };

	require(op_domain_table_update(table, &states, table->listed_ns + OP_NS_PER_S, counting));
	return op_domain_table_find(table, WEB);
}

static void a_guest_whose_cpu_time_steps_back_is_kept(void **state)
{
	/* The young one has no more CPU time than a reboot could have earned. */
	static const uint64_t starts_ms[] = { 100, 500000 };
	static const int steps_ms[] = { -9, 5, -1, 40, 31, 50 };

	(void)state;
	for (size_t start = 0; start < OP_ARRAY_SIZE(starts_ms); start++) {
		autotable table = { 0 };
		uint64_t serial = list(&table, 1, starts_ms[start], false)->serial;

		for (size_t i = 0; i < OP_ARRAY_SIZE(steps_ms); i++)
			assert_int_equal(
				list(&table, 1, starts_ms[start] + steps_ms[i], true)->serial,
				serial);
		assert_int_equal(op_domain_table_find(&table, WEB)->ran_ns, 50 * OP_NS_PER_MS);
	}
}

static void a_reboot_into_the_same_id_and_uuid_is_told_apart(void **state)
{
	autotable table = { 0 };
	uint64_t serial = list(&table, 1, 60000, false)->serial;
	const struct op_listed_domain *rebooted = list(&table, 1, 700, true);

	(void)state;
	assert_int_not_equal(rebooted->serial, serial);
	assert_int_equal(rebooted->ran_ns, 700 * OP_NS_PER_MS);
}

static void a_new_uuid_is_a_new_guest_but_brings_no_old_cpu_time(void **state)
{
	autotable table = { 0 };
	uint64_t serial = list(&table, 1, 60000, false)->serial;
	const struct op_listed_domain *renamed = list(&table, 2, 60500, true);

	(void)state;
	assert_int_not_equal(renamed->serial, serial);
	assert_int_equal(renamed->ran_ns, 0);
}

/* Whether xenoprof may follow its stack depends on the type. */
static void a_guest_of_another_type_is_new(void **state)
{
	autotable table = { 0 };
	uint64_t serial = list(&table, 1, 300, true)->serial;

	(void)state;
	op_domain_table_find(&table, WEB)->state.type = OP_DOMAIN_PVH;
	assert_int_not_equal(list(&table, 1, 300, true)->serial, serial);
}

static void a_guest_that_was_missing_once_is_new(void **state)
{
	autotable table = { 0 };
	uint64_t serial = list(&table, 1, 300, true)->serial;

	(void)state;
	require(op_domain_table_update(&table, &(op_domain_states){ 0 }, table.listed_ns, true));
	assert_null(op_domain_table_find(&table, WEB));
	assert_int_not_equal(list(&table, 1, 300, true)->serial, serial);
}

static void cpu_time_counts_only_while_counting_is_on(void **state)
{
	autotable table = { 0 };

	(void)state;
	list(&table, 1, 100, false);
	list(&table, 1, 130, true);
	list(&table, 1, 900, false);
	assert_int_equal(list(&table, 1, 905, true)->ran_ns, 35 * OP_NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_guest_whose_cpu_time_steps_back_is_kept),
		cmocka_unit_test(a_reboot_into_the_same_id_and_uuid_is_told_apart),
		cmocka_unit_test(a_new_uuid_is_a_new_guest_but_brings_no_old_cpu_time),
		cmocka_unit_test(a_guest_of_another_type_is_new),
		cmocka_unit_test(a_guest_that_was_missing_once_is_new),
		cmocka_unit_test(cpu_time_counts_only_while_counting_is_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
