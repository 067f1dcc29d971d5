// SPDX-License-Identifier: GPL-3.0-or-later
/* The modules of a made-up Linux guest, as they load and unload. */
#include "daemon/inspect/linux_guest/modules/modules.h"
#include "tests/unit/fake_code.h"
#include "tests/unit/unit.h"

#define SPACING 0x1000000

struct guest {
	struct fake_linux *fake;
	struct op_guest_modules *modules;
	struct op_modules table;
	char text[128];
};

static int set_up(void **state)
{
	struct guest *guest = *state = calloc(1, sizeof(*guest));

	require(guest);
	guest->fake = fake_linux_new(OP_DOMAIN_PV);
	guest->modules = op_guest_modules_new(&guest->fake->view);
	return !guest->modules;
}

static int tear_down(void **state)
{
	op_autofree struct guest *guest = *state;

	op_modules_free(&guest->table);
	op_guest_modules_free(guest->modules);
	fake_linux_free(guest->fake);
	return 0;
}

/* "MODULE FUNCTION", with "?" for either that is unknown. */
static const char *name_at(struct guest *guest, uint64_t address)
{
	require(op_guest_modules_update(guest->modules, address, &guest->table));

	const struct op_module *module = op_modules_find(&guest->table, address, 1);
	const struct op_symbol *symbol =
		module ? op_symtab_find(module->symbols, address - module->start) : NULL;

	snprintf(guest->text, sizeof(guest->text), "%s %s", module ? module->name : "?",
		 symbol ? symbol->name : "?");
	return guest->text;
}

static uint64_t function_in(uint64_t start, uint64_t number)
{
	return start + number * FAKE_FUNCTION_SIZE + 1;
}

static void load_many(struct guest *guest, uint64_t count)
{
	for (uint64_t i = 1; i <= count; i++)
		fake_load_module(guest->fake, "other", FAKE_MODULE_AREA + SPACING + i * 4096, "o",
				 1);
}

/* Each call to the VMM overdraws it. */
static void allow_one_mapping(struct guest *guest)
{
	op_guest_memory_allow(guest->fake->view.memory, 1);
}

static void a_sampled_module_is_named_and_no_other_is_kept(void **state)
{
	struct guest *guest = *state;
	const uint64_t start = FAKE_MODULE_AREA;

	fake_load_module(guest->fake, "ext4", start, "ext4_", 2000);
	load_many(guest, 100);
	assert_string_equal(name_at(guest, function_in(start, 0)), "ext4 ext4_0");
	assert_string_equal(name_at(guest, function_in(start, 1999)), "ext4 ext4_1999");
	assert_string_equal(name_at(guest, start + FAKE_FUNCTION_SIZE - 1), "ext4 ?");
	assert_string_equal(name_at(guest, function_in(start, 2000)), "? ?");
	assert_int_equal(guest->table.list.count, 1);
	assert_int_equal(guest->table.list.items[0]->build_id.size, 20);
	assert_int_equal(guest->table.list.items[0]->build_id.bytes[19], 'e');
}

static void once_the_list_is_known_neither_a_hit_nor_a_miss_walks_it(void **state)
{
	struct guest *guest = *state;

	fake_load_module(guest->fake, "first", FAKE_MODULE_AREA, "f", 1);
	load_many(guest, 200);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "first f0");
	op_guest_memory_unmap(guest->fake->view.memory);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "first f0");
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA - 1), "? ?");
	assert_in_range(guest->fake->nr_mapped, 1, 20);
}

static void a_module_that_loads_later_is_found_at_once(void **state)
{
	struct guest *guest = *state;

	load_many(guest, 3);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "? ?");

	uint64_t module = fake_load_module(guest->fake, "late", FAKE_MODULE_AREA, "l", 1);

	fake_set(guest->fake, module, OP_MODULE_STATE,
		 guest->fake->layout.constants[OP_MODULE_UNFORMED]);
	load_many(guest, 1);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "? ?");
	fake_set(guest->fake, module, OP_MODULE_STATE, 0);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "late l0");
}

static void a_module_that_is_gone_lends_no_names(void **state)
{
	struct guest *guest = *state;
	const uint64_t start = FAKE_MODULE_AREA;
	const uint64_t module = fake_load_module(guest->fake, "old", start, "old", 4);

	assert_string_equal(name_at(guest, function_in(start, 2)), "old old2");
	fake_unload_module(guest->fake, module);
	assert_string_equal(name_at(guest, function_in(start, 2)), "? ?");
	fake_load_module(guest->fake, "new", start + FAKE_FUNCTION_SIZE, "new", 2);
	assert_string_equal(name_at(guest, function_in(start, 2)), "new new1");
	assert_string_equal(name_at(guest, function_in(start, 3)), "? ?");
}

static void a_rebuilt_module_with_the_same_addresses_is_read_again(void **state)
{
	struct guest *guest = *state;
	struct fake_linux *fake = guest->fake;
	const uint64_t module = fake_load_module(fake, "mine", FAKE_MODULE_AREA, "a", 1);
	const uint64_t tables = op_linux_get(&fake->view, module, OP_MODULE_KALLSYMS);
	const uint64_t symbols = op_linux_get(&fake->view, tables, OP_KALLSYMS_SYMBOLS);

	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "mine a0");
	fake_unload_module(fake, module);
	fake_load_module_at(fake, module, "mine", FAKE_MODULE_AREA, "b", 1);
	fake_set(fake, op_linux_get(&fake->view, module, OP_MODULE_KALLSYMS), OP_KALLSYMS_SYMBOLS,
		 symbols);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "mine b0");
	assert_int_equal(guest->table.list.items[0]->build_id.bytes[0], 'b');
}

static void a_torn_list_is_walked_again(void **state)
{
	struct guest *guest = *state;

	fake_load_module(guest->fake, "last", FAKE_MODULE_AREA, "l", 1);

	const uint64_t torn =
		fake_load_module(guest->fake, "torn", FAKE_MODULE_AREA + 4096, "t", 1);
	const uint64_t link = op_linux_at(&guest->fake->view, torn, OP_MODULE_LIST);
	const uint64_t next = op_guest_memory_word(guest->fake->view.memory, link);

	load_many(guest, 2);
	fake_write_word(guest->fake, link, 0);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "? ?");
	fake_write_word(guest->fake, link, link);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "? ?");
	fake_write_word(guest->fake, link, next);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "last l0");
}

static void a_walk_goes_on_where_the_allowance_ended(void **state)
{
	struct guest *guest = *state;
	struct op_guest_module found;
	int searches = 0;

	fake_load_module(guest->fake, "last", FAKE_MODULE_AREA, "l", 1);
	load_many(guest, 50);
	op_guest_memory_unmap(guest->fake->view.memory);
	do {
		require(++searches < 100);
		allow_one_mapping(guest);
	} while (!op_guest_modules_find(guest->modules, FAKE_MODULE_AREA, &found));
	assert_true(searches > 50);
	assert_string_equal(found.name, "last");
}

/* Leaves the module in the table, with its symbols still to be read. */
static void sample_until_entered(struct guest *guest, uint64_t address)
{
	for (int samples = 0; !guest->table.list.count; samples++) {
		require(samples < 100);
		allow_one_mapping(guest);
		name_at(guest, address);
	}
	assert_string_equal(guest->text, "big ?");
}

static void symbols_are_read_over_many_allowances(void **state)
{
	struct guest *guest = *state;
	const uint64_t address = function_in(FAKE_MODULE_AREA, 4999);
	int samples = 0;

	fake_load_module(guest->fake, "big", FAKE_MODULE_AREA, "b", 5000);
	sample_until_entered(guest, address);
	do {
		require(++samples < 100);
		allow_one_mapping(guest);
	} while (!strcmp(name_at(guest, address), "big ?"));
	assert_true(samples > 5);
	for (uint64_t i = 0; i < 5000; i++)
		assert_int_equal(
			strtol(name_at(guest, function_in(FAKE_MODULE_AREA, i)) + 5, NULL, 10), i);
}

static void a_module_replaced_while_it_is_read_keeps_none_of_the_old_names(void **state)
{
	struct guest *guest = *state;
	const uint64_t module = fake_load_module(guest->fake, "big", FAKE_MODULE_AREA, "a", 5000);

	sample_until_entered(guest, FAKE_MODULE_AREA);
	for (int i = 0; i < 4; i++) {
		allow_one_mapping(guest);
		assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "big ?");
	}
	op_guest_memory_allow(guest->fake->view.memory, INT64_MAX);
	fake_unload_module(guest->fake, module);
	fake_load_module_at(guest->fake, module, "big", FAKE_MODULE_AREA, "b", 5000);
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "big b0");
}

static void symbols_take_bounded_memory_which_an_unloaded_module_gives_back(void **state)
{
	struct guest *guest = *state;
	const uint64_t start = FAKE_MODULE_AREA, later = start + SPACING;
	const uint64_t module = fake_load_module(guest->fake, "huge", start, "h", 60000);

	assert_string_equal(name_at(guest, function_in(start, 10000)), "huge h10000");
	assert_string_equal(name_at(guest, function_in(start, 59999)), "huge ?");
	fake_unload_module(guest->fake, module);
	fake_load_module(guest->fake, "next", later, "n", 10000);
	assert_string_equal(name_at(guest, function_in(later, 9999)), "next n9999");
}

static void a_guest_that_has_spent_its_text_adds_no_module(void **state)
{
	struct guest *guest = *state;

	fake_load_module(guest->fake, "late", FAKE_MODULE_AREA, "l", 1);
	guest->fake->view.text_left = 0;
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "? ?");
	guest->fake->view.text_left = 1000;
	assert_string_equal(name_at(guest, FAKE_MODULE_AREA), "late l0");
}

#define guest_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		guest_test(a_sampled_module_is_named_and_no_other_is_kept),
		guest_test(once_the_list_is_known_neither_a_hit_nor_a_miss_walks_it),
		guest_test(a_module_that_loads_later_is_found_at_once),
		guest_test(a_module_that_is_gone_lends_no_names),
		guest_test(a_rebuilt_module_with_the_same_addresses_is_read_again),
		guest_test(a_torn_list_is_walked_again),
		guest_test(a_walk_goes_on_where_the_allowance_ended),
		guest_test(symbols_are_read_over_many_allowances),
		guest_test(a_module_replaced_while_it_is_read_keeps_none_of_the_old_names),
		guest_test(symbols_take_bounded_memory_which_an_unloaded_module_gives_back),
		guest_test(a_guest_that_has_spent_its_text_adds_no_module),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
