// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_linux.h"
#include "tests/unit/unit.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define SOMEWHERE UINT64_C(0xffffc90000010000)

#define autofake op_cleanup(fake_linux_freep) struct fake_linux

static void a_repeated_read_is_live_and_asks_nothing_of_the_vmm(void **state)
{
	(void)state;
	autofake *fake = fake_linux_new(OP_DOMAIN_PV);

	fake_write_word(fake, SOMEWHERE, 1);
	assert_int_equal(op_guest_memory_word(fake->view.memory, SOMEWHERE), 1);

	unsigned calls = fake->map_calls;

	fake_write_word(fake, SOMEWHERE, 2);
	assert_int_equal(op_guest_memory_word(fake->view.memory, SOMEWHERE), 2);
	assert_int_equal(fake->map_calls, calls);
}

static void a_trim_keeps_only_what_is_in_use_with_one_call(void **state)
{
	(void)state;
	autofake *fake = fake_linux_new(OP_DOMAIN_PV);
	struct op_guest_memory *memory = fake->view.memory;

	fake_write_word(fake, SOMEWHERE, 1);
	fake_write_word(fake, SOMEWHERE + PAGE, 2);
	for (int i = 0; i < 3; i++)
		op_guest_memory_word(memory, SOMEWHERE + (i ? 0 : PAGE));

	op_guest_memory_renew(memory, false);
	assert_int_equal(fake->nr_mapped, 4 + 2);

	unsigned calls = fake->map_calls;

	op_guest_memory_renew(memory, true);
	assert_int_equal(fake->nr_mapped, 4 + 1);
	assert_int_equal(op_guest_memory_word(memory, SOMEWHERE), 1);
	assert_int_equal(fake->map_calls, calls + 1);
	op_guest_memory_renew(memory, true);
	op_guest_memory_renew(memory, true);
	assert_int_equal(fake->nr_mapped, 0);
}

static void mappings_are_bounded(void **state)
{
	(void)state;
	autofake *fake = fake_linux_new(OP_DOMAIN_PV);
	uint64_t start = fake_alloc(fake, (size_t)4096 * PAGE);

	for (uint64_t i = 1; i < 4096; i++) {
		fake_write_word(fake, start + i * PAGE, i);
		for (int twice = 0; twice < 2; twice++)
			assert_int_equal(op_guest_memory_word(fake->view.memory, start + i * PAGE),
					 i);
		assert_in_range(fake->nr_mapped, 1, 1024);
	}
}

static void without_allowance_only_what_is_mapped_can_be_read(void **state)
{
	(void)state;
	autofake *fake = fake_linux_new(OP_DOMAIN_PV);
	struct op_guest_memory *memory = fake->view.memory;
	uint64_t word;

	for (uint64_t i = 0; i < 3; i++)
		fake_write_word(fake, SOMEWHERE + i * PAGE, i + 1);
	assert_int_equal(op_guest_memory_word(memory, SOMEWHERE), 1);
	op_guest_memory_allow(memory, 1);
	assert_int_equal(op_guest_memory_word(memory, SOMEWHERE + PAGE), 2);
	assert_true(op_guest_memory_is_exhausted(memory));
	assert_int_equal(op_guest_memory_word(memory, SOMEWHERE + 2 * (size_t)PAGE), 0);
	assert_int_equal(op_guest_memory_copy(memory, SOMEWHERE, &word, sizeof(word)), 0);
	assert_int_equal(op_guest_memory_word(memory, SOMEWHERE), 1);
}

static void long_copies_stop_at_a_hole_and_keep_no_page(void **state)
{
	const size_t count = 600 * PAGE / 4 - 3;
	op_autofree uint32_t *written = calloc(count, 4), *read = calloc(count + PAGE, 4);

	(void)state;
	autofake *fake = fake_linux_new(OP_DOMAIN_PV);

	for (size_t i = 0; i < count; i++)
		written[i] = i;
	fake_write(fake, SOMEWHERE + 12, written, 4 * count);
	assert_int_equal(
		op_guest_memory_copy(fake->view.memory, SOMEWHERE + 12, read, 4 * (count + PAGE)),
		4 * count);
	assert_memory_equal(read, written, 4 * count);
	assert_int_equal(fake->nr_mapped, 3 + 2); /* page tables */

	const uint64_t pages[] = { SOMEWHERE + PAGE, SOMEWHERE, SOMEWHERE - PAGE, SOMEWHERE };

	assert_int_equal(op_guest_memory_gather(fake->view.memory, pages, 4, read), 2);
	assert_int_equal(read[0], PAGE / 4 - 3);
	assert_int_equal(read[PAGE / 4 + 4], 1);
}

static void a_string_must_end(void **state)
{
	char text[8];

	(void)state;
	autofake *fake = fake_linux_new(OP_DOMAIN_PV);

	fake_write(fake, SOMEWHERE - 3, "abcdefgh", 9);
	fake_write(fake, SOMEWHERE + PAGE - 2, "xy", 2);
	assert_true(op_guest_memory_string(fake->view.memory, SOMEWHERE - 2, text, sizeof(text)));
	assert_string_equal(text, "bcdefgh");
	assert_false(op_guest_memory_string(fake->view.memory, SOMEWHERE - 3, text, sizeof(text)));
	assert_string_equal(text, "");
	assert_false(op_guest_memory_string(fake->view.memory, SOMEWHERE + PAGE - 2, text,
					    sizeof(text)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_repeated_read_is_live_and_asks_nothing_of_the_vmm),
		cmocka_unit_test(a_trim_keeps_only_what_is_in_use_with_one_call),
		cmocka_unit_test(mappings_are_bounded),
		cmocka_unit_test(without_allowance_only_what_is_mapped_can_be_read),
		cmocka_unit_test(long_copies_stop_at_a_hole_and_keep_no_page),
		cmocka_unit_test(a_string_must_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
