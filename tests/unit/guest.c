// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/kernel/kernel.h"
#include "daemon/inspect/linux_guest/stacks/frames.h"
#include "libutil/arena.h"
#include "libutil/map.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/unit.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define NR_FUNCTIONS 3000
#define SLID_BASE (FAKE_LINK_BASE + 0x1e00000)
#define STACK UINT64_C(0xffffc90000010000)
#define ROOT_FRAME 0x10

#define PRESENT 1
#define LARGE 0x80
#define LARGE_PAT 0x1000
#define NO_EXECUTE (UINT64_C(1) << 63)

/* Its frames are scattered, as a PV guest's are. */
struct guest {
	struct op_guest_space space;
	struct op_map frames;
	struct op_arena arena;
	unsigned calls;
	bool exits; /* the top-level table is wiped once it has been read */
};

static size_t read_frames(void *arg, const uint64_t *frames, size_t count, void *pages)
{
	struct guest *guest = arg;

	guest->calls++;
	for (size_t i = 0; i < count; i++) {
		const void *page = op_map_get(&guest->frames, frames[i]);

		if (!page)
			return i;
		memcpy((char *)pages + i * PAGE, page, PAGE);
	}
	if (guest->exits)
		memset(op_map_get(&guest->frames, ROOT_FRAME), 0, PAGE);
	return count;
}

static void guest_init(struct guest *guest, bool five_levels)
{
	*guest = (struct guest){ .space = { { read_frames, guest },
					    { ROOT_FRAME * PAGE, five_levels } } };
}

static void guest_free(struct guest *guest)
{
	op_map_free(&guest->frames);
	op_arena_free(&guest->arena);
}

#define GUEST(name, five_levels)                  \
	op_cleanup(guest_free) struct guest name; \
	guest_init(&(name), five_levels)

static void *page_of(struct guest *guest, uint64_t frame)
{
	if (!op_map_get(&guest->frames, frame))
		assert_true(op_map_put(&guest->frames, frame, op_arena_alloc(&guest->arena, PAGE)));
	return op_map_get(&guest->frames, frame);
}

/* What @entry points to, which is made if need be. */
static void *follow(struct guest *guest, uint64_t *entry)
{
	if (!*entry)
		*entry = (0x100000000 - 7 * guest->frames.entries.count) * PAGE | NO_EXECUTE |
			 PRESENT;
	return page_of(guest, (*entry & ~NO_EXECUTE) / PAGE);
}

/* The entry for @address in the table of @level, where 0 is that of the pages. */
static uint64_t *entry_for(struct guest *guest, uint64_t address, unsigned level)
{
	uint64_t *table = page_of(guest, ROOT_FRAME);

	for (unsigned at = guest->space.root.five_levels ? 4 : 3; at > level; at--)
		table = follow(guest, &table[(address >> (12 + 9 * at)) % 512]);
	return &table[(address >> (12 + 9 * level)) % 512];
}

static void poke(struct guest *guest, uint64_t address, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part, address += part) {
		char *page = follow(guest, entry_for(guest, address, 0));

		part = OP_MIN(size - done, PAGE - address % PAGE);
		memcpy(page + address % PAGE, (const char *)bytes + done, part);
	}
}

static const char *peek(struct guest *guest, uint64_t address, char text[static 8])
{
	text[op_guest_read(&guest->space, address, text, 7)] = '\0';
	return text;
}

static void reads_cross_pages_and_stop_at_a_hole(void **state)
{
	uint32_t written[20 * PAGE / 4], read[OP_ARRAY_SIZE(written) + 1];
	const uint64_t address = STACK + 0x200000 - sizeof(written) / 2;
	char text[8];

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(written); i++)
		written[i] = i;
	for (int five_levels = 0; five_levels < 2; five_levels++) {
		GUEST(guest, five_levels);

		poke(&guest, address, written, sizeof(written));
		assert_int_equal(op_guest_read(&guest.space, address + 4, read, sizeof(read)),
				 sizeof(written) - 4);
		assert_memory_equal(read, written + 1, sizeof(written) - 4);
		assert_string_equal(peek(&guest, address - 1, text), "");
		assert_int_equal(op_guest_read(&guest.space, address & ~NO_EXECUTE, text, 1), 0);

		poke(&guest, 0, "zero", 4);
		poke(&guest, -UINT64_C(3), "end", 3);
		assert_string_equal(peek(&guest, -UINT64_C(3), text), "end");
	}
}

static void large_pages_are_followed(void **state)
{
	char text[8];

	(void)state;
	for (unsigned level = 1; level <= 3; level++) {
		const uint64_t address = 0xffff888000000000, first = UINT64_C(1) << 27;
		GUEST(guest, false);

		*entry_for(&guest, address, level) = first * PAGE | LARGE_PAT | LARGE | PRESENT;
		memcpy(page_of(&guest, first + 6), "large", 6);
		assert_string_equal(peek(&guest, address + 6 * PAGE, text),
				    level < 3 ? "large" : "");
	}
}

static void the_user_half_of_an_isolated_table_leads_to_the_kernel(void **state)
{
	GUEST(guest, false);
	uint64_t *kernel_half = page_of(&guest, ROOT_FRAME);
	uint64_t *user_half = page_of(&guest, ROOT_FRAME + 1);
	char text[8];

	(void)state;
	poke(&guest, 0x400000, "user", 4);
	poke(&guest, SLID_BASE, "kernel", 6);
	user_half[0] = kernel_half[0] & ~NO_EXECUTE;
	guest.space.root.cr3 |= PAGE | 0x801; /* and the context id */
	assert_string_equal(peek(&guest, SLID_BASE, text), "kernel");

	guest.space.root.is_kernels = true;
	assert_string_equal(peek(&guest, SLID_BASE, text), "");

	/* Without isolation, an odd frame is a table in its own right. */
	guest.space.root.is_kernels = false;
	user_half[0] += PAGE;
	user_half[511] = kernel_half[511];
	kernel_half[511] = 0;
	assert_string_equal(peek(&guest, SLID_BASE, text), "kernel");
}

static void frame_pointers_give_callers_or_nothing(void **state)
{
	static const uint64_t a = SLID_BASE + 1, b = SLID_BASE + 2, c = SLID_BASE + 3;
	const struct {
		uint64_t bp, stack[8];
		size_t depth;
	} cases[] = {
		{ STACK, { STACK + 16, a, STACK + 48, b, 7, 7, 0, c }, 3 },
		{ STACK, { STACK + 16, a, STACK + 33, b, 0, c }, 2 }, /* an interrupt */
		{ STACK, { STACK + 16, a, STACK, b }, 2 },	      /* a loop */
		{ STACK, { STACK + 16, a, STACK + 2 * PAGE, b }, 2 }, /* off the end */
		{ STACK, { STACK + 16, a, STACK + 32, b, 0, 0x400000 }, 2 },
		{ STACK, { 0, a }, 0 },
		{ STACK, { STACK + 8, a, b }, 0 },
		{ STACK, { STACK + 16, STACK + 16, STACK, STACK }, 0 }, /* a list */
		{ STACK - 8, { STACK + 16, a, 0, b }, 0 },
		{ 42, { STACK + 16, a, 0, b }, 0 },
	};
	const uint64_t all[] = { a, b, c };
	uint64_t callers[4], one;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		GUEST(guest, false);

		poke(&guest, STACK, cases[i].stack, sizeof(cases[i].stack));
		assert_int_equal(op_guest_walk_frames(&guest.space, STACK, cases[i].bp, callers, 4),
				 cases[i].depth);
		assert_memory_equal(callers, all, cases[i].depth * sizeof(*all));
		assert_int_equal(op_guest_walk_frames(&guest.space, STACK, cases[i].bp, &one, 1),
				 cases[i].depth > 0);
	}
}

/* Code with holes, and then the data, whose tables straddle a 2 MB line when they are many. */
static void boot(struct guest *guest, const struct fake_layout *layout, unsigned nr_functions)
{
	op_autobuffer struct op_buffer rodata = { 0 };

	fake_rodata(layout, SLID_BASE, nr_functions, &rodata);
	for (uint64_t at = 0; at < FAKE_RODATA; at += 0x200000)
		poke(guest, SLID_BASE + at, "code", 4);
	poke(guest, SLID_BASE + FAKE_RODATA, rodata.data, rodata.size);
}

static const char *const pv_names[] = { "not_in_this_kernel", "xen_entry_SYSCALL_64", NULL };

static const struct op_guest_entry entries[] = {
	{ .address = SLID_BASE + FAKE_ENTRY },
	{ SLID_BASE + FAKE_PV_ENTRY, .names = pv_names },
	{ .address = 0xfffffe0000032000 + FAKE_TRAMPOLINE },
};

static void the_kernel_is_found_from_each_kind_of_entry(void **state)
{
	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(entries) * nr_fake_layouts; i++) {
		op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
		GUEST(guest, i % 2);

		boot(&guest, &fake_layouts[i / OP_ARRAY_SIZE(entries)], NR_FUNCTIONS);
		assert_ok(op_guest_find_kernel(&guest.space, entries[i % OP_ARRAY_SIZE(entries)],
					       &(struct op_guest_landmarks){ 0 }, &kernel));
		fake_assert_kernel(kernel, SLID_BASE, NR_FUNCTIONS);
		assert_string_equal(kernel->banner, FAKE_BANNER);
		assert_true(op_build_id_equal(&kernel->build_id, &fake_build_id));
	}
}

static void large_tables_are_read_in_few_calls(void **state)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	GUEST(guest, false);

	(void)state;
	boot(&guest, &fake_layouts[5], 200000);
	assert_ok(op_guest_find_kernel(&guest.space, entries[0], &(struct op_guest_landmarks){ 0 },
				       &kernel));
	fake_assert_kernel(kernel, SLID_BASE, 200000);
	/* A table and a run for each 2 MB of 18 and for the notes, and three tables above them. */
	assert_in_range(guest.calls, 1, 2 * 10 + 3);
}

static void a_search_outlives_the_process_that_it_began_in(void **state)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	GUEST(guest, false);

	(void)state;
	boot(&guest, &fake_layouts[2], NR_FUNCTIONS);
	guest.exits = true;
	assert_ok(op_guest_find_kernel(&guest.space, entries[0], &(struct op_guest_landmarks){ 0 },
				       &kernel));
	assert_true(op_build_id_equal(&kernel->build_id, &fake_build_id));
}

static void a_search_that_fails_says_why(void **state)
{
	static const struct {
		struct op_guest_entry entry;
		enum op_error_code code;
		const char *words;
	} cases[] = {
		{ { .address = 0 }, OP_ERR_NOT_FOUND, "still booting" },
		{ { .address = 0xfffff80012345000 }, OP_ERR_UNSUPPORTED, "does not run Linux" },
		{ { .address = FAKE_LINK_BASE }, OP_ERR_NOT_FOUND, "cannot be read" },
		{ { SLID_BASE + FAKE_ENTRY, .names = pv_names },
		  OP_ERR_CORRUPT,
		  "system-call entry at" },
		{ { .address = SLID_BASE + 0x4000000 }, OP_ERR_UNSUPPORTED, "no kallsyms tables" },
	};
	struct op_kernel *kernel = NULL;
	GUEST(guest, false);

	(void)state;
	boot(&guest, &fake_layouts[1], NR_FUNCTIONS);
	poke(&guest, SLID_BASE + 0x4000000, "another system", 14);
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		assert_fails(op_guest_find_kernel(&guest.space, cases[i].entry,
						  &(struct op_guest_landmarks){ 0 }, &kernel),
			     cases[i].code, cases[i].words);
	assert_null(kernel);
}

static struct op_kernel *image_with(unsigned nr_functions, const char *more)
{
	op_autobuffer struct op_buffer map = { 0 };
	struct op_kernel *image = NULL;

	fake_system_map(FAKE_LINK_BASE, nr_functions, &map);
	op_buffer_puts(&map, more);
	assert_ok(op_kernel_read_bytes(map.data, map.size, &image));
	return image;
}

static void only_the_running_image_is_placed(void **state)
{
	op_cleanup(op_kernel_freep) struct op_kernel *found = NULL;
	op_cleanup(op_kernel_freep) struct op_kernel *same = image_with(NR_FUNCTIONS, "");
	op_cleanup(op_kernel_freep) struct op_kernel *other = image_with(NR_FUNCTIONS + 1, "");
	struct op_guest_entry elsewhere = { .address = SLID_BASE + FAKE_ENTRY + 0x40 };
	GUEST(guest, false);

	(void)state;
	boot(&guest, &fake_layouts[1], NR_FUNCTIONS);
	assert_ok(op_guest_find_kernel(&guest.space, entries[0], &(struct op_guest_landmarks){ 0 },
				       &found));
	assert_ok(op_guest_place_kernel(entries[0], found, same));
	assert_int_equal(same->base, SLID_BASE);
	assert_fails(op_guest_place_kernel(entries[0], found, other), OP_ERR_UNSUPPORTED,
		     FAKE_BANNER);
	assert_fails(op_guest_place_kernel(elsewhere, NULL, other), OP_ERR_UNSUPPORTED,
		     "not the kernel");
	assert_fails(op_guest_place_kernel(entries[2], NULL, other), OP_ERR_UNSUPPORTED,
		     "cannot tell");
	assert_int_equal(other->base, FAKE_LINK_BASE);

	/* With no tables to go by, the entry is all that can be checked. */
	assert_ok(op_guest_place_kernel(entries[1], NULL, other));
	assert_int_equal(other->base, SLID_BASE);
}

static void an_orc_kernel_is_told_by_its_symbols(void **state)
{
	op_cleanup(op_kernel_freep) struct op_kernel *plain = image_with(1, "");
	op_cleanup(op_kernel_freep) struct op_kernel *orc =
		image_with(1, "ffffffff81000800 T unwind_init\n");

	(void)state;
	assert_true(op_guest_keeps_frame_pointers(plain));
	assert_false(op_guest_keeps_frame_pointers(orc));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_cross_pages_and_stop_at_a_hole),
		cmocka_unit_test(large_pages_are_followed),
		cmocka_unit_test(the_user_half_of_an_isolated_table_leads_to_the_kernel),
		cmocka_unit_test(frame_pointers_give_callers_or_nothing),
		cmocka_unit_test(the_kernel_is_found_from_each_kind_of_entry),
		cmocka_unit_test(large_tables_are_read_in_few_calls),
		cmocka_unit_test(a_search_outlives_the_process_that_it_began_in),
		cmocka_unit_test(a_search_that_fails_says_why),
		cmocka_unit_test(only_the_running_image_is_placed),
		cmocka_unit_test(an_orc_kernel_is_told_by_its_symbols),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
