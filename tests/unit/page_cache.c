// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/files/page_cache.h"

#include "tests/unit/fake_page_cache.h"
#include "tests/unit/unit.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define NR_PAGES 4200 /* which takes three levels of nodes */
#define FILE_SIZE ((size_t)NR_PAGES * PAGE - 100)

struct scene {
	struct fake_linux *fake;
	struct fake_file file;
	struct op_cache_reader reader;
	uint8_t bytes[FILE_SIZE];
};

static void open_file(struct scene *scene, size_t size)
{
	struct op_cached_file source;

	scene->file = fake_file_new(scene->fake, 12, scene->bytes, size);
	require(op_page_cache_identify(&scene->fake->view, scene->file.file, &source));
	scene->reader = op_page_cache_reader(&scene->fake->view, &source);
	scene->reader.file.pages_left = SIZE_MAX;
}

static int set_up(void **state)
{
	struct scene *scene = *state = calloc(1, sizeof(*scene));

	require(scene);
	for (size_t i = 0; i < FILE_SIZE; i += 97)
		scene->bytes[i] = op_hash(0, i);
	scene->fake = fake_linux_new(OP_DOMAIN_PV);
	open_file(scene, FILE_SIZE);
	return 0;
}

static int tear_down(void **state)
{
	op_autofree struct scene *scene = *state;

	fake_linux_free(scene->fake);
	return 0;
}

/* Returns how many bytes could be read, which must be the right ones. */
static size_t try_read(struct scene *scene, uint64_t offset, size_t size)
{
	op_autofree uint8_t *copy = malloc(size);
	size_t got = op_sparse_read(&scene->reader.file, offset, copy, size).left;

	if (got)
		assert_memory_equal(copy, scene->bytes + offset, got);
	return got;
}

static bool has_page(struct scene *scene, uint64_t index)
{
	return try_read(scene, index * PAGE, PAGE);
}

static void reads_up_to_the_first_hole(void **state)
{
	struct scene *scene = *state;

	for (uint64_t index = 50; index < 90; index++)
		fake_file_cache(&scene->file, index, 0);
	fake_file_cache(&scene->file, NR_PAGES - 1, 0);
	assert_int_equal(try_read(scene, 50 * PAGE + 5, 100 * PAGE), 40 * PAGE - 5);
	assert_int_equal(try_read(scene, 64 * PAGE - 3, 6), 6);
	assert_int_equal(try_read(scene, (NR_PAGES - 1) * PAGE, PAGE), PAGE - 100);
	assert_false(has_page(scene, 49) || has_page(scene, 4096 + 50));
	assert_false(scene->reader.file.is_put_off);
}

static void a_small_tree_has_nothing_beyond_its_range(void **state)
{
	struct scene *scene = *state;

	for (size_t nr_pages = 1; nr_pages <= 64; nr_pages *= 64) {
		open_file(scene, FILE_SIZE);
		scene->file.size = nr_pages * PAGE;
		fake_file_cache_all(&scene->file);
		assert_int_equal(try_read(scene, 0, 200 * PAGE), nr_pages * PAGE);
	}
}

static void reads_folios_of_every_order(void **state)
{
	struct scene *scene = *state;

	for (unsigned order = 0; order <= 9; order++)
		fake_file_cache(&scene->file, 1 << order, order);
	assert_int_equal(try_read(scene, PAGE, 2000 * PAGE), 1023 * PAGE);
}

/* Linux 5.10 has no siblings there. */
static void reads_a_huge_page_that_is_in_each_of_its_slots(void **state)
{
	struct scene *scene = *state;
	uint64_t page = fake_file_cache(&scene->file, 512, 9);

	for (uint64_t index = 512; index < 1024; index += 64)
		fake_file_store(&scene->file, index, 6, 0);
	for (uint64_t index = 512; index < 1024; index++)
		fake_file_store(&scene->file, index, 0, page);
	assert_int_equal(try_read(scene, 512 * PAGE, 600 * PAGE), 512 * PAGE);
}

static void other_entries_are_holes(void **state)
{
	struct scene *scene = *state;
	const uint64_t page = fake_file_cache(&scene->file, 5, 0);
	const uint64_t root =
		op_linux_get(&scene->fake->view, scene->file.mapping, OP_MAPPING_PAGES);
	const uint64_t shadow = page | 1, retry = 256 << 2 | 2, own_sibling = 5 << 2 | 2;
	const uint64_t entries[] = { shadow, retry, own_sibling, root, page + 8 };

	assert_true(has_page(scene, 5));
	for (size_t i = 0; i < OP_ARRAY_SIZE(entries); i++) {
		fake_file_store(&scene->file, 5, 0, entries[i]);
		assert_false(has_page(scene, 5));
	}
}

static void a_page_must_say_that_it_belongs_there(void **state)
{
	static const struct {
		enum op_linux_field field;
		uint64_t value;
	} faults[] = { { OP_PAGE_FLAGS, 0 },
		       { OP_PAGE_MAPPING, FAKE_DIRECT_MAP },
		       { OP_PAGE_INDEX, 7 },
		       { OP_PAGE_INDEX, 5 } };
	struct scene *scene = *state;

	for (size_t i = 0; i < OP_ARRAY_SIZE(faults); i++) {
		uint64_t page = fake_file_cache(&scene->file, 6, 0);

		assert_true(has_page(scene, 6));
		fake_set(scene->fake, page, faults[i].field, faults[i].value);
		assert_false(has_page(scene, 6));
	}
}

static void a_file_that_has_changed_has_no_pages(void **state)
{
	static const enum op_linux_field fields[] = { OP_INODE_NUMBER, OP_INODE_GENERATION,
						      OP_INODE_SIZE, OP_INODE_MTIME_S,
						      OP_INODE_MTIME_NS };
	struct scene *scene = *state;

	for (size_t i = 0; i < OP_ARRAY_SIZE(fields); i++) {
		open_file(scene, PAGE);
		fake_file_cache_all(&scene->file);
		assert_true(has_page(scene, 0));
		fake_set(scene->fake, scene->file.inode, fields[i], 99);
		assert_false(has_page(scene, 0));
	}
}

/* A VMM under which the guest takes a page for something else just as two are mapped at once. */
struct thief {
	struct op_vmm_ops ops;
	const struct op_vmm_ops *real;
	uint64_t page;
};

static const void *map_and_steal(const struct op_guest_ref *guest, const uint64_t *frames,
				 size_t count, bool *ret_readable)
{
	const struct thief *thief = (const struct thief *)guest->vmm->ops;

	if (count == 2)
		fake_set((struct fake_linux *)guest->vmm, thief->page, OP_PAGE_MAPPING, 0);
	return thief->real->map_pages(guest, frames, count, ret_readable);
}

static void a_page_that_goes_during_the_copy_is_a_hole(void **state)
{
	struct scene *scene = *state;
	struct op_vmm *vmm = &scene->fake->vmm;
	struct thief thief = { *vmm->ops, vmm->ops, fake_file_cache(&scene->file, 1, 0) };

	fake_file_cache(&scene->file, 0, 0);
	assert_int_equal(try_read(scene, 0, 2 * PAGE), 2 * PAGE);
	thief.ops.map_pages = map_and_steal;
	vmm->ops = &thief.ops;
	assert_int_equal(try_read(scene, 0, 2 * PAGE), PAGE);
	vmm->ops = thief.real;
}

static void lack_of_time_is_not_taken_for_a_hole(void **state)
{
	struct scene *scene = *state;

	fake_file_cache(&scene->file, 0, 0);
	op_guest_memory_allow(scene->fake->view.memory, 0);
	assert_false(has_page(scene, 0));
	assert_true(scene->reader.file.is_put_off);
}

#define scene_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(reads_up_to_the_first_hole),
		scene_test(a_small_tree_has_nothing_beyond_its_range),
		scene_test(reads_folios_of_every_order),
		scene_test(reads_a_huge_page_that_is_in_each_of_its_slots),
		scene_test(other_entries_are_holes),
		scene_test(a_page_must_say_that_it_belongs_there),
		scene_test(a_file_that_has_changed_has_no_pages),
		scene_test(a_page_that_goes_during_the_copy_is_a_hole),
		scene_test(lack_of_time_is_not_taken_for_a_hole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
