// SPDX-License-Identifier: GPL-3.0-or-later
/* From a guest's struct file to the names in a slice. */
#include "daemon/inspect/linux_guest/files/files.h"
#include "daemon/machine/shares.h"
#include "libop/store/slice.h"
#include "tests/unit/fake_page_cache.h"
#include "tests/unit/made_up_elf.h"
#include "tests/unit/unit.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define DOMAIN 0
#define IN_FIRST 0x1008
#define IN_SECOND 0x1108
#define IN_NEITHER 0x1208

struct scene {
	struct fake_linux *fake;
	struct op_guest_files *files;
	struct op_slice *slice;
	struct op_buffer elf;
	struct fake_file file;
};

static const struct made_up_symbol symbols[] = {
	{ "first", 0x1000, 0x80, GLOBAL_FUNCTION },
	{ "second", 0x1100, 0x80, LOCAL_FUNCTION },
};

static void make_program(struct scene *scene, uint32_t build_id, const struct made_up_symbol *list,
			 size_t count)
{
	op_buffer_free(&scene->elf);
	scene->elf = make_up_elf(true, build_id, list, count);
	scene->file = fake_file_new(scene->fake, 12, scene->elf.data, scene->elf.size);
}

static int set_up(void **state)
{
	struct scene *scene = *state = calloc(1, sizeof(*scene));

	require(scene);
	scene->fake = fake_linux_new(OP_DOMAIN_PVH);
	scene->files = op_guest_files_new(&scene->fake->view);
	scene->slice = op_slice_new();
	make_program(scene, 1, symbols, OP_ARRAY_SIZE(symbols));
	return 0;
}

static int tear_down(void **state)
{
	op_autofree struct scene *scene = *state;

	op_guest_files_free(scene->files);
	op_slice_free(scene->slice);
	op_buffer_free(&scene->elf);
	fake_linux_free(scene->fake);
	return 0;
}

/* Borrowed from the table of binaries. */
static struct op_binary *find(struct scene *scene)
{
	struct op_binary *binary = op_guest_files_find(scene->files, scene->file.file, "/bin/app");

	require(binary && binary->references > 1);
	binary->references--;
	return binary;
}

static uint32_t add_frame(struct scene *scene, const struct op_binary *binary, uint32_t domain,
			  uint64_t offset)
{
	struct op_image image = { .kind = *binary->path == '[' ? OP_IMAGE_VDSO : OP_IMAGE_FILE,
				  .flags = binary->flags,
				  .domain = domain,
				  .path = binary->path,
				  .identity = binary->identity,
				  .why_unnamed = binary->why_unnamed };

	return op_slice_frame(scene->slice, op_slice_image(scene->slice, &image), offset);
}

static uint32_t sample(struct scene *scene, struct op_binary *binary, uint64_t offset)
{
	require(op_guest_files_want_name(scene->files, binary, offset));
	return add_frame(scene, binary, DOMAIN, offset);
}

/* Returns whether there is more to do. */
static bool work(struct scene *scene)
{
	bool has_more;

	require(op_guest_files_work(scene->files, &has_more));
	return has_more;
}

/* "" if it has none. */
static const char *name_of(struct scene *scene, uint32_t frame)
{
	assert_ok(op_guest_files_settle(scene->files, scene->slice, DOMAIN));

	uint32_t symbol = scene->slice->frames.items[frame].symbol;

	return symbol == OP_NONE ? "" : scene->slice->symbols.items[symbol].name;
}

static const char *cause_of(const struct scene *scene, uint32_t frame)
{
	return scene->slice->images.items[scene->slice->frames.items[frame].image].why_unnamed;
}

static void assert_unnamed(struct scene *scene, uint32_t frame, const char *cause)
{
	assert_string_equal(name_of(scene, frame), "");
	assert_contains(cause_of(scene, frame), cause);
}

static void tells_the_facts_of_a_file(void **state)
{
	struct scene *scene = *state;

	fake_file_cache(&scene->file, 0, 0);
	fake_set(scene->fake, scene->file.inode, OP_INODE_LINKS, 0);

	const struct op_binary *binary = find(scene);
	const struct op_identity *identity = &binary->identity;
	const unsigned map_calls = scene->fake->map_calls;
	const uint64_t version = op_guest_file_version(&scene->fake->view, scene->file.file);

	assert_true(op_build_id_equal(&identity->build_id,
				      &(struct op_build_id){ .size = 4, .bytes = { 1 } }));
	assert_true(identity->inode == 12 && identity->size == scene->elf.size &&
		    identity->mtime_ns == 7000000009);
	assert_int_equal(binary->flags, OP_IMAGE_FOREIGN | OP_IMAGE_DELETED);
	assert_true(binary->is_code && !binary->was_put_off && !binary->why_unnamed);
	assert_ptr_equal(find(scene), binary);
	assert_int_equal(scene->fake->map_calls, map_calls);

	fake_set(scene->fake, scene->file.inode, OP_INODE_GENERATION, 2);
	assert_ptr_not_equal(find(scene), binary);
	assert_int_not_equal(op_guest_file_version(&scene->fake->view, scene->file.file), version);
	assert_int_equal(op_guest_file_version(&scene->fake->view, 0), 0);
}

static void only_a_file_that_was_read_is_not_code(void **state)
{
	struct scene *scene = *state;

	scene->elf.data[0] = '#';
	assert_true(find(scene)->is_code && find(scene)->was_put_off);
	fake_file_cache(&scene->file, 0, 0);
	assert_false(find(scene)->is_code || find(scene)->was_put_off);
	assert_unnamed(scene, sample(scene, find(scene), IN_FIRST), "not an ELF file");
}

static void names_frames_of_its_own_guest_after_the_process_has_gone(void **state)
{
	struct scene *scene = *state;

	fake_file_cache_all(&scene->file);

	struct op_binary *binary = find(scene);
	uint32_t frame = sample(scene, binary, IN_SECOND);
	uint32_t foreign = add_frame(scene, binary, DOMAIN + 1, IN_SECOND);

	fake_set(scene->fake, scene->file.file, OP_FILE_MAPPING, 0);
	assert_unnamed(scene, frame, "had not been read");
	assert_false(work(scene));
	assert_string_equal(name_of(scene, frame), "second");
	assert_string_equal(cause_of(scene, frame), "");
	assert_int_equal(scene->slice->symbols.items[0].start, 0x1100);
	assert_string_equal(name_of(scene, foreign), "");

	frame = sample(scene, binary, IN_NEITHER);
	assert_false(work(scene));
	assert_unnamed(scene, frame, "no function");
}

static void says_that_a_file_is_stripped(void **state)
{
	struct scene *scene = *state;

	make_program(scene, 1, NULL, 0);
	fake_file_cache_all(&scene->file);

	uint32_t frame = sample(scene, find(scene), IN_FIRST);

	assert_false(work(scene));
	assert_unnamed(scene, frame, "stripped");
}

static void looks_again_for_what_was_not_cached(void **state)
{
	struct scene *scene = *state;
	uint32_t frame = sample(scene, find(scene), IN_FIRST);
	unsigned nr_looks = 0;

	assert_false(work(scene));
	assert_unnamed(scene, frame, "page cache");
	fake_file_cache(&scene->file, 0, 0);
	for (int round = 0; round < 100; round++) {
		op_guest_memory_unmap(scene->fake->view.memory);
		assert_false(work(scene));
		nr_looks += scene->fake->nr_mapped > 0;
	}
	assert_in_range(nr_looks, 5, 12);
	assert_unnamed(scene, frame, "page cache");

	fake_file_cache_all(&scene->file);
	for (int round = 0; round < 16; round++)
		assert_false(work(scene));
	assert_string_equal(name_of(scene, frame), "first");
}

static void a_reused_inode_lends_no_names(void **state)
{
	static const struct made_up_symbol others[] = { { "usurper", 0x1000, 0x80,
							  LOCAL_FUNCTION } };
	struct scene *scene = *state;

	fake_file_cache_all(&scene->file);

	uint32_t old_frame = sample(scene, find(scene), IN_FIRST);
	op_autobuffer struct op_buffer other = make_up_elf(true, 2, others, 1);

	memcpy(scene->elf.data, other.data, OP_MIN(other.size, scene->elf.size));
	fake_set(scene->fake, scene->file.inode, OP_INODE_GENERATION, 2);
	fake_file_cache_all(&scene->file);

	uint32_t new_frame = sample(scene, find(scene), IN_FIRST);

	assert_false(work(scene));
	assert_unnamed(scene, old_frame, "page cache");
	assert_string_equal(name_of(scene, new_frame), "usurper");
}

static void follows_an_inode_that_was_read_in_again(void **state)
{
	struct scene *scene = *state;

	fake_file_cache(&scene->file, 0, 0);

	struct op_binary *binary = find(scene);
	uint32_t frame = sample(scene, binary, IN_FIRST);

	make_program(scene, 1, symbols, OP_ARRAY_SIZE(symbols));
	fake_file_cache_all(&scene->file);
	assert_ptr_equal(find(scene), binary);
	assert_false(work(scene));
	assert_string_equal(name_of(scene, frame), "first");
}

static void a_large_table_is_read_within_small_allowances(void **state)
{
	const size_t count = 30000;
	struct scene *scene = *state;
	op_autofree struct made_up_symbol *many = calloc(count, sizeof(*many));
	unsigned nr_calls = 0;

	require(many);
	for (size_t i = 0; i < count; i++)
		many[i] = (struct made_up_symbol){ i == count - 1 ? "last" : "other",
						   MADE_UP_CODE + 4 * i, 4, LOCAL_FUNCTION };
	make_program(scene, 1, many, count);
	fake_file_cache_all(&scene->file);

	uint32_t frame = sample(scene, find(scene), many[count - 1].offset);

	/* That is enough for one call to the VMM. */
	do {
		op_guest_memory_allow(scene->fake->view.memory, 1);
		require(++nr_calls < 1000);
	} while (work(scene));
	assert_true(nr_calls > 10);
	assert_string_equal(name_of(scene, frame), "last");
}

static void names_are_charged_once_and_bounded(void **state)
{
	struct scene *scene = *state;

	fake_file_cache_all(&scene->file);

	uint32_t first = sample(scene, find(scene), IN_FIRST);
	uint32_t again = sample(scene, find(scene), IN_FIRST + 1);
	uint32_t second = sample(scene, find(scene), IN_SECOND);

	scene->fake->view.text_left = 2 * sizeof("first");
	assert_false(work(scene));
	assert_unnamed(scene, second, "more room");
	assert_string_equal(name_of(scene, first), "first");
	assert_string_equal(name_of(scene, again), "first");
	assert_int_equal(scene->fake->view.text_left, sizeof("first"));
}

static void names_do_not_overfill_a_slice_that_others_have_filled(void **state)
{
	struct scene *scene = *state;

	fake_file_cache_all(&scene->file);

	uint32_t frame = sample(scene, find(scene), IN_FIRST);

	scene->slice->text_size = OP_SLICE_TEXT_ROOM;
	assert_false(work(scene));
	assert_unnamed(scene, frame, "more room");
}

static void the_table_is_bounded_and_swept(void **state)
{
	struct scene *scene = *state;
	struct op_binary *held = op_binary_share(find(scene));
	bool is_refused = false;

	fake_file_cache(&scene->file, 0, 0);
	for (uint64_t number = 100; !is_refused; number++) {
		fake_set(scene->fake, scene->file.inode, OP_INODE_NUMBER, number);

		struct op_binary *binary =
			op_guest_files_find(scene->files, scene->file.file, "/a");

		require(binary && number < 5000);
		is_refused = binary->why_unnamed;
		assert_true(binary->identity.build_id.size);
		op_binary_release(binary);
	}
	op_guest_files_sweep(scene->files);
	assert_null(find(scene)->why_unnamed);

	op_guest_files_free(op_steal(scene->files));
	assert_string_equal(held->path, "/bin/app");
	op_binary_release(held);
}

static void reads_the_vdso_from_the_kernel(void **state)
{
	struct scene *scene = *state;
	uint64_t image = fake_object(scene->fake), data = fake_alloc(scene->fake, scene->elf.size);

	fake_write(scene->fake, data, scene->elf.data, scene->elf.size);
	fake_set(scene->fake, image, OP_VDSO_IMAGE_DATA, data);
	fake_set(scene->fake, image, OP_VDSO_IMAGE_SIZE, scene->elf.size);

	struct op_binary *binary = op_guest_files_find_vdso(scene->files, image);
	uint32_t frame = sample(scene, binary, IN_FIRST);

	assert_int_equal(binary->identity.build_id.size, 4);
	op_binary_release(binary);
	assert_false(work(scene));
	assert_string_equal(name_of(scene, frame), "first");
}

static void unwind_tables_are_read_once_asked_for(void **state)
{
	struct scene *scene = *state;
	op_autobuffer struct op_buffer self = { 0 };

	assert_ok(op_file_read(AT_FDCWD, "/proc/self/exe", FAKE_MEMORY_SIZE / 2, &self));
	scene->file = fake_file_new(scene->fake, 13, self.data, self.size);
	fake_file_cache_all(&scene->file);

	struct op_binary *binary = find(scene);

	assert_false(work(scene));
	assert_null(op_guest_files_unwind_tables(scene->files, binary));
	assert_false(work(scene));
	assert_non_null(op_guest_files_unwind_tables(scene->files, binary));
}

#define scene_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(tells_the_facts_of_a_file),
		scene_test(only_a_file_that_was_read_is_not_code),
		scene_test(names_frames_of_its_own_guest_after_the_process_has_gone),
		scene_test(says_that_a_file_is_stripped),
		scene_test(looks_again_for_what_was_not_cached),
		scene_test(a_reused_inode_lends_no_names),
		scene_test(follows_an_inode_that_was_read_in_again),
		scene_test(a_large_table_is_read_within_small_allowances),
		scene_test(names_do_not_overfill_a_slice_that_others_have_filled),
		scene_test(names_are_charged_once_and_bounded),
		scene_test(the_table_is_bounded_and_swept),
		scene_test(reads_the_vdso_from_the_kernel),
		scene_test(unwind_tables_are_read_once_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
