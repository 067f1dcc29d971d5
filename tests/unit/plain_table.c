// SPDX-License-Identifier: GPL-3.0-or-later
/* The reader of plain symbol tables is held against libbfd, on real files and on damaged ones. */
#include "pp/symbols/plain_table.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "pp/symbols/binutils.h"
#include "tests/unit/unit.h"

#define NR_MUTATIONS 600

struct listing {
	bool by_libbfd, was_plain;
	struct op_buffer text;
};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(op_plain_table_visit) __real_op_plain_table_visit, __wrap_op_plain_table_visit;

struct op_error *__wrap_op_plain_table_visit(const struct op_object *object, bool dynamic,
					     op_symbol_visitor *visit, void *arg,
					     bool *ret_is_plain)
{
	struct listing *listing = arg;

	if (!listing->by_libbfd)
		OP_TRY(__real_op_plain_table_visit(object, dynamic, visit, arg,
						   &listing->was_plain));
	*ret_is_plain = listing->was_plain;
	return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct op_error *list_symbol(void *arg, const struct op_code_symbol *symbol)
{
	op_buffer_printf(&((struct listing *)arg)->text,
			 "%s %" PRIx64 " %" PRIx64 " %" PRIx64 " %d %d %d\n", symbol->name,
			 symbol->start, symbol->size, symbol->limit, symbol->binding,
			 symbol->in_source_file, symbol->is_indirect);
	return NULL;
}

/* Returns whether the table was plain. */
static bool assert_readers_agree(const struct op_object *object, enum op_symbol_table table)
{
	struct listing listings[] = { { .by_libbfd = false }, { .by_libbfd = true } };

	for (size_t i = 0; i < OP_ARRAY_SIZE(listings); i++) {
		op_autoerror struct op_error *err =
			op_symbols_visit(object, table, list_symbol, &listings[i]);

		op_buffer_puts(&listings[i].text, err ? err->message : "");
		/* libbfd takes a size that a damaged file states for a lack of memory. */
		errno = 0;
	}
	assert_string_equal(op_buffer_text(&listings[0].text), op_buffer_text(&listings[1].text));
	op_buffer_free(&listings[0].text);
	op_buffer_free(&listings[1].text);
	return listings[0].was_plain;
}

static struct op_object *open_file(const char *path)
{
	struct op_object *object;

	assert_ok(op_object_open((struct op_rooted_path){ .path = path }, NULL, &object));
	return object;
}

static const char *library_of(const char *function)
{
	Dl_info place;

	require(dladdr(dlsym(RTLD_DEFAULT, function), &place));
	return place.dli_fname;
}

static void what_linkers_write_is_plain(void **state)
{
	op_autoobject struct op_object *self = open_file("/proc/self/exe");
	op_autoobject struct op_object *libc = open_file(library_of("gnu_get_libc_version"));

	(void)state;
	assert_true(assert_readers_agree(self, OP_TABLE_SYMTAB));
	assert_true(assert_readers_agree(self, OP_TABLE_DYNSYM));
	assert_true(assert_readers_agree(libc, OP_TABLE_DYNSYM));
}

/* A place in the symbols, the versions or the section headers of @object. */
static uint64_t choose_offset(const struct op_object *object, uint64_t *seed)
{
	static const uint32_t types[] = { SHT_DYNSYM, SHT_GNU_versym, SHT_GNU_verdef,
					  SHT_GNU_verneed, SHT_NULL };
	const GElf_Ehdr *header = &object->header;
	struct op_section section;

	if (op_section_by_type(object, types[random_below(seed, OP_ARRAY_SIZE(types))], &section))
		return section.header.sh_offset + random_below(seed, section.header.sh_size);
	return header->e_shoff +
	       random_below(seed, (uint64_t)header->e_shnum * header->e_shentsize);
}

static void damage_makes_no_difference_between_the_readers(void **state)
{
	op_autoobject struct op_object *sound = open_file(library_of("elf_begin"));
	op_autobuffer struct op_buffer bytes = { 0 };
	unsigned nr_plain = 0;
	uint64_t seed = 1;

	(void)state;
	assert_ok(op_file_read(AT_FDCWD, sound->path, SIZE_MAX / 2, &bytes));
	for (unsigned i = 0; i < NR_MUTATIONS; i++) {
		op_autoobject struct op_object *object = NULL;
		const uint8_t byte = random_below(&seed, i % 2 ? 256 : 20);
		int fd = memfd_create("damaged", MFD_CLOEXEC);

		require(fd >= 0 && op_file_write(fd, bytes.data, bytes.size) &&
			pwrite(fd, &byte, 1, (off_t)choose_offset(sound, &seed)) == 1);
		if (!op_failed(op_object_adopt(fd, "damaged", &object)))
			nr_plain += assert_readers_agree(object, OP_TABLE_DYNSYM);
		errno = 0;
	}
	assert_in_range(nr_plain, 1, NR_MUTATIONS - 1);
}

struct cutting {
	struct listing listing;
	int fd;
};

static struct op_error *cut_and_list(void *arg, const struct op_code_symbol *symbol)
{
	struct cutting *cutting = arg;

	require(!ftruncate(cutting->fd, 0));
	return list_symbol(&cutting->listing, symbol);
}

static void a_file_that_is_cut_short_meanwhile_is_called_changed(void **state)
{
	struct cutting cutting = { .fd = memfd_create("libc", MFD_CLOEXEC) };
	op_autobuffer struct op_buffer bytes = { 0 };
	op_autoobject struct op_object *object = NULL;

	(void)state;
	assert_ok(op_file_read(AT_FDCWD, library_of("gnu_get_libc_version"), SIZE_MAX / 2, &bytes));
	require(cutting.fd >= 0 && op_file_write(cutting.fd, bytes.data, bytes.size));
	assert_ok(op_object_adopt(cutting.fd, "libc", &object));
	assert_fails(op_symbols_visit(object, OP_TABLE_DYNSYM, cut_and_list, &cutting), OP_ERR_BUSY,
		     "libc changed while it was being read");
	op_buffer_free(&cutting.listing.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_linkers_write_is_plain),
		cmocka_unit_test(damage_makes_no_difference_between_the_readers),
		cmocka_unit_test(a_file_that_is_cut_short_meanwhile_is_called_changed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
