// SPDX-License-Identifier: GPL-3.0-or-later
/* Telling a domain that goes on from a new one with its id, and counting its CPU time. */
#include "tests/unit/unit.h"

#include "daemon/xen/census.h"
#include "libutil/clock.h"

#define WEB 7

#define autocensus op_cleanup(op_census_free) struct op_census

/* A second after the last listing, lists one guest with two vCPUs. */
static const struct op_census_entry *list(struct op_census *census, uint8_t uuid, uint64_t cpu_ms,
					  bool counting)
{
	struct op_domain_state web = { WEB, { uuid }, .vcpus = 2, .cpu_ns = cpu_ms * OP_NS_PER_MS };
	const op_domain_states states = { .items = &web, .count = 1 };

	require(op_census_update(census, &states, census->listed_ns + OP_NS_PER_S, counting));
	return op_census_find(census, WEB);
}

static void a_guest_whose_cpu_time_steps_back_is_kept(void **state)
{
	/* The young one has no more CPU time than a reboot could have earned. */
	static const uint64_t starts_ms[] = { 100, 500000 };
	static const int steps_ms[] = { -9, 5, -1, 40, 31, 50 };

	(void)state;
	for (size_t start = 0; start < OP_ARRAY_SIZE(starts_ms); start++) {
		autocensus census = { 0 };
		uint64_t serial = list(&census, 1, starts_ms[start], false)->serial;

		for (size_t i = 0; i < OP_ARRAY_SIZE(steps_ms); i++)
			assert_int_equal(
				list(&census, 1, starts_ms[start] + steps_ms[i], true)->serial,
				serial);
		assert_int_equal(op_census_find(&census, WEB)->ran_ns, 50 * OP_NS_PER_MS);
	}
}

static void a_reboot_into_the_same_id_and_uuid_is_told_apart(void **state)
{
	autocensus census = { 0 };
	uint64_t serial = list(&census, 1, 60000, false)->serial;
	const struct op_census_entry *rebooted = list(&census, 1, 700, true);

	(void)state;
	assert_int_not_equal(rebooted->serial, serial);
	assert_int_equal(rebooted->ran_ns, 700 * OP_NS_PER_MS);
}

static void a_new_uuid_is_a_new_guest_but_brings_no_old_cpu_time(void **state)
{
	autocensus census = { 0 };
	uint64_t serial = list(&census, 1, 60000, false)->serial;
	const struct op_census_entry *renamed = list(&census, 2, 60500, true);

	(void)state;
	assert_int_not_equal(renamed->serial, serial);
	assert_int_equal(renamed->ran_ns, 0);
}

/* Whether xenoprof may follow its stack depends on the type. */
static void a_guest_of_another_type_is_new(void **state)
{
	autocensus census = { 0 };
	uint64_t serial = list(&census, 1, 300, true)->serial;

	(void)state;
	op_census_find(&census, WEB)->state.type = OP_DOMAIN_PVH;
	assert_int_not_equal(list(&census, 1, 300, true)->serial, serial);
}

static void a_guest_that_was_missing_once_is_new(void **state)
{
	autocensus census = { 0 };
	uint64_t serial = list(&census, 1, 300, true)->serial;

	(void)state;
	require(op_census_update(&census, &(op_domain_states){ 0 }, census.listed_ns, true));
	assert_null(op_census_find(&census, WEB));
	assert_int_not_equal(list(&census, 1, 300, true)->serial, serial);
}

static void cpu_time_counts_only_while_counting_is_on(void **state)
{
	autocensus census = { 0 };

	(void)state;
	list(&census, 1, 100, false);
	list(&census, 1, 130, true);
	list(&census, 1, 900, false);
	assert_int_equal(list(&census, 1, 905, true)->ran_ns, 35 * OP_NS_PER_MS);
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
