// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <linux/magic.h>
#include <sys/mman.h>

#include "libop/image/identity.h"
#include "libop/image/stamp.h"
#include "libutil/clock.h"
#include "tests/unit/unit.h"

#define STRINGS_SIZE (1 << 20)

/* A file with one function, whose name is @length letters at @offset in its strings. */
static struct op_fingerprint fingerprint_with_name(uint32_t offset, size_t length)
{
	struct file {
		Elf64_Ehdr header;
		Elf64_Shdr sections[4];
		Elf64_Sym symbols[2];
		char strings[STRINGS_SIZE];
	};
	op_autofree struct file *file = calloc(1, sizeof(*file));
	op_autoclose int fd = memfd_create("binary", MFD_CLOEXEC);

	require(file);
	file->header = (Elf64_Ehdr){ .e_ident = ELFMAG "\2\1",
				     .e_shoff = offsetof(struct file, sections),
				     .e_shentsize = sizeof(Elf64_Shdr),
				     .e_shnum = OP_ARRAY_SIZE(file->sections) };
	file->sections[1] = (Elf64_Shdr){ .sh_flags = SHF_EXECINSTR };
	file->sections[2] = (Elf64_Shdr){ .sh_type = SHT_SYMTAB,
					  .sh_offset = offsetof(struct file, symbols),
					  .sh_size = sizeof(file->symbols),
					  .sh_link = 3 };
	file->sections[3] = (Elf64_Shdr){ .sh_offset = offsetof(struct file, strings),
					  .sh_size = STRINGS_SIZE };
	file->symbols[1] = (Elf64_Sym){ .st_name = offset, .st_info = STT_FUNC, .st_shndx = 1 };
	memset(file->strings + offset, 'f', length);
	require(op_file_write(fd, file, sizeof(*file)));
	return op_fingerprint_of_file(fd);
}

static void a_name_is_hashed_whole_wherever_it_lies(void **state)
{
	static const size_t lengths[] = { 1, 2048, 2049, 2050, 400000 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(lengths); i++) {
		const uint32_t offsets[] = { (128 << 10) - 1, 128 << 10,
					     STRINGS_SIZE - lengths[i] - 1 };
		const struct op_fingerprint first = fingerprint_with_name(1, lengths[i]);
		const struct op_fingerprint longer = fingerprint_with_name(1, lengths[i] + 1);

		assert_non_null(op_fingerprint_conflict(&first, &longer));
		for (size_t j = 0; j < OP_ARRAY_SIZE(offsets); j++) {
			const struct op_fingerprint moved =
				fingerprint_with_name(offsets[j], lengths[i]);

			assert_true(op_fingerprint_equal(&first, &moved));
		}
	}
	/* A name without an end is none. */
	assert_int_equal(fingerprint_with_name(STRINGS_SIZE - 5, 5).parts[OP_PART_NR_LOCALS], 0);
}

static void a_stamp_needs_a_settled_file_and_moves_with_its_time_of_change(void **state)
{
	const struct statfs disk = { .f_type = EXT4_SUPER_MAGIC },
			    memory = { .f_type = TMPFS_MAGIC };
	struct stat status = { .st_ctim.tv_sec = 100 };
	const uint32_t stamp = op_file_stamp(&disk, &status, 200 * OP_NS_PER_S);

	(void)state;
	assert_int_not_equal(stamp, 0);
	assert_int_equal(op_file_stamp(&disk, &status, 300 * OP_NS_PER_S), stamp);
	assert_int_equal(op_file_stamp(&disk, &status, 102 * OP_NS_PER_S), 0);
	assert_int_equal(op_file_stamp(&disk, &status, 50 * OP_NS_PER_S), 0);
	assert_int_equal(op_file_stamp(&memory, &status, 200 * OP_NS_PER_S), 0);
	status.st_ctim.tv_nsec++;
	assert_int_not_equal(op_file_stamp(&disk, &status, 200 * OP_NS_PER_S), stamp);
}

static void only_the_same_stamp_spares_the_reading(void **state)
{
	op_autoclose int fd = open("/bin/sh", O_RDONLY | O_CLOEXEC);
	struct op_identity real, earlier, found;

	(void)state;
	assert_ok(op_identity_of_file(fd, "sh", &real));
	if (!real.fingerprint.parts[OP_PART_STAMP])
		skip();
	earlier = real;
	earlier.fingerprint.parts[OP_PART_CODE]++;
	assert_ok(op_identity_recall(fd, "sh", &earlier, &found));
	assert_true(op_fingerprint_equal(&found.fingerprint, &earlier.fingerprint));
	earlier.fingerprint.parts[OP_PART_STAMP]++;
	assert_ok(op_identity_recall(fd, "sh", &earlier, &found));
	assert_true(op_fingerprint_equal(&found.fingerprint, &real.fingerprint));

	/* A copy of the file has another stamp, and is still the same binary. */
	found.fingerprint.parts[OP_PART_STAMP]++;
	assert_true(op_fingerprint_equal(&found.fingerprint, &real.fingerprint));
	assert_int_equal(op_fingerprint_digest(&found.fingerprint),
			 op_fingerprint_digest(&real.fingerprint));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_is_hashed_whole_wherever_it_lies),
		cmocka_unit_test(a_stamp_needs_a_settled_file_and_moves_with_its_time_of_change),
		cmocka_unit_test(only_the_same_stamp_spares_the_reading),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
