// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads ELF files that have holes, and compares with what reports and the recorder make of whole
 * ones. */
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "daemon/inspect/linux_guest/elf/known_names.h"
#include "pp/symbols/functions.h"
#include "pp/symbols/vdso.h"
#include "tests/unit/holey_file.h"
#include "tests/unit/made_up_elf.h"
#include "tests/unit/unit.h"

#define NR_PLACES 3000
#define PAGE OP_SPARSE_PAGE_SIZE
#define CFI_LIMIT (64 << 20)

/* A real binary, places all over its code, and the functions that a report finds there. */
struct real {
	struct op_buffer bytes;
	struct holey_file holey;
	struct op_elf_head head;
	uint64_t offsets[NR_PLACES];
	bool is_in_sized[NR_PLACES];
	size_t count;
	struct op_files files;
	struct op_functions functions;
};

static uint64_t address_of(const struct real *real, uint64_t offset)
{
	uint64_t address;

	require(op_object_address_of(real->files.binary, offset, &address));
	return address;
}

static int open_real(void **state, int fd, bool is_vdso)
{
	struct real *real = *state = calloc(1, sizeof(*real));
	op_autobuffer struct op_buffer warnings = { 0 };
	struct op_section text;

	require(real);
	assert_ok(op_object_adopt(fd, "binary", &real->files.binary));
	require(!lseek(fd, 0, SEEK_SET));
	assert_ok(op_file_read_fd(fd, "binary", 1 << 30, &real->bytes));
	real->holey = holey_file_of(real->bytes.data, real->bytes.size);
	require(op_elf_read_head(&real->holey.file, &real->head) == OP_ELF_FOUND);
	real->head.is_vdso = is_vdso;
	require(op_section_by_name(real->files.binary, ".text", &text));
	for (uint64_t at = 0; at < text.header.sh_size; at += text.header.sh_size / NR_PLACES + 1) {
		real->offsets[real->count++] = text.header.sh_offset + at;
		require(op_vec_push(&real->functions.wanted.list, text.header.sh_addr + at));
	}
	assert_ok(op_functions_find(&real->functions, &real->files, is_vdso,
				    COLLECT_INTO(&warnings)));
	return 0;
}

static int open_program(void **state)
{
	return open_real(state, open("/proc/self/exe", O_RDONLY | O_CLOEXEC), false);
}

static int open_libc(void **state)
{
	Dl_info libc;

	require(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	return open_real(state, open(libc.dli_fname, O_RDONLY | O_CLOEXEC), false);
}

/* Its section headers come last. */
static int open_vdso(void **state)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	require(vdso &&
		op_file_write(fd, vdso, vdso->e_shoff + vdso->e_shnum * sizeof(ElfW(Shdr))));
	return open_real(state, fd, true);
}

static int close_real(void **state)
{
	op_autofree struct real *real = *state;

	op_functions_free(&real->functions);
	op_files_close(&real->files);
	op_buffer_free(&real->bytes);
	return 0;
}

/* Every function that is found must be the report's. Returns how many places have one. */
static size_t check_search(struct real *real, bool must_be_same_alias,
			   enum op_search_verdict *ret_verdict)
{
	op_cleanup(op_function_search_freep) struct op_function_search *search =
		search_holey(&real->holey, &real->head, real->offsets, real->count);
	struct op_stretch stretch;
	size_t nr_named = 0;
	uint64_t offset;

	for (size_t i = 0; op_function_search_result(search, i, &offset, &stretch); i++) {
		struct op_match match;

		assert_true(stretch.from <= offset && offset < stretch.to);
		if (!stretch.function.name)
			continue;
		require(op_functions_at(&real->functions, address_of(real, offset), &match));
		assert_int_equal(address_of(real, stretch.function.start), match.start);
		assert_int_equal(stretch.function.size, match.size);
		if (must_be_same_alias)
			assert_string_equal(stretch.function.name, match.name);
		nr_named++;
	}
	*ret_verdict = op_function_search_verdict(search);
	return nr_named;
}

static struct op_error *mark_if_sized(void *arg, const struct op_code_symbol *symbol)
{
	struct real *real = arg;
	const struct op_addresses *wanted = &real->functions.wanted;

	for (size_t i = op_addresses_from(wanted, symbol->start);
	     i < op_addresses_from(wanted, symbol->start + symbol->size); i++)
		real->is_in_sized[i] = true;
	return NULL;
}

static size_t count_in_sized_functions(struct real *real)
{
	size_t count = 0;

	assert_ok(op_symbols_visit(real->files.binary, OP_TABLE_SYMTAB, mark_if_sized, real));
	assert_ok(op_symbols_visit(real->files.binary, OP_TABLE_DYNSYM, mark_if_sized, real));
	if (real->head.is_vdso)
		assert_ok(op_vdso_visit_targets(real->files.binary, mark_if_sized, real));
	for (size_t i = 0; i < real->count; i++)
		count += real->is_in_sized[i];
	return count;
}

static void names_are_those_of_reports(void **state)
{
	struct real *real = *state;
	enum op_search_verdict verdict;
	const size_t nr_sized = count_in_sized_functions(real);

	assert_true(
		op_build_id_equal(&real->head.build_id, &real->files.binary->identity.build_id));
	assert_true(nr_sized > 0);
	assert_int_equal(check_search(real, true, &verdict), nr_sized);
	assert_int_equal(verdict,
			 real->functions.complete ? OP_SEARCH_COMPLETE : OP_SEARCH_STRIPPED);
}

static void a_search_goes_on_where_it_was_put_off(void **state)
{
	struct real *real = *state;
	enum op_search_verdict verdict;

	real->holey.pages_per_turn = 80;
	assert_int_equal(check_search(real, true, &verdict), count_in_sized_functions(real));
	assert_true(real->holey.turns > 1);
}

static void holes_cost_names_but_give_no_wrong_one(void **state)
{
	struct real *real = *state;
	enum op_search_verdict verdict;
	size_t nr_whole = check_search(real, true, &verdict), nr_partial = 0;

	for (unsigned page = 0; page < 64; page++) {
		real->holey.holes = UINT64_C(1) << page;

		size_t nr_named = check_search(real, false, &verdict);

		if (nr_named < nr_whole)
			assert_int_equal(verdict, OP_SEARCH_INCOMPLETE);
		nr_partial += nr_named && nr_named < nr_whole;
	}
	assert_true(nr_partial > 0);
}

static void exported_names_need_no_section_headers(void **state)
{
	struct real *real = *state;
	enum op_search_verdict verdict;
	const struct op_elf_part dynamic = real->head.dynamic;
	size_t nr_whole = check_search(real, true, &verdict);
	bool is_stripped = verdict == OP_SEARCH_STRIPPED;

	real->holey.holes = UINT64_MAX;
	real->holey.first_page = (dynamic.offset + dynamic.size) / PAGE + 1;
	assert_in_range(check_search(real, is_stripped, &verdict), is_stripped ? nr_whole : 1,
			nr_whole);
	assert_int_equal(verdict, OP_SEARCH_INCOMPLETE);
}

static void assert_same_recipe(const struct op_recipe *a, const struct op_recipe *b)
{
	assert_true(a->reg == b->reg && a->offset == b->offset && a->kind == b->kind &&
		    a->expression_size == b->expression_size);
}

/* Every rule that is found must be that of the whole file. Returns how many are missing. */
static size_t check_rules(struct real *real, size_t limit, bool must_be_final)
{
	struct op_cfi *whole = op_cfi_load(real->files.binary->fd, CFI_LIMIT);
	struct op_unwind_result result = copy_holey(&real->holey, &real->head, limit);
	size_t nr_missing = 0, nr_found = 0;

	require(whole && result.cfi);
	assert_int_equal(result.is_final, must_be_final);
	assert_in_range(result.size, 1, limit);
	for (size_t i = 0; i < real->count; i++) {
		const struct op_rule *expected = op_cfi_find(whole, real->offsets[i]);
		const struct op_rule *rule = op_cfi_find(result.cfi, real->offsets[i]);

		nr_missing += expected && !rule;
		if (!rule)
			continue;
		require(expected && rule->nr_saved == expected->nr_saved);
		assert_same_recipe(&rule->cfa, &expected->cfa);
		for (unsigned saved = 0; saved < rule->nr_saved; saved++)
			assert_same_recipe(&rule->saved[saved], &expected->saved[saved]);
		op_cfi_trim(result.cfi, 1000);
		nr_found++;
	}
	assert_true(nr_found > 0);
	op_cfi_free(whole);
	op_cfi_free(result.cfi);
	return nr_missing;
}

static void unwind_rules_are_those_of_the_whole_file(void **state)
{
	struct real *real = *state;

	real->holey.pages_per_turn = 80;
	assert_int_equal(check_rules(real, CFI_LIMIT, true), 0);
	real->head.frame_index.size = 0; /* as in a static program */
	assert_int_equal(check_rules(real, CFI_LIMIT, true), 0);
}

static void a_hole_costs_only_some_unwind_rules(void **state)
{
	struct real *real = *state;
	struct op_section frames;

	require(op_section_by_name(real->files.binary, ".eh_frame", &frames));
	assert_true(check_rules(real, frames.header.sh_size, true) > 0);

	real->holey.holes = UINT64_MAX;
	real->holey.first_page = (frames.header.sh_offset + frames.header.sh_size / 2) / PAGE;
	real->holey.end_page = real->holey.first_page + 1;

	size_t nr_missing = check_rules(real, CFI_LIMIT, false);

	assert_true(nr_missing > 0);
	real->head.frame_index.size = 0;
	assert_true(check_rules(real, CFI_LIMIT, false) > nr_missing);
}

static const struct made_up_symbol symbols[] = {
	{ "__outer", 0x1100, 0x100, GLOBAL_FUNCTION },
	{ "outer", 0x1100, 0x100, ELF64_ST_INFO(STB_WEAK, STT_FUNC) },
	{ "inner", 0x1140, 0x10, LOCAL_FUNCTION },
	{ "sizeless", 0x1300, 0, GLOBAL_FUNCTION },
	{ "table", 0x1400, 0x100, ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT) },
	{ "endless", 0x1500, 0x7fffffff, GLOBAL_FUNCTION },
};

/* Asks for @offset alone. Returns whether that took a search. */
static bool ask(struct op_known_names *names, struct holey_file *holey, uint64_t offset,
		size_t *room)
{
	struct op_elf_head head;

	require(op_elf_read_head(next_turn(holey), &head) == OP_ELF_FOUND);
	require(op_known_names_want(names, offset, room));
	if (!names->wanted.count)
		return false;

	op_cleanup(op_function_search_freep) struct op_function_search *search =
		search_holey(holey, &head, names->wanted.items, names->wanted.count);

	require(op_known_names_learn(names, search, room));
	return true;
}

static void one_search_answers_for_a_stretch(void **state)
{
	static const struct {
		uint64_t offset;
		bool takes_search;
		const char *name;
	} steps[] = {
		{ 0x1110, true, "outer" },  { 0x113f, false, "outer" }, { 0x1140, true, "inner" },
		{ 0x114f, false, "inner" }, { 0x11ff, true, "outer" },	{ 0x1150, false, "outer" },
		{ 0x1200, true, "" },	    { 0x1300, false, "" },	{ 0x1400, false, "" },
		{ 0x1500, false, "" },	    { 0x10ff, true, "" },
	};

	(void)state;
	for (int is_wide = 0; is_wide <= 1; is_wide++) {
		op_autobuffer struct op_buffer elf =
			make_up_elf(is_wide, 1, symbols, OP_ARRAY_SIZE(symbols));
		struct holey_file holey = holey_file_of(elf.data, elf.size);
		struct op_known_names names = { 0 };
		size_t room = 4096;

		for (size_t i = 0; i < OP_ARRAY_SIZE(steps); i++) {
			assert_int_equal(ask(&names, &holey, steps[i].offset, &room),
					 steps[i].takes_search);

			const struct op_stretch *found =
				op_known_names_find(&names, steps[i].offset);

			require(found);
			assert_string_equal(found->function.name ?: "", steps[i].name);
		}
		op_known_names_clear(&names, &room);
		assert_int_equal(room, 4096);
	}
}

static void a_name_that_runs_into_a_hole_is_not_cut_short(void **state)
{
	char filler[PAGE - 8] = { 0 };
	const struct made_up_symbol two[] = {
		{ memset(filler, 'x', sizeof(filler) - 1), 0x1000, 0x10, LOCAL_FUNCTION },
		{ "across_two_pages", 0x1010, 0x10, LOCAL_FUNCTION },
	};
	op_autobuffer struct op_buffer elf = make_up_elf(true, 1, two, OP_ARRAY_SIZE(two));
	struct holey_file holey = holey_file_of(elf.data, elf.size);
	struct op_known_names names = { 0 };
	size_t room = 4096;

	(void)state;
	holey.holes = UINT64_C(1) << (MADE_UP_SYMBOLS / PAGE + 2);
	assert_true(ask(&names, &holey, 0x1010, &room));
	assert_null(op_known_names_find(&names, 0x1010));
	holey.holes = 0;
	assert_true(ask(&names, &holey, 0x1010, &room));
	assert_string_equal(op_known_names_find(&names, 0x1010)->function.name, two[1].name);

	assert_true(ask(&names, &holey, 0x1000, &room));
	assert_true(names.is_full && !op_known_names_find(&names, 0x1000));
	op_known_names_clear(&names, &room);
}

#define of_program(test)                                                 \
	{                                                                \
#test " (program)", test, open_program, close_real, NULL \
	}
#define of_libc(test)                                              \
	{                                                          \
#test " (libc)", test, open_libc, close_real, NULL \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		of_program(names_are_those_of_reports),
		of_libc(names_are_those_of_reports),
		cmocka_unit_test_setup_teardown(names_are_those_of_reports, open_vdso, close_real),
		of_program(a_search_goes_on_where_it_was_put_off),
		of_program(holes_cost_names_but_give_no_wrong_one),
		of_libc(holes_cost_names_but_give_no_wrong_one),
		of_libc(exported_names_need_no_section_headers),
		of_program(unwind_rules_are_those_of_the_whole_file),
		of_libc(unwind_rules_are_those_of_the_whole_file),
		of_libc(a_hole_costs_only_some_unwind_rules),
		cmocka_unit_test(one_search_answers_for_a_stretch),
		cmocka_unit_test(a_name_that_runs_into_a_hole_is_not_cut_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
