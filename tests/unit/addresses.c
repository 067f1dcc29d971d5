// SPDX-License-Identifier: GPL-3.0-or-later
/* The look-ups that take short cuts, against the plain way. */
#include "pp/symbols/addresses.h"

#include "pp/symbols/unwind_ranges.h"
#include "tests/unit/unit.h"

static void assert_first_from(const struct op_addresses *addresses, uint64_t address)
{
	size_t below = 0;

	op_vec_each(other, &addresses->list)
		below += *other < address;
	assert_int_equal(op_addresses_from(addresses, address), below);
}

static void addresses_are_sorted_and_found_at_any_spread(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (unsigned shift = 0; shift < 64; shift++) {
		op_autoaddresses struct op_addresses addresses = { 0 };
		uint64_t pushed[200];
		const size_t count =
			shift % 4 ? random_below(&seed, OP_ARRAY_SIZE(pushed)) : shift / 8;

		for (size_t i = 0; i < count; i++) {
			pushed[i] = ~random_below(&seed, UINT64_MAX >> (i % 3 ? 60 : shift));
			require(op_vec_push(&addresses.list, pushed[i]));
		}
		require(op_addresses_settle(&addresses));
		for (size_t i = 1; i < addresses.list.count; i++)
			assert_true(addresses.list.items[i - 1] < addresses.list.items[i]);
		assert_first_from(&addresses, 0);
		for (size_t i = 0; i < count; i++) {
			assert_int_equal(
				addresses.list.items[op_addresses_from(&addresses, pushed[i])],
				pushed[i]);
			assert_first_from(&addresses, pushed[i] - 1);
			assert_first_from(&addresses, pushed[i] + 1);
		}
	}
}

static void the_ranges_near_addresses_answer_as_all_do(void **state)
{
	op_cleanup(op_unwind_ranges_free) struct op_unwind_ranges all = { 0 };
	op_cleanup(op_unwind_ranges_free) struct op_unwind_ranges near = { 0 };
	op_autoaddresses struct op_addresses addresses = { 0 };
	op_autoobject struct op_object *self = NULL;
	uint64_t seed = 1;

	(void)state;
	assert_ok(op_object_open((struct op_rooted_path){ .path = "/proc/self/exe" }, NULL, &self));
	assert_ok(op_unwind_ranges_read(self, &all));
	op_vec_each(range, &all.list) {
		const uint64_t places[] = { range->start - 1, range->start,
					    range->start + range->size };
		const size_t which = random_below(&seed, 20);

		require(which >= OP_ARRAY_SIZE(places) ||
			op_vec_push(&addresses.list, places[which]));
	}
	require(addresses.list.count && op_addresses_settle(&addresses));
	assert_ok(op_unwind_ranges_read_near(self, &addresses, &near));
	assert_true(near.list.count < all.list.count);
	op_vec_each(address, &addresses.list) {
		const struct op_unwind_range *expected = op_unwind_range_from(&all, *address);
		const struct op_unwind_range *found = op_unwind_range_from(&near, *address);

		require(!expected == !found);
		assert_true(!found || found->start == expected->start);
		assert_true(!found || found->start > *address || found->size == expected->size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_sorted_and_found_at_any_spread),
		cmocka_unit_test(the_ranges_near_addresses_answer_as_all_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
