// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/packed_copy.h"

#include <errno.h>
#include <sys/mman.h>

#include "tests/unit/unit.h"

#define BLOCK (128 << 10)
#define MAX_SIZE (5 * BLOCK + 1)

static int new_file(void)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	require(fd >= 0);
	return fd;
}

/* Packs @size random bytes, each below @spread, which it leaves in @bytes. */
static int pack(uint8_t *bytes, size_t size, unsigned spread)
{
	op_autoclose int plain = new_file();
	int packed = new_file();
	uint64_t seed = size;

	for (size_t i = 0; i < size; i++)
		bytes[i] = random_below(&seed, spread);
	require(op_file_write(plain, bytes, size) && op_packed_copy_write(plain, packed, size));
	return packed;
}

static void comes_back_at_any_size(void **state)
{
	static const size_t sizes[] = { 0, 1, BLOCK - 1, BLOCK, BLOCK + 1, MAX_SIZE };
	static const unsigned spreads[] = { 1, 4, 256 };
	op_autofree uint8_t *bytes = malloc(MAX_SIZE);
	op_autofree uint8_t *back = malloc(MAX_SIZE + 1);

	(void)state;
	require(bytes && back);
	for (size_t i = 0; i < OP_ARRAY_SIZE(sizes) * OP_ARRAY_SIZE(spreads); i++) {
		const size_t size = sizes[i / OP_ARRAY_SIZE(spreads)];
		op_autoclose int packed = pack(bytes, size, spreads[i % OP_ARRAY_SIZE(spreads)]);
		op_autoclose int to = new_file();

		assert_true(op_is_packed_copy(packed));
		assert_ok(op_packed_copy_read(packed, "copy", size, to));
		assert_int_equal(op_file_pread(to, back, size + 1, 0), size);
		assert_memory_equal(bytes, back, size);
	}
}

static void refuses_too_much_and_too_little(void **state)
{
	uint8_t bytes[300];
	op_autoclose int packed = pack(bytes, sizeof(bytes), 4);
	op_autoclose int to = new_file();

	(void)state;
	assert_fails(op_packed_copy_read(packed, "copy", sizeof(bytes) - 1, to), OP_ERR_LIMIT,
		     "copy unpacks to more");
	for (off_t size = lseek(packed, 0, SEEK_END); size--;) {
		require(!ftruncate(packed, size));
		assert_fails(op_packed_copy_read(packed, "copy", sizeof(bytes), to), OP_ERR_CORRUPT,
			     "copy is truncated");
	}
	assert_false(op_is_packed_copy(packed));
	assert_false(op_packed_copy_write(packed, to, 1));
	assert_int_equal(errno, ENODATA);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(comes_back_at_any_size),
		cmocka_unit_test(refuses_too_much_and_too_little),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
